package judge

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge/endurance"
	"github.com/llamaqual/llamaqual/results"
)

// Pending is the check of a finding that only says what is still to be done.
const Pending = "pending"

const notRun = "not-run"

// weighGaps keeps a cell from passing for want of evidence against it.
func (h *hearing) weighGaps() {
	if failed(h.result.Findings) {
		return
	}
	if gap := h.gap(); gap != "" {
		h.find(results.Error, Pending, "not judged, as %s", gap)
	}
}

// gap returns the first thing that is due and that the evidence lacks, or "".
func (h *hearing) gap() string {
	switch {
	case h.Sweep == nil && (h.peers.Swept || h.rules.SliceOnly):
		return "its sweep has not run"
	case h.rules.SliceOnly, h.rules.Alone && h.Sweep != nil:
		return ""
	case h.Record.Soak != nil && !h.Record.Soak.Done:
		return "the soak ended after " + endurance.Clock(h.Record.Soak.Seconds) + " of its " + endurance.Clock(h.Record.Soak.Planned)
	case h.Record.Soak != nil && (h.Record.Soak.Passes == 0 || h.Record.Soak.Spread == nil):
		return "none of its answers was repeated"
	case h.Own() == nil || h.Record.Soak == nil && h.Own().Requests == 0 || !accountedFor(h.Cell):
		return "some of its requests are not on record"
	case h.rules.Timed && lacksSpeed(h.Cell) && results.Worst(h.result.Findings).Verdict == results.Pass:
		return "it has no speed"
	case h.Trace == nil && (h.Script != nil || h.rules.WarmUp && h.Untraced == ""):
		return "its log-probabilities are not on record"
	case WantsNumbers(h.Cell) || WantsNoise(h.Cell, h.rules) || len(Doubts(h.Cell)) > 0:
		return notYet
	}
	for _, name := range h.peers.Workloads {
		refused := func(l *evidence.Launch) bool { return l.Refused() && slices.Contains(l.Workloads, name) }
		if !h.Answered(name) && h.Refusals[name] == "" && !slices.ContainsFunc(h.Launches, refused) {
			return "the " + name + " workload has not run"
		}
	}
	return ""
}

// accountedFor reports whether each launch came to its end or to a failure, and each exchange and each round has its launch.
func accountedFor(e *evidence.Cell) bool {
	rest, rounds := e.Exchanges, 0
	for _, l := range e.Launches {
		if l.Purpose == evidence.Retesting {
			rounds++
		}
		if l.Requests > len(rest) || !l.Done && l.Failure == nil {
			return false
		}
		for _, x := range rest[:l.Requests] {
			if l.Done && x.Reply == nil {
				return false
			}
		}
		rest = rest[l.Requests:]
	}
	return len(rest) == 0 && (e.Retest == nil || !slices.ContainsFunc(e.Retest.Speeds, func(s results.Retest) bool { return len(s.Build) > rounds }))
}

func lacksSpeed(e *evidence.Cell) bool {
	r := e.Record
	return r.Prompt > 0 && r.PP == nil || r.Gen > 1 && r.TG == nil
}

func (h *hearing) weighSamples() {
	switch {
	case h.Dropped == "":
	case h.Record.PP == nil && h.Record.TG == nil:
		h.find(results.Error, "timing", "no sample can be reported: %s", h.Dropped)
	default:
		h.note("a sample was dropped: %s", h.Dropped)
	}
}
