package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/results"
)

// WantsSweep reports whether a cell to which a sweep falls has none yet, and could still learn from one.
func WantsSweep(e *evidence.Cell, r Rules) bool {
	if e.Sweep != nil || e.Obstacle != nil || r.SliceOnly {
		return e.Sweep == nil && e.Obstacle == nil
	}
	own := e.Own()
	return own != nil && own.Done && !convicted(e)
}

// A sweepHearing weighs the sweep of a cell's stand-in.
type sweepHearing struct {
	*hearing
	*evidence.Sweep
}

func (h *hearing) weighSweep() {
	if h.Sweep == nil || convicted(h.Cell) {
		return
	}
	s := sweepHearing{h, h.Sweep}
	if s.Omitted != "" {
		s.leaveOut(s.Omitted)
	} else if s.weighRounds() && s.weighAnswers() {
		s.weighDrift()
	}
}

// subject names what was swept, to start a sentence.
func (s sweepHearing) subject() string {
	return cmp.Or(s.Model, fmt.Sprintf("a slice of the first %d layers", s.Layers))
}

// leaveOut says that a check was not made, which is an error where the cell has no other.
func (s sweepHearing) leaveOut(why string) {
	switch {
	case s.rules.SliceOnly:
		s.find(results.Error, drift, "not judged, as %s", why)
	case s.rules.Limits.Noisy:
		s.note("no slice was checked: %s", why)
	default:
		s.note("no sweep: %s", why)
	}
}

// weighRounds holds the sweep's processes to the rules for any other, and reports whether they leave odds to weigh.
func (s sweepHearing) weighRounds() bool {
	if len(s.Rounds) == 0 || slices.ContainsFunc(s.Rounds, func(r *evidence.Round) bool {
		return r.Launch.Requests != len(r.Stops) || !r.Launch.Done && r.Launch.Failure == nil && !r.Launch.Misplaced()
	}) {
		s.find(results.Error, Pending, "not judged, as its sweep is not all on record")
		return false
	}
	for _, r := range s.Rounds {
		l := r.Launch
		switch s.weighPlacement(l); {
		case l.Failure == nil:
			continue
		case s.rules.SliceOnly && (l.Refused() || l.Loaded), l.Loaded && !l.Refused(), s.Model != "" && !l.Refused():
			f := failure(l.Failure)
			f.Request, f.Detail = evidence.SweepRequest, "with "+s.subject()+", "+f.Detail
			s.add(f)
		case s.rules.SliceOnly:
			s.leaveOut("the slice does not load, which may be the cut's doing (" + l.Failure.Cause + "); llamaqual run checks the whole model")
		default:
			// The whole model ran, so the cut is the likelier cause.
			s.leaveOut("the engine did not run it: " + l.Failure.Cause)
		}
		return false
	}
	return !s.Rounds[0].Launch.Misplaced()
}

// weighAnswers looks for what is wrong without any limit, and reports whether it found nothing.
func (s sweepHearing) weighAnswers() bool {
	stops, exact := s.Rounds[0].Stops, s.rules.Answer == Exact
	nan := func(stop *evidence.Stop) bool { return stop.NaN }
	ownNaN := func(stop *evidence.Stop) bool {
		return stop.NaN && (exact || !stop.TheirNaN && s.Rounds[0].Reference != "")
	}
	switch {
	case slices.ContainsFunc(stops, ownNaN):
		s.fault(results.Corrupt, results.CheckNaN, "the probabilities are NaN", only(stops, ownNaN))
	case slices.ContainsFunc(stops, nan):
		s.fault(results.Suspect, results.CheckNaN, "no reference does better, so look at the model file too: the probabilities are NaN", only(stops, nan))
	case !slices.ContainsFunc(stops, func(stop *evidence.Stop) bool { return len(stop.Odds) > 0 || stop.NaN }):
		s.leaveOut("the build gave no log-probabilities")
	case exact && slices.ContainsFunc(stops, (*evidence.Stop).Misses):
		s.fault(results.Corrupt, check.KnownAnswer, "the next token is wrong", only(stops, (*evidence.Stop).Misses))
	default:
		if exact {
			s.cover(only(stops, func(stop *evidence.Stop) bool { return stop.Known != 0 }))
		}
		return true
	}
	return false
}

func only(stops []*evidence.Stop, keep func(*evidence.Stop) bool) []*evidence.Stop {
	return slices.DeleteFunc(slices.Clone(stops), func(stop *evidence.Stop) bool { return !keep(stop) })
}

// fault reports the stops that show something wrong, by the first and by what they share.
func (s sweepHearing) fault(verdict results.Verdict, check, what string, bad []*evidence.Stop) {
	first, all := bad[0], s.Rounds[0].Stops
	detail := fmt.Sprintf("with %s, %s at %d of %d places, first after a batch of %d that ends at token %d",
		s.subject(), what, len(bad), len(all), first.Batch, first.Length)
	s.add(results.Finding{Check: check, Verdict: verdict, Detail: detail + pattern(bad, all), Request: evidence.SweepRequest, Length: first.Length})
}

// pattern says what sets the bad stops apart from the others, if one thing does.
func pattern(bad, all []*evidence.Stop) string {
	good := only(all, func(stop *evidence.Stop) bool { return !slices.Contains(bad, stop) })
	if len(bad) < 2 || len(good) == 0 {
		return ""
	}
	byLength := func(a, b *evidence.Stop) int { return a.Length - b.Length }
	from, to := slices.MinFunc(bad, byLength).Length, slices.MaxFunc(bad, byLength).Length
	within := func(stop *evidence.Stop) bool { return stop.Length >= from && stop.Length <= to && stop.Batch > 1 }
	before := all[:slices.Index(all, bad[0])]
	switch {
	case to-from > 1 && !slices.ContainsFunc(good, within):
		return fmt.Sprintf("; it shows only from %d to %d tokens", from, to)
	case len(before) == len(good):
		return fmt.Sprintf("; it shows from the process's request %d on", len(before)+1)
	}
	return ""
}

// cover records what the judged stops come to.
func (s sweepHearing) cover(judged []*evidence.Stop) {
	c := &results.Sweep{Model: s.Model, Layers: s.Layers, Places: len(judged)}
	for _, stop := range judged {
		if c.Batches, c.Longest = append(c.Batches, cmp.Or(stop.Reread, stop.Batch)), max(c.Longest, stop.Length); stop.Batch == stop.Length {
			c.Prompts++
		}
	}
	c.Batches = slices.Compact(slices.Sorted(slices.Values(c.Batches)))
	if s.result.Sweep = c; s.Lacks != nil {
		s.note("the slice has no weights of type %s, which later layers have", strings.Join(s.Lacks, " or "))
	}
}
