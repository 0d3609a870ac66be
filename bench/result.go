package bench

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/results"
)

// result derives the cell's findings from its evidence.
func (c *cell) result() results.Cell {
	r := c.Record
	r.Findings, r.Notes = slices.Clone(r.Findings), slices.Clone(r.Notes)
	if !c.Measured {
		r.Findings = []results.Finding{{Check: "not-run", Verdict: results.Error, Detail: "the run ended before this cell"}}
		return r
	}
	const notYet = "the reference has not been asked"
	settled, open := c.rulings(cmp.Or(c.Unasked, notYet))
	r.Findings = append(r.Findings, settled...)
	convicted := results.Worst(settled).Verdict.Rejects()
	for _, f := range open {
		// One answer from the reference serves for the same symptom in the cell's other requests.
		if !convicted && !slices.ContainsFunc(settled, func(s results.Finding) bool { return s.Check == f.Check }) {
			r.Findings = append(r.Findings, f)
		}
	}
	c.waive(r.Findings)
	if r.Verdict = results.Worst(r.Findings).Verdict; r.Verdict == results.Pass && r.Numeric == nil && c.Trace != nil {
		r.Notes = append(r.Notes, "no numeric check: "+cmp.Or(c.Uncompared, notYet))
	}
	if slices.ContainsFunc(c.Exchanges, missedByBoth) {
		r.Notes = append(r.Notes, "the reference too misses a known answer here, so that miss is not held against the build")
	}
	return r
}

// rulings returns the cell's findings on its output, one for each check and verdict: those that stand, and those that await the reference.
func (c *cell) rulings(unasked string) (settled, open []results.Finding) {
	more := map[results.Finding]int{}
	for _, x := range c.Exchanges {
		ruling := check.Rule(x, unasked)
		if ruling.Finding == nil {
			continue
		}
		list := &settled
		if ruling.Open {
			list = &open
		}
		same := func(f results.Finding) bool {
			return f.Check == ruling.Finding.Check && f.Verdict == ruling.Finding.Verdict
		}
		if i := slices.IndexFunc(*list, same); i >= 0 {
			more[(*list)[i]]++
		} else {
			*list = append(*list, *ruling.Finding)
		}
	}
	for i, f := range settled {
		if n := more[f]; n > 0 {
			settled[i].Detail += fmt.Sprintf("; %d of the cell's %d requests show it", n+1, len(c.Exchanges))
		}
	}
	return settled, open
}

func missedByBoth(x *check.Exchange) bool { return check.Rule(x, "").Missed }

// recitals returns how many of the cell's own recitals the build or the reference got right, and how many both missed.
func (c *cell) recitals() (right, missed int) {
	for _, x := range c.Exchanges {
		switch {
		case x.Known == 0 || x.Reply == nil || x.Workload:
		case len(x.Symptoms) == 0 || x.Opinion != nil && len(x.Opinion.Symptoms) == 0:
			right++
		case missedByBoth(x):
			missed++
		}
	}
	return right, missed
}

// judgeSilence deals with the cells of one model file in which neither the build nor the reference could recite.
func judgeSilence(cells []*cell) {
	var reciting []int
	for _, c := range cells {
		if right, _ := c.recitals(); right > 0 {
			reciting = append(reciting, c.length())
		}
	}
	for _, c := range cells {
		if c.model.mute() && c.Record.Pending && c.Record.Numeric == nil && c.result().Verdict == results.Pass {
			c.find(results.Skipped, check.KnownAnswer, "the model loses its answer at %s, so only numbers can judge it, and %s", c.model.Quant, cmp.Or(c.Uncompared, "there were none"))
		}
		if right, missed := c.recitals(); right > 0 || missed == 0 || !c.Record.Pending {
			continue
		}
		shorter := slices.DeleteFunc(slices.Clone(reciting), func(n int) bool { return n >= c.length() })
		switch {
		case len(shorter) > 0:
			c.find(results.Suspect, check.KnownAnswer, "the model recites at %d tokens, and at %d does so on neither this build nor the reference; "+
				"look at the model file or the engine version", slices.Max(shorter), c.length())
		case len(reciting) == 0 && c.Record.Numeric == nil:
			c.find(results.Error, check.KnownAnswer, "the model does not recite even on the reference, and there was no numeric check, so nothing can judge its output")
		}
	}
}
