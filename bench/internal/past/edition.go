package past

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// KeepEditions gives each model file the editions of passages and of timing, and the use of checkpoints, that it had in the first
// of the runs that timed it, since speeds and replies compare only within those. Nil runs are passed over.
func KeepEditions(models []*target.Model, runs ...*Run) {
	for _, m := range models {
		for _, run := range slices.Backward(runs) {
			if run == nil {
				continue
			}
			i := slices.IndexFunc(run.Cells, func(c results.Cell) bool {
				return c.Model == m.Name && c.Quant == m.Quant && (c.PP != nil || c.TG != nil || c.Recital > 0)
			})
			if keepTiming(m, run); i >= 0 {
				m.Edition = min(recital.Edition(run.Cells[i].Recital), recital.Latest(m.GGUF))
				m.CutBatches = !slices.ContainsFunc(run.Cells, func(c results.Cell) bool {
					// A cell is not marked where its engine's log did not show that the flag mattered.
					return c.Model == m.Name && c.Quant == m.Quant && (c.WholeBatches || c.Engine != nil && engine.TurnsOffCheckpoints(c.Engine.Command))
				})
			}
		}
	}
}

func keepTiming(m *target.Model, run *Run) {
	for _, c := range run.Cells {
		if c.Model == m.Name && c.Quant == m.Quant && target.HasTimings(&c) && (c.PP != nil || c.TG != nil) {
			m.FirstTiming = c.Timing == 0
		}
	}
}

// KeepLabels gives a file the name and quant that it had in a run that did not know its type, so that its cells keep their ids.
func (p Past) KeepLabels(files []*matrix.ModelFile) {
	for _, run := range []*Run{p.Trusted, p.Last} {
		if run == nil {
			continue
		}
		for _, then := range run.Models {
			for _, f := range files {
				if then.Quant == "unknown" && !f.ToMake && slices.Contains(f.GGUF.Files, then.Path) {
					f.Name, f.Quant = then.Name, then.Quant
				}
			}
		}
	}
}
