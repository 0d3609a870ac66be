package results

import "slices"

const (
	// DefaultSlower is the loss of speed that counts as a regression where none is stated.
	DefaultSlower = 0.05
	// ImplausibleGain is the speed-up on the same hardware beyond which skipped work is the likelier cause.
	ImplausibleGain = 2.0
)

// Speed returns the cell's samples of "pp", "tg" or "pg", or nil.
func (c *Cell) Speed(metric string) *Samples {
	switch metric {
	case "pp":
		return c.PP
	case "tg":
		return c.TG
	case "pg":
		return c.PG
	}
	return nil
}

// SpeedName spells a metric out for a sentence: "pp (prompt processing)".
func SpeedName(metric string) string {
	return metric + map[string]string{"pp": " (prompt processing)", "tg": " (generation)"}[metric]
}

// SpeedCounts reports whether the cell's speed may be compared with others.
// A failed cell's speed wins no table.
func (c *Cell) SpeedCounts() bool {
	return c.Verdict == Pass || c.Verdict == Unchecked || c.Verdict == Slower || c.Verdict == Suspect || c.skippedOnlyWorkloads()
}

func (c *Cell) skippedOnlyWorkloads() bool {
	return c.Verdict == Skipped && len(c.Findings) > 0 && !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Workload == "" })
}
