package judge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Placement is the check of where the weights went.
const Placement = "placement"

var failureVerdicts = map[engine.Kind]results.Verdict{
	engine.Crash: results.Crash, engine.Hang: results.Hang,
	engine.OutOfMemory: results.Skipped, engine.Declined: results.Skipped,
}

var obstacleVerdicts = map[evidence.ObstacleKind]results.Verdict{evidence.NoGPU: results.Fallback, evidence.Unfit: results.Skipped, evidence.Needless: results.Skipped}

// weighLaunches holds every process that ran for the cell to the same rules, whatever it was started for.
func (h *hearing) weighLaunches() {
	if o := h.Obstacle; o != nil {
		h.find(cmp.Or(obstacleVerdicts[o.Kind], results.Error), string(o.Kind), "%s", o.Detail)
	}
	for _, l := range h.Launches {
		h.weighPlacement(l)
		switch {
		case l.Failure == nil:
		case l.Refused() && l.Purpose == evidence.Measuring && l != h.Own():
			// Its context was sized for a longer cell, and it was tried again in its own.
		case l.Refused() && l.Purpose == evidence.Working:
			h.weighRefusal(l)
		default:
			h.add(failure(l.Failure))
		}
	}
	// A template need not take tools, nor an engine be able to save a slot, but it must not lose that.
	for _, name := range slices.Sorted(maps.Keys(h.Refusals)) {
		if then := h.peers.Carrier; then != nil && then.Answered(name) {
			h.add(results.Finding{Check: string(engine.Declined), Verdict: results.Skipped, Detail: h.Refusals[name] + " (" + name + " workload)", Workload: name, BaselineRan: true})
		} else {
			h.note("the %s workload was not run: %s", name, h.Refusals[name])
		}
	}
	h.weighAttention()
}

// weighAttention deals with attention that has gone to the CPU. A backend need not have a kernel for every cache type and head size, but must not lose one.
func (h *hearing) weighAttention() {
	const seen = "flash attention ran on the CPU, to judge by the engine's graph splits, which is many times slower on long prompts"
	switch b := h.peers.Baseline; {
	case attention(&h.Record) != "cpu":
	case b != nil && attention(b.Result) == "gpu":
		h.find(results.Fallback, Placement, "%s; the baseline ran attention on the GPU", seen)
	default:
		h.note("%s; try another cache type, or flash_attn = off", seen)
	}
}

func attention(c *results.Cell) string {
	if c.Engine == nil || c.Engine.Placement == nil {
		return ""
	}
	return c.Engine.Placement.Attention
}

func failure(f *evidence.Failure) results.Finding {
	finding := results.Finding{Check: string(f.Kind), Verdict: cmp.Or(failureVerdicts[f.Kind], results.Error), Detail: f.Cause, LogTail: f.Tail}
	if f.Request != "" {
		return during(finding, f.Request, f.Length)
	}
	return finding
}

// weighRefusal deals with workloads for which the engine lacked memory, or that it declined.
// They take more room than the cell does, so an engine that merely does not start for them has not failed it.
func (h *hearing) weighRefusal(l *evidence.Launch) {
	lost := slices.DeleteFunc(slices.Clone(l.Workloads), func(name string) bool { return h.Answered(name) && name != l.Failure.Request })
	f := failure(l.Failure)
	f.BaselineRan = slices.ContainsFunc(lost, func(name string) bool { return h.baselineRan(name, l.Failure) })
	if !l.Loaded && !f.BaselineRan {
		h.note("some extra workloads were not run: %s", l.Failure.Cause)
		return
	}
	if f.Workload = l.Workloads[0]; len(lost) > 0 {
		f.Workload = lost[0]
	}
	if f.Request == "" {
		f.Detail += " (" + f.Workload + " workload)"
	}
	h.add(f)
}

// baselineRan reports whether the baseline completed a workload that was no smaller than this cell's.
func (h *hearing) baselineRan(workload string, failure *evidence.Failure) bool {
	e := h.peers.Carrier
	if e == nil || slices.ContainsFunc(e.Launches, func(l *evidence.Launch) bool { return l.Failure != nil && l.Failure.Request == workload }) {
		return false
	}
	return slices.ContainsFunc(e.Exchanges, func(x *check.Exchange) bool {
		// Its process is sized by its own prompts, which stop growing with the cell's.
		capped := slices.Contains([]string{matrix.Concurrent, matrix.FourUsers, matrix.Restored, matrix.Swapped}, workload) && failure.Request == workload && x.Length >= failure.Length
		return x.Name == workload && x.Reply != nil && (capped || Length(&e.Record) >= Length(&h.Record))
	})
}

func (h *hearing) weighPlacement(l *evidence.Launch) {
	where := map[evidence.Purpose]string{
		evidence.Working:   " (in the process for " + strings.Join(l.Workloads, ", ") + ")",
		evidence.Retesting: " (in a retest's process)",
		evidence.Sweeping:  " (in the sweep's process)",
	}[l.Purpose]
	switch p := l.Placement; {
	case !l.Loaded || l.NGL == 0:
	case p == nil:
		if !slices.ContainsFunc(h.result.Findings, func(f results.Finding) bool { return f.Check == Placement }) {
			h.find(results.Error, Placement, "the engine's log does not say where the weights went%s; remove any args that silence it", where)
		}
	case !l.Misplaced():
		if p.Unread != nil {
			h.note("the engine's log does not say %s", strings.Join(p.Unread, ", or "))
		}
	case h.rules.AnyQuant && l.Purpose == evidence.Measuring && p.Software == "" && p.Devices > 0 && p.Offloaded >= l.NGL:
		// The engine keeps on the CPU the types that a backend has no kernels for, as Vulkan has none for TQ1_0.
		// A run over all types must expect that; a user's own model was still not run where it was asked to.
		h.find(results.Skipped, Placement, "the backend does not take this quant: %s", p.Shortfall)
	default:
		h.find(results.Fallback, Placement, "%s%s", cmp.Or(p.Shortfall, p.Software), where)
	}
}
