package results

import (
	"slices"
	"time"
)

// Judge derives the verdict of each cell, each build and the run.
func (r *Run) Judge() {
	for i := range r.Cells {
		c := &r.Cells[i]
		if c.Findings == nil {
			c.Findings = []Finding{}
		}
		if c.Pending {
			r.Finished = time.Time{} // The first release left it set when a finished run was resumed and cut short.
		}
		if !r.Imported {
			c.Verdict = Worst(c.Findings).Verdict
		}
	}
	outcomes := map[string]Outcome{}
	for _, reason := range r.Reasons() {
		outcomes[reason.Build] = reason.Outcome.or(outcomes[reason.Build].orQualified())
	}
	r.Verdict = Qualified
	for i := range r.Builds {
		b := &r.Builds[i]
		b.Verdict = outcomes[b.Name].orQualified()
		if r.Finished.IsZero() {
			b.Verdict = b.Verdict.or(Inconclusive)
		}
		r.Verdict = r.Verdict.or(b.Verdict)
	}
}

func (o Outcome) orQualified() Outcome {
	if o == "" {
		return Qualified
	}
	return o
}

// A Reason is a finding together with what it means for its build.
type Reason struct {
	Build string
	// Cell is nil for a finding of the probe that runs first.
	Cell    *Cell
	Finding Finding
	// Outcome is Qualified for a mere warning.
	Outcome Outcome
	// Because explains an outcome that the finding's verdict alone does not.
	Because string
}

// Reasons returns the deciding finding of each build's probe and of each cell that did not pass.
func (r *Run) Reasons() []Reason {
	var reasons []Reason
	for _, b := range r.Builds {
		if len(b.Findings) > 0 {
			f := r.deciding(b.Findings)
			reasons = append(reasons, Reason{Build: b.Name, Finding: f, Outcome: r.weigh(f)})
		}
	}
	ran := r.coverage()
	for i := range r.Cells {
		c := &r.Cells[i]
		if len(c.Findings) == 0 {
			continue
		}
		reason := Reason{Build: c.Build, Cell: c, Finding: r.deciding(c.Findings)}
		reason.Outcome = r.weigh(reason.Finding)
		// What a skip means depends on what else ran, and a worse verdict of the same cell does not lessen it.
		for _, f := range c.Findings {
			if outcome, because := ran.weighSkip(c, f); reason.Outcome.or(outcome) != reason.Outcome {
				reason.Finding, reason.Outcome, reason.Because = f, outcome, because
			}
		}
		reasons = append(reasons, reason)
	}
	for i, reason := range reasons {
		if reason.Finding.Waived != "" {
			reasons[i].Because = "waived: " + reason.Finding.Waived
		}
	}
	return reasons
}

// deciding returns the worst of the findings that weigh most on the build, and a waived one only for want of another.
func (r *Run) deciding(findings []Finding) Finding {
	outcome := Qualified
	for _, f := range findings {
		outcome = outcome.or(r.weigh(f))
	}
	weighty := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return r.weigh(f) != outcome })
	if Standing(weighty) != Pass {
		weighty = slices.DeleteFunc(weighty, func(f Finding) bool { return f.Waived != "" })
	}
	return Worst(weighty)
}

func (r *Run) weigh(f Finding) Outcome {
	switch {
	case f.Waived != "":
	case f.Verdict.Rejects(), f.Verdict == Suspect && r.Strict:
		return Rejected
	case f.Verdict == Error, f.Verdict == Suspect && NeverHealthy(f.Check):
		return Inconclusive
	}
	return Qualified
}

// coverage records what did run, which decides what a skipped cell means.
type coverage struct {
	baselineKeys map[string]bool
	buildModels  map[[2]string]bool
	// A build need not know every built-in model: they count as one, under no name.
	builtin map[string]bool
}

func (ran coverage) pair(c *Cell) [2]string {
	if ran.builtin[c.Model] {
		return [2]string{c.Build}
	}
	return [2]string{c.Build, c.Model}
}

func (r *Run) coverage() coverage {
	ran := coverage{map[string]bool{}, map[[2]string]bool{}, map[string]bool{}}
	for _, m := range r.Models {
		ran.builtin[m.Name] = m.Builtin
	}
	for i := range r.Cells {
		c := &r.Cells[i]
		if (c.Verdict == Skipped || c.Verdict == Error) && !c.skippedOnlyWorkloads() {
			continue
		}
		ran.buildModels[ran.pair(c)] = true
		if c.Build == r.Baseline && !c.Verdict.WorseThan(Corrupt) {
			ran.baselineKeys[c.Key] = true
		}
	}
	return ran
}

func (ran coverage) weighSkip(c *Cell, f Finding) (Outcome, string) {
	switch {
	case f.Verdict != Skipped || f.Waived != "":
	case f.BaselineRan, f.Workload == "" && (ran.baselineKeys[c.Key] || c.BaselineRan):
		return Rejected, "the baseline ran it"
	case !ran.buildModels[ran.pair(c)]:
		return Inconclusive, "no cell of this model was judged"
	}
	return Qualified, ""
}
