// Package judge turns evidence into findings. It holds every rule by which a
// cell gets its verdict, and nothing else in bench makes a finding.
//
// Its functions read no file and no clock, and change nothing that they are
// given. To learn whether a cell needs the reference or a retest, ask; then
// add what came of it to the evidence, and ask again.
//
// # Drift
//
// The whole model is compared along the known answer of the ragged request: after each of up to 47 single tokens (the
// generation path) and after five batches (the prompt path). The figure is in log-odds because KL divergence would hide a
// fault: in a recital the favourite has nearly all the weight.
//
// A model's noise is how far the reference moves when its cache is rounded to q8_0, or to f16 where it was q8_0. It is
// scaled up for recurrent layers before the first cache, and is unknown for a model with no cache. A baseline's drift stands
// in for the noise, down to 0.85 of it for the warning, unless it was high enough to warn: a fault would otherwise excuse
// itself the next night.
//
// One place of a slice must be off in three rounds, each with other tokens, since expert routing moves a few by chance.
// Where no further round can be compared, it rejects only above 3 nats in a model without experts. On a GPU that rounds
// activations to four bits, a user's FP4 model warns at half its limit.
//
// # Placement
//
// The weights on each device are held against the model's tensor sizes, less what -ot, -ncmoe and -ncffn move, for every
// process of a cell. How several GPUs share them is not judged. Under -sm tensor the log gives only the largest share, which
// each GPU is taken to hold. Attention that falls back to the CPU shows as two more graph splits for each layer. Any
// operation that leaves the GPU in every layer looks the same, and with -ot the splits often tell nothing.
package judge

import (
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge/endurance"
	"github.com/llamaqual/llamaqual/results"
)

// Peers is what the other cells, and the earlier runs, mean for one cell.
type Peers struct {
	// Workloads are those that fall to this cell, of all its build's cells for the model file.
	Workloads []string
	// Swept is set if a sweep falls to this cell.
	Swept bool
	// RecitesAt are the lengths at which the model file has been recited from, on any build.
	RecitesAt []int
	// Baseline is nil if no baseline has this cell, or it is the baseline's own.
	Baseline *Baseline
	// Carrier is the baseline's cell that ran the workloads with the same settings, if that is known.
	Carrier *evidence.Cell
	Past    Past
	// Condemned is set if the build's output has been found wrong, after which its speed is of no account.
	Condemned bool
}

// A Baseline is a cell's counterpart in the baseline.
type Baseline struct {
	// Stored is set if it is of an earlier run, and not a build of this one.
	Stored bool
	// SameDevice is set if it ran on the same GPUs or processor, so that its drift is a yardstick.
	SameDevice bool
	Result     *results.Cell
}

// A hearing is the judging of one cell.
type hearing struct {
	*evidence.Cell
	rules  Rules
	peers  Peers
	result results.Cell
}

// Cell returns the cell's record with its findings. It passes only if every check that applies ran and held.
func Cell(e *evidence.Cell, r Rules, p Peers) results.Cell {
	h := hear(e, r, p)
	pace{h}.weigh()
	for i, f := range h.result.Findings {
		h.result.Findings[i].Waived = r.waiver(f)
	}
	h.result.Verdict = results.Worst(h.result.Findings).Verdict
	return h.result
}

// hear weighs all but the cell's speed.
func hear(e *evidence.Cell, r Rules, p Peers) *hearing {
	h := &hearing{Cell: e, rules: r, peers: p, result: e.Record}
	h.result.Findings, h.result.Notes = slices.Clone(e.Carried), slices.Clone(e.Record.Notes)
	h.result.BaselineRan = p.Baseline != nil && p.Baseline.Stored && p.Baseline.Result.SpeedCounts()
	if !e.Measured {
		h.find(results.Error, notRun, "the run ended before this cell")
		return h
	}
	h.weighLaunches()
	h.weighSamples()
	h.weighNumbers()
	h.weighText()
	vectors{h}.weigh()
	h.weighSweep()
	h.weighSoak()
	h.weighGaps()
	h.weighSilence()
	h.weighHardware()
	h.noteUncompared()
	return h
}

func (h *hearing) weighSoak() {
	if h.Record.Soak == nil {
		return
	}
	ruling := endurance.Weigh(*h.Record.Soak, h.rules.Endurance())
	h.add(ruling.Findings...)
	for _, note := range ruling.Notes {
		h.note("%s", note)
	}
	if h.result.Soak = ruling.Soak; ruling.Soak.Stopped != "" && !failed(h.result.Findings) {
		h.find(results.Error, "stopped", "the load was stopped after %s, as %s", endurance.Clock(ruling.Soak.Seconds), ruling.Soak.Stopped)
	}
}

// Probe returns the findings of the probe that a build runs before its cells.
func Probe(e *evidence.Cell, r Rules) []results.Finding {
	findings := Cell(e, r, Peers{}).Findings
	for i, f := range findings {
		if f.Verdict == results.Skipped {
			// Whatever cannot run a model of a few megabytes is in no state to be judged.
			findings[i].Verdict = results.Error
		}
	}
	return findings
}

// Condemns reports whether any of the findings shows wrong output that no waiver accepts.
func Condemns(findings []results.Finding) bool {
	return slices.ContainsFunc(findings, func(f results.Finding) bool {
		return f.Waived == "" && (f.Verdict == results.Corrupt || f.Verdict == results.Drift)
	})
}

func (h *hearing) add(findings ...results.Finding) {
	h.result.Findings = append(h.result.Findings, findings...)
}

func (h *hearing) find(verdict results.Verdict, check, format string, args ...any) {
	h.add(results.Finding{Check: check, Verdict: verdict, Detail: fmt.Sprintf(format, args...)})
}

func (h *hearing) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(h.result.Notes, note) {
		h.result.Notes = append(h.result.Notes, note)
	}
}

// failed reports whether the findings are such that no further check could mend or is owed.
func failed(findings []results.Finding) bool {
	return slices.ContainsFunc(findings, func(f results.Finding) bool {
		return f.Verdict != results.Slower && f.Verdict != results.Suspect && (f.Verdict != results.Skipped || f.Workload == "")
	})
}

// during places a finding in its request.
func during(f results.Finding, request string, length int) results.Finding {
	f.Request, f.Length = request, length
	f.Detail += fmt.Sprintf(" (%s request, %d-token prompt)", request, length)
	return f
}
