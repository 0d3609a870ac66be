package results

import "slices"

// Standing returns the worst verdict among the findings that no waiver accepts, or Pass.
func Standing(findings []Finding) Verdict {
	worst := Pass
	for _, f := range findings {
		if f.Waived == "" && f.Verdict.WorseThan(worst) {
			worst = f.Verdict
		}
	}
	return worst
}

// SlowerWaived reports whether a waiver accepts a loss in one of the cell's speeds.
func (c *Cell) SlowerWaived(metric string) bool {
	return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Verdict == Slower && f.Check == metric && f.Waived != "" })
}
