package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// diffStacks compares the columns' stacks, once for each build and run that the rows name.
func (c *Comparison) diffStacks(points []*point) {
	c.Stacks = []results.Difference{}
	groups := map[string][]*point{}
	for _, p := range points {
		var prefix string
		for _, axis := range []string{axisRun, axisBuild} {
			if slices.Contains(c.Axes, axis) {
				prefix += p.axes[axis] + ": "
			}
		}
		if groups[prefix] == nil {
			groups[prefix] = make([]*point, len(c.Columns))
		}
		if groups[prefix][p.column] == nil {
			groups[prefix][p.column] = p
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(groups)) {
		for _, d := range diffGroup(groups[prefix]) {
			c.Stacks = append(c.Stacks, results.Difference{Fact: prefix + d.Fact, Values: d.Values})
		}
	}
	c.Stacks = append(c.Stacks, c.ignoredSettings()...)
}

// diffGroup leaves a column that lacks the build out of the comparison.
func diffGroup(group []*point) []results.Difference {
	var stacks []results.Stack
	var columns []int
	for i, p := range group {
		if p != nil {
			stacks, columns = append(stacks, p.build.Stack), append(columns, i)
		}
	}
	diffs := results.DiffStacks(stacks...)
	for i, d := range diffs {
		diffs[i].Values = make([]string, len(group))
		for j, column := range columns {
			diffs[i].Values[column] = d.Values[j]
		}
	}
	return diffs
}

// ignoredSettings returns the settings on which paired rows disagree.
func (c *Comparison) ignoredSettings() []results.Difference {
	values := map[string][][]string{}
	note := func(name string, p *point) {
		if values[name] == nil {
			values[name] = make([][]string, len(c.Columns))
		}
		if value := p.ignored[name]; value != "" && !slices.Contains(values[name][p.column], value) {
			values[name][p.column] = append(values[name][p.column], value)
		}
	}
	differing := map[string]bool{}
	for _, pair := range c.pairs() {
		a, b := pair.base.point, pair.entry.point
		for _, name := range slices.Concat(slices.Collect(maps.Keys(a.ignored)), slices.Collect(maps.Keys(b.ignored))) {
			// A log's failure says nothing of its settings.
			if !a.cell.Testless() && !b.cell.Testless() {
				differing[name] = differing[name] || a.ignored[name] != b.ignored[name]
				note(name, a)
				note(name, b)
			}
		}
	}
	maps.DeleteFunc(values, func(name string, _ [][]string) bool { return !differing[name] })
	var diffs []results.Difference
	for _, name := range slices.Sorted(maps.Keys(values)) {
		d := results.Difference{Fact: "setting " + name}
		for _, column := range values[name] {
			d.Values = append(d.Values, strings.Join(column, ", "))
		}
		diffs = append(diffs, d)
	}
	return diffs
}

// noteCommon keeps what a reader of the table would ask about first.
func (c *Comparison) noteCommon(points []*point) {
	first, seen := points[0].build.Stack, map[*results.Build]bool{}
	c.Common = map[string]string{}
	for _, d := range results.DiffStacks(results.Stack{Version: first.Version, OS: first.OS, CPU: first.CPU, Devices: first.Devices}, results.Stack{}) {
		c.Common[d.Fact] = d.Values[0]
	}
	for _, p := range points {
		if !seen[p.build] {
			seen[p.build] = true
			for _, d := range results.DiffStacks(first, p.build.Stack) {
				delete(c.Common, d.Fact)
			}
		}
	}
}
