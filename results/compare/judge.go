package compare

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// implausibleGain is the speed-up on the same hardware beyond which skipped work is the likelier cause.
const implausibleGain = 2

// sizeTolerance allows for Markdown's rounding of a model's size.
const sizeTolerance = 0.01

func (c *Comparison) judge() {
	pairs := c.pairs()
	timed := slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.base.Speed == nil || p.entry.Speed == nil })
	for i := 1; i < len(c.Columns); i++ {
		column := slices.DeleteFunc(slices.Clone(timed), func(p pair) bool { return p.column != i })
		if len(column) == 0 {
			continue
		}
		between, logSum := betweenProcesses(column), 0.0
		for _, p := range column {
			p.entry.Change = c.change(p, between, len(timed))
			logSum += math.Log(p.entry.Change.Ratio)
		}
		c.Columns[i].Geomean = new(math.Exp(logSum / float64(len(column))))
	}
	for _, p := range pairs {
		verdict := p.entry.Verdict
		if findings := p.entry.point.cell.Findings; len(findings) > 0 && results.Standing(findings) != verdict {
			verdict = results.Standing(findings)
			p.entry.Notes = append(slices.Clone(p.entry.Notes), "Waived: "+results.Worst(findings).Waived)
		}
		if verdict == results.Slower && len(p.retests()) > 0 {
			verdict = results.Pass // The same retests decide again, by this comparison's limit.
		}
		p.entry.TurnedBad = badness(verdict) > badness(p.base.Verdict)
		a, b := p.base.point, p.entry.point
		if a.model == b.model && min(a.modelBytes, b.modelBytes) > 0 && math.Abs(a.modelBytes/b.modelBytes-1) > sizeTolerance {
			p.entry.Notes = append(slices.Clone(p.entry.Notes), "The models were paired by their type, and differ in size: they may not be the same file.")
		}
	}
}

func (c *Comparison) change(p pair, between float64, comparisons int) *Change {
	change := estimate(p.base.Speed, p.entry.Speed, between, comparisons)
	for _, r := range p.retests() {
		if r.Metric == p.metric && r.Ratio > 0 {
			change = &Change{Ratio: r.Ratio, Low: r.Low, High: r.High, Retested: true}
		}
	}
	change.Slower = change.High < 1-c.Slower
	change.Implausible = (c.By == axisRun || c.By == axisBuild) && change.Ratio > implausibleGain && change.Shown() &&
		sameHardware(p.base.point.build.Stack, p.entry.point.build.Stack)
	return change
}

// retests returns the entry's retests if they were run against this very base.
func (p pair) retests() []results.Retest {
	base, other := p.base.point, p.entry.point
	if base.run != other.run || base.cell.Build != base.run.Baseline || base.cell.Key != other.cell.Key || base.cell == other.cell {
		return nil
	}
	return other.cell.Retests
}

// badness ranks verdicts coarsely: one way of failing in place of another is no regression.
func badness(v results.Verdict) int {
	switch v {
	case results.Pass, results.Unchecked:
		return 0
	case results.Slower, results.Suspect:
		return 1
	case results.Skipped, results.Error:
		return 2
	}
	return 3
}

// sameHardware counts GPUs and does not compare their names, which each backend spells its own way.
func sameHardware(a, b results.Stack) bool {
	gpus := func(s results.Stack) int {
		if s.Device == "none" {
			return 0
		}
		return len(s.Devices)
	}
	return gpus(a) == gpus(b) && a.CPU == b.CPU
}
