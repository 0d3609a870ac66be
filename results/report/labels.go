package report

import (
	"cmp"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// labelled returns a copy of the run in which the models have the names that people know them by, for the formats that people read.
func labelled(run *results.Run) *results.Run {
	if !slices.ContainsFunc(run.Models, func(m results.Model) bool { return m.Label != "" }) {
		return run
	}
	shown := *run
	shown.Models, shown.Cells = slices.Clone(run.Models), slices.Clone(run.Cells)
	labels, taken := map[[2]string][2]string{}, map[[2]string]bool{}
	for i, m := range run.Models {
		label := [2]string{cmp.Or(m.Label, m.Name), cmp.Or(m.QuantLabel, m.Quant)}
		if taken[label] {
			label[0] += " (" + m.Name + ")"
		}
		labels[[2]string{m.Name, m.Quant}], taken[label] = label, true
		shown.Models[i].Name, shown.Models[i].Quant = label[0], label[1]
	}
	for i, c := range run.Cells {
		if label, ok := labels[[2]string{c.Model, c.Quant}]; ok {
			shown.Cells[i].Model, shown.Cells[i].Quant = label[0], label[1]
		}
	}
	return &shown
}
