package judge

import (
	"cmp"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/results"
)

// Trial judges one of triage's tries as a run would, and returns its deciding finding. That is an Error for
// whatever neither shows the kind of fault that is sought nor clears the variant. resized marks a try at a new length.
func Trial(e *evidence.Cell, r Rules, sought results.Verdict, resized bool) results.Finding {
	h := hear(e, r, Peers{})
	f := results.Worst(h.result.Findings)
	beyond := slices.IndexFunc(e.Exchanges, Beyond)
	switch {
	case f.Verdict == results.Suspect && sought == results.Suspect, f.Verdict.Rejects() && f.Verdict != results.Fallback && f.Verdict != results.Hardware:
		return f
	case f.Verdict != results.Pass:
		return untold(f.Detail)
	case beyond >= 0 && sought == results.Suspect:
		x := e.Exchanges[beyond]
		return results.Finding{Check: check.KnownAnswer, Verdict: results.Suspect, Request: x.Name, Length: x.Length,
			Detail: x.Symptoms[0].Detail + ", and the reference misses it too"}
	case e.Sweep != nil && (len(e.Sweep.Rounds) == 0 || !e.Sweep.Rounds[0].Launch.Done):
		return untold("the sweep did not run")
	case sought == results.Crash || sought == results.Hang:
		return f
	case e.Sweep != nil && h.result.Sweep == nil:
		return untold("the sweep could not be judged")
	case e.Sweep != nil && (sought != results.Drift || h.result.Sweep.Numeric != nil):
		return f
	case sought == results.Drift && h.result.Numeric == nil:
		return untold("no numeric check: " + cmp.Or(whyUncompared(h.Cell), "the prompt is too short"))
	case resized && beyond >= 0 && h.result.Numeric == nil:
		return untold("the reference too misses the answer")
	case resized && e.Exchanges[0].Answer == "" && e.Exchanges[0].Expect == nil:
		return untold("the prompt is too short to hold a passage")
	}
	if i := slices.IndexFunc(e.Exchanges, unweighedSlip); i >= 0 {
		return untold("the recital slips, and " + e.Exchanges[i].Unasked)
	}
	return f
}

func untold(why string) results.Finding { return results.Finding{Verdict: results.Error, Detail: why} }

// IsWrongOutput reports whether a verdict is for wrong text, or for wrong numbers, which are a mild form of it.
func IsWrongOutput(v results.Verdict) bool { return v == results.Corrupt || v == results.Drift }

// Alike returns a try's finding if it is a pass or a failure of the kind that is sought, and otherwise an Error.
// An engine that does not start has not crashed in a request.
func Alike(f, sought results.Finding) results.Finding {
	same := IsWrongOutput(f.Verdict) && IsWrongOutput(sought.Verdict) || f.Verdict == sought.Verdict && (f.Length > 0 || sought.Length == 0)
	if !same && f.Verdict != results.Pass && f.Verdict != results.Error {
		return untold("it failed in another way: " + f.Detail)
	}
	return f
}

// Race judges one of triage's retests. It passes if the speed is back within the limit.
func Race(e *evidence.Cell, r Rules, past Past) results.Finding {
	h := pace{hear(e, r, Peers{Past: past})}
	// The reference is not asked, so only output that convicts by itself counts against the variant.
	if f := results.Worst(h.result.Findings); f.Verdict != results.Pass && f.Check != Pending {
		return untold(f.Detail)
	}
	h.result.Findings = nil
	h.weighRetest()
	f := results.Worst(h.result.Findings)
	if f.Verdict == results.Pass && slices.ContainsFunc(h.result.Retests, func(s results.Retest) bool { return s.Ratio < 1-r.Slower }) {
		return untold("noise hides whether it is slower")
	}
	return f
}

// Batches sorts the batch sizes of a sweep into those that fail and those that pass. A wrong batch spoils the cache, so what follows
// in the same prompt tells nothing. It may first show at the single token after it, unless single tokens always fail.
func Batches(e *evidence.Cell, r Rules) (failing, passing []int) {
	if e.Sweep == nil || len(e.Sweep.Rounds) == 0 {
		return nil, nil
	}
	limit, spoilt := r.Limits.by(sweepYardstick(e.Sweep)).Reject, map[int]bool{}
	var late []int
	before := 0
	for _, stop := range e.Sweep.Rounds[0].Stops {
		measured := r.Limits.measures(stop)
		wrong := stop.NaN || measured && *stop.Drift > limit || r.Answer == Exact && stop.Misses()
		size := cmp.Or(stop.Reread, stop.Batch)
		switch {
		case spoilt[stop.Prompt]:
		case wrong && size == 1:
			late = append(late, before)
		case wrong:
			failing = append(failing, size)
		case measured && *stop.Drift < limit/3:
			// Nearer the limit, a small fault would seem to come and go with the size.
			passing = append(passing, size)
		}
		spoilt[stop.Prompt], before = spoilt[stop.Prompt] || wrong, size
	}
	if late != nil && !slices.Contains(passing, 1) {
		late = []int{1}
	}
	failing = append(failing, late...)
	passing = slices.DeleteFunc(passing, func(size int) bool { return slices.Contains(failing, size) })
	return slices.Compact(slices.Sorted(slices.Values(failing))), slices.Compact(slices.Sorted(slices.Values(passing)))
}
