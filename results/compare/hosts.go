package compare

import (
	"cmp"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// An Odd is a host that stands out from most of the others.
type Odd struct {
	Host string `json:"host"`
	// Verdicts, Slower and Faster count the cells in which it does.
	Verdicts int `json:"verdicts"`
	Slower   int `json:"slower"`
	Faster   int `json:"faster"`
	// Facts are those of its stack that no other host shares, and on which the others agree.
	Facts []string `json:"facts,omitempty"`
}

// placeHosts names each run by its host, adding the run's name where the host alone would not tell it apart.
func placeHosts(points []*point) {
	runs := map[string]map[*results.Run]bool{}
	for _, p := range points {
		if runs[p.run.Host] == nil {
			runs[p.run.Host] = map[*results.Run]bool{}
		}
		runs[p.run.Host][p.run] = true
	}
	for _, p := range points {
		host := p.run.Host
		if host != "" && len(runs[host]) > 1 {
			host += " (" + p.axes[axisRun] + ")"
		}
		p.axes[axisHost] = cmp.Or(host, p.axes[axisRun])
	}
}

// oddities holds the ids of the cells in which one host stands out.
type oddities struct{ verdicts, slower, faster map[string]bool }

func (o oddities) count() int { return len(o.verdicts) + len(o.slower) + len(o.faster) }

// findOdd holds each host against the majority, and puts a typical host
// first, so that the result does not depend on the order of the inputs.
func (c *Comparison) findOdd(points []*point) {
	odd := make([]oddities, len(c.Columns))
	for i := range odd {
		odd[i] = oddities{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	}
	timed := slices.DeleteFunc(c.pairs(), func(p pair) bool { return p.base.Speed == nil || p.entry.Speed == nil })
	between := betweenProcesses(timed)
	for _, row := range c.Rows {
		entries := slices.DeleteFunc(slices.Clone(row.Entries), func(e *Entry) bool { return e == nil })
		oddVerdicts(entries, odd)
		c.oddSpeeds(entries, odd, between)
	}
	typical := 0
	for i, o := range odd {
		if o.count() > 0 {
			c.Odd = append(c.Odd, Odd{Host: c.Columns[i].Label, Verdicts: len(o.verdicts), Slower: len(o.slower), Faster: len(o.faster)})
		}
		if o.count() < odd[typical].count() {
			typical = i
		}
	}
	c.swapWithFirst(typical, points)
}

func oddVerdicts(entries []*Entry, odd []oddities) {
	votes := map[int]int{}
	for _, e := range entries {
		votes[badness(e.Verdict)]++
	}
	for usual, n := range votes {
		for _, e := range entries {
			if 2*n > len(entries) && badness(e.Verdict) != usual {
				odd[e.point.column].verdicts[e.ID] = true
			}
		}
	}
}

// oddSpeeds finds the hosts that are shown to lie beyond the limit from the median host.
func (c *Comparison) oddSpeeds(entries []*Entry, odd []oddities, between float64) {
	entries = slices.DeleteFunc(entries, func(e *Entry) bool { return e.Speed == nil })
	if len(entries) < 3 {
		return
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.Speed.Median, b.Speed.Median) })
	low, high, comparisons := entries[(len(entries)-1)/2], entries[len(entries)/2], len(c.Rows)*len(c.Columns)
	for _, e := range entries {
		if estimate(low.Speed, e.Speed, between, comparisons).High < 1-c.Slower {
			odd[e.point.column].slower[e.ID] = true
		} else if estimate(e.Speed, high.Speed, between, comparisons).High < 1-c.Slower {
			odd[e.point.column].faster[e.ID] = true
		}
	}
}

func (c *Comparison) swapWithFirst(column int, points []*point) {
	c.Columns[0], c.Columns[column] = c.Columns[column], c.Columns[0]
	for _, row := range c.Rows {
		row.Entries[0], row.Entries[column] = row.Entries[column], row.Entries[0]
	}
	for _, p := range points {
		switch p.column {
		case 0:
			p.column = column
		case column:
			p.column = 0
		}
	}
}

func (c *Comparison) explainOdd() {
	for i, odd := range c.Odd {
		column := slices.IndexFunc(c.Columns, func(col Column) bool { return col.Label == odd.Host })
		for _, d := range c.Stacks {
			if others := slices.Delete(slices.Clone(d.Values), column, column+1); slices.Min(others) == slices.Max(others) {
				c.Odd[i].Facts = append(c.Odd[i].Facts, d.Fact)
			}
		}
	}
}
