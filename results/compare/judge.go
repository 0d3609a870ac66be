package compare

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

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
	for _, p := range slices.Backward(timed) {
		p.showRetest()
	}
	c.judgeTestless()
	for _, p := range pairs {
		verdict := p.entry.standing()
		if verdict != p.entry.Verdict {
			p.entry.Notes = append(slices.Clone(p.entry.Notes), "Waived: "+results.Worst(p.entry.point.cell.Findings).Waived)
		}
		if verdict == results.Slower && len(p.retests()) > 0 {
			verdict = results.Pass // The same retests decide again, by this comparison's limit.
		}
		p.entry.TurnedBad = c.holds(p) && !p.entry.NotRun && badness(verdict) > badness(p.base.standing())
		if p.retold() {
			p.entry.Notes = append(slices.Clone(p.entry.Notes), "It was timed "+p.otherwise()+" than the first column, so its speed is not held to that.")
		}
		a, b := p.base.point, p.entry.point
		if a.model == b.model && min(a.modelBytes, b.modelBytes) > 0 && math.Abs(a.modelBytes/b.modelBytes-1) > sizeTolerance {
			p.entry.Notes = append(slices.Clone(p.entry.Notes), "The models were paired by their type, and differ in size: they may not be the same file.")
		}
	}
}

// standing returns the entry's verdict without what was waived.
func (e *Entry) standing() results.Verdict {
	if findings := e.point.cell.Findings; len(findings) > 0 {
		return results.Standing(findings)
	}
	return e.Verdict
}

// holds reports whether the entry is held to the base. Between runs, the first one's own builds are not held to each other.
func (c *Comparison) holds(p pair) bool {
	return !c.betweenRuns || p.base.point.run != p.entry.point.run
}

// retold reports whether llamaqual timed the two sides in different ways.
func (p pair) retold() bool {
	a, b := p.base.point, p.entry.point
	return p.base.Speed != nil && p.entry.Speed != nil && !a.run.Imported && !b.run.Imported && !a.cell.TimedAs(b.cell)
}

func (p pair) otherwise() string {
	switch a, b := p.base.point.cell, p.entry.point.cell; {
	case a.Recital != b.Recital:
		return "on another edition of llamaqual's passages"
	case a.Timing != b.Timing:
		return "by another edition of llamaqual's method"
	}
	return "with another use of the server's checkpoints"
}

func (c *Comparison) change(p pair, between float64, comparisons int) *Change {
	change := estimate(p.base.Speed, p.entry.Speed, between, comparisons)
	for _, r := range p.retests() {
		if r.Metric == p.metric && r.Ratio > 0 {
			change = &Change{Ratio: r.Ratio, Low: r.Low, High: r.High, Retested: true}
		}
	}
	change.Slower = change.High < 1-c.Slower && c.holds(p) && !p.retold() && !p.entry.point.cell.SlowerWaived(p.metric)
	change.Implausible = (c.By == axisRun || c.By == axisBuild) && change.Ratio > results.ImplausibleGain && change.Shown() &&
		sameHardware(p.base.point.build.Stack, p.entry.point.build.Stack)
	return change
}

// showRetest replaces the first samples with the rounds that the change was taken from.
func (p pair) showRetest() {
	for _, r := range p.retests() {
		if r.Metric == p.metric && len(r.Build) > 0 && len(r.Baseline) > 0 {
			p.base.Speed, p.entry.Speed = results.Summarize(r.Baseline), results.Summarize(r.Build)
		}
	}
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
