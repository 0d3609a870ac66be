package results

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
