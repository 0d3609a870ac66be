package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// maxRounds is how often a single place must be far off, each time with other tokens. Expert routing moves a few by chance.
	maxRounds = 3
	// placeTimes makes the limit for one place of that for the median.
	placeTimes = 2
	// leastPlaces are the fewest whose median says anything.
	leastPlaces = 8
)

func compared(stop *evidence.Stop) bool { return stop.Drift != nil }

// measures reports whether a stop's drift is held to the limits. Tight ones hold only where a token is known.
func (l Limits) measures(stop *evidence.Stop) bool {
	return compared(stop) && (stop.Known != 0 || !l.Tight)
}

// figures returns the drift after batches and after single tokens: the worst place if tight, and else the median.
func figures(stops []*evidence.Stop, tight bool) (prompt float64, gen *float64) {
	var batches, singles []float64
	for _, stop := range stops {
		if stop.Batch > 1 {
			batches = append(batches, *stop.Drift)
		} else {
			singles = append(singles, *stop.Drift)
		}
	}
	centre := stats.Median
	if tight {
		centre = stats.Max
	}
	if figure, err := centre(singles); err == nil {
		gen = &figure
	}
	if figure, err := centre(batches); err == nil {
		prompt = figure
	}
	return prompt, gen
}

func sweepYardstick(s *evidence.Sweep) yardstick {
	var all []float64
	for _, stop := range s.Rounds[0].Stops {
		if stop.Noise != nil {
			all = append(all, *stop.Noise)
		}
	}
	y := yardstick{fourBits: s.FourBits, sliced: true}
	if noise, _ := stats.Median(all); len(all) >= leastPlaces {
		y.noise = &noise
	}
	return y
}

// outliers returns the first round's stops that are far off in every round in which they were compared, and those of them that were in all.
func outliers(s *evidence.Sweep, l Limits) (far, confirmed []*evidence.Stop) {
	for i, stop := range s.Rounds[0].Stops {
		limit, seen, beyond := placeTimes*l.Reject, 0, 0
		if stop.Noise != nil {
			limit = max(limit, *stop.Noise*sliceScale.rejectTimes)
		}
		for _, r := range s.Rounds {
			if i < len(r.Stops) && compared(r.Stops[i]) {
				if seen++; *r.Stops[i].Drift > limit {
					beyond++
				}
			}
		}
		if compared(stop) && beyond == seen {
			if far = append(far, stop); seen == maxRounds {
				confirmed = append(confirmed, stop)
			}
		}
	}
	return far, confirmed
}

// WantsRound reports whether the verdict on a cell's sweep hangs on another round.
func WantsRound(e *evidence.Cell, r Rules) bool {
	s := e.Sweep
	if s == nil || len(s.Rounds) == 0 || len(s.Rounds) == maxRounds || r.Limits.Tight {
		return false
	}
	last, l := s.Rounds[len(s.Rounds)-1], r.Limits.by(sweepYardstick(s))
	if !last.Launch.Done || !slices.ContainsFunc(last.Stops, compared) {
		return false
	}
	// A baseline can raise the limits, but never so far.
	if prompt, _ := figures(only(s.Rounds[0].Stops, compared), false); prompt > 3*l.Reject {
		return false
	}
	far, _ := outliers(s, l)
	return len(far) > 0
}

func (s sweepHearing) weighDrift() {
	first := s.Rounds[0]
	stops := only(first.Stops, s.rules.Limits.measures)
	if len(stops) < leastPlaces {
		s.weighUncompared()
		return
	}
	// The whole model's figure was set aside for that.
	if !s.rules.Limits.Tight && s.result.Numeric == nil && s.Reference != nil && s.Scripted() != nil && referenceErrs(s.Cell) {
		s.leaveOut("the reference's own output is wrong, and this build's is not")
		return
	}
	y := sweepYardstick(s.Sweep)
	if b := s.peers.Baseline; b != nil && b.SameDevice && b.Result.Sweep != nil {
		y.baseline = b.Result.Sweep.Numeric
	}
	l := s.rules.Limits.by(y)
	n := &results.Numeric{Reference: first.Reference, Limit: l.Reject, Warn: l.Warn, Noise: y.noise, Positions: len(stops)}
	n.PromptPath, n.GenPath = figures(stops, l.Tight)
	if s.result.Sweep == nil {
		s.cover(stops)
	}
	if s.result.Sweep.Numeric = n; n.Figure() > l.Reject {
		what := fmt.Sprintf("log-probabilities differ from those of %s by %.3f nats%s, and pass the limit of %g", n.Reference, n.Figure(), ownNoise(n), l.Reject)
		s.fault(results.Drift, drift, what, only(stops, func(stop *evidence.Stop) bool { return *stop.Drift > l.Reject }))
		return
	}
	if !l.Tight {
		s.weighOutliers(l)
	}
	if n.Warns() {
		s.note("the slice's drift is above %g, which is high for a healthy backend on this model", l.Warn)
	}
	if s.Inward {
		s.note("the build was held only to itself with other attention kernels; name a --reference to check the rest")
	}
	if first.Uncompared != "" && len(stops) < len(first.Stops) {
		s.note("the sweep was compared only in part, as %s", first.Uncompared)
	}
}

func (s sweepHearing) weighUncompared() {
	first := s.Rounds[0]
	switch {
	case first.Reference+first.Uncompared == "":
		s.find(results.Error, Pending, "not judged, as %s", notYet)
	case s.rules.Answer == Exact:
	case s.Exempt != "" && !s.rules.SliceOnly:
		// The footnote on the cell's own numbers says why.
	default:
		s.leaveOut(cmp.Or(first.Uncompared, "too few log-probabilities could be compared"))
	}
}

// weighOutliers deals with faults too narrow to move the median.
func (s sweepHearing) weighOutliers(l Limits) {
	far, confirmed := outliers(s.Sweep, l)
	if len(far) == 0 {
		return
	}
	worst := *slices.MaxFunc(far, func(a, b *evidence.Stop) int { return cmp.Compare(*a.Drift, *b.Drift) }).Drift
	what := fmt.Sprintf("log-probabilities differ from those of %s by up to %.3f nats, and pass the limit of %g for one place", s.Rounds[0].Reference, worst, placeTimes*l.Reject)
	switch {
	case confirmed != nil:
		s.fault(results.Drift, drift, what+" in each of three rounds", confirmed)
	case !s.rules.Experts && worst > nearTie:
		s.fault(results.Drift, drift, what, far)
	case WantsRound(s.Cell, s.rules):
		s.find(results.Error, Pending, "not judged, as its sweep needs another round")
	default:
		s.note("the slice is far off after a batch of %d that ends at token %d, and that could not be tried again; it may be chance", far[0].Batch, far[0].Length)
	}
}

// ownNoise continues a sentence about a figure.
func ownNoise(n *results.Numeric) string {
	if n.Noise == nil {
		return ""
	}
	return fmt.Sprintf(", where the model's own noise is %.3f", *n.Noise)
}
