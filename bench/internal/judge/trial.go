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
	untold := func(why string) results.Finding { return results.Finding{Verdict: results.Error, Detail: why} }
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
	case sought == results.Crash || sought == results.Hang:
		return f
	case e.Sweep != nil && h.result.Sweep == nil:
		return untold("the sweep could not be judged")
	case e.Sweep != nil && (sought != results.Drift || h.result.Sweep.Numeric != nil):
		return f
	case sought == results.Drift && h.result.Numeric == nil:
		return untold("no numeric check: " + cmp.Or(whyUncompared(h.Cell), "the prompt is too short"))
	case resized && beyond >= 0:
		return untold("the reference too misses the answer")
	case resized && e.Exchanges[0].Answer == "" && e.Exchanges[0].Expect == nil:
		return untold("the prompt is too short to hold a passage")
	}
	if i := slices.IndexFunc(e.Exchanges, unweighedSlip); i >= 0 {
		return untold("the recital slips, and " + e.Exchanges[i].Unasked)
	}
	return f
}
