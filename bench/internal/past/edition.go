package past

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

// KeepEditions gives each model file the edition of passages that it had in the first of the runs that timed it,
// since speeds and replies compare only within an edition. Nil runs are passed over.
func KeepEditions(models []*target.Model, runs ...*Run) {
	for _, m := range models {
		for _, run := range slices.Backward(runs) {
			if run == nil {
				continue
			}
			i := slices.IndexFunc(run.Cells, func(c results.Cell) bool {
				return c.Model == m.Name && c.Quant == m.Quant && (c.PP != nil || c.TG != nil || c.Recital > 0)
			})
			if i >= 0 {
				m.Edition = min(recital.Edition(run.Cells[i].Recital), recital.Latest(m.GGUF))
			}
		}
	}
}
