package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

func comparisonGrid(c *compare.Comparison) *grid {
	g := &grid{}
	axes := slices.DeleteFunc(slices.Clone(c.Axes), func(axis string) bool {
		return axis == "depth" && !slices.ContainsFunc(c.Rows, func(r compare.Row) bool { return cmp.Or(r.Fields[axis], "0") != "0" })
	})
	for _, axis := range axes {
		g.columns = append(g.columns, column{title: axis, numeric: slices.Contains([]string{"ngl", "depth", "prompt", "gen"}, axis)})
	}
	g.columns = append(g.columns, column{title: "t/s"})
	g.keys, g.span = len(g.columns), 3 // A speed stays with its change and its interval.
	means := append(make([]string, len(axes)), "geomean")
	for i, label := range columnLabels(c) {
		g.columns, means = append(g.columns, column{title: label, numeric: true}), append(means, "")
		if i > 0 {
			g.columns, means = append(g.columns, column{title: "change", numeric: true}, column{title: "interval"}), append(means, "", "")
		}
		if mean := c.Columns[i].Geomean; mean != nil {
			if means[len(means)-2] = percent(*mean); !slices.ContainsFunc(c.Rows, func(r compare.Row) bool { return shown(r.Entries[i]) }) {
				means[len(means)-2] = "~ (" + percent(*mean) + ")"
			}
		}
	}
	for _, row := range c.Rows {
		var cells []string
		for _, axis := range axes {
			cells = append(cells, row.Shown(axis))
		}
		cells = append(cells, metricName(row.Metric), g.entry(row.Entries[0]))
		for _, e := range row.Entries[1:] {
			cells = append(append(cells, g.entry(e)), g.change(e)...)
		}
		g.rows = append(g.rows, cells)
	}
	if slices.ContainsFunc(c.Columns, func(col compare.Column) bool { return col.Geomean != nil }) {
		g.roles = map[int]role{len(g.rows): total}
		g.rows = append(g.rows, means)
	}
	return g
}

func columnLabels(c *compare.Comparison) []string {
	var labels []string
	for _, col := range c.Columns {
		if slices.Contains([]string{"run", "host", "build", "model", "quant"}, c.By) {
			labels = append(labels, cmp.Or(col.Name, col.Label))
		} else {
			labels = append(labels, c.By+"="+col.Label)
		}
	}
	return labels
}

func metricName(metric string) string {
	if metric == "pg" {
		return "pp+tg"
	}
	return metric
}

func shown(e *compare.Entry) bool { return e != nil && e.Change != nil && e.Change.Shown() }

func (g *grid) entry(e *compare.Entry) string {
	switch {
	case e == nil:
		return "-"
	case e.NotRun:
		return "not run"
	case e.Speed == nil:
		return string(e.Verdict) + g.marks(e.Notes)
	}
	return measurement(e.Speed) + g.marks(entryNotes(e))
}

func entryNotes(e *compare.Entry) []string {
	notes := slices.Clone(e.Notes)
	for _, setting := range slices.Sorted(maps.Keys(e.Tuning)) {
		notes = append(notes, fmt.Sprintf("With %s %s, unlike others in the row.", setting, e.Tuning[setting]))
	}
	return notes
}

func (g *grid) change(e *compare.Entry) []string {
	if e == nil || e.Change == nil {
		return []string{"", ""}
	}
	var notes []string
	if e.Change.Retested {
		notes = append(notes, "This row is from the retest: interleaved rounds of fresh processes.")
	}
	if e.Change.Implausible {
		notes = append(notes, "A speed-up this large is implausible on the same hardware; check that both sides did the same work.")
	}
	if !e.Change.Shown() {
		return []string{"~", interval(e.Change) + g.marks(notes)}
	}
	return []string{percent(e.Change.Ratio), interval(e.Change) + g.marks(notes)}
}

func percent(ratio float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*(ratio-1)), "-0.0%", "+0.0%", 1)
}

func interval(c *compare.Change) string { return percent(c.Low) + " to " + percent(c.High) }

func legend(c *compare.Comparison, g *grid) []string {
	var lines []string
	if slices.ContainsFunc(c.Columns, func(col compare.Column) bool { return col.Geomean != nil }) {
		lines = append(lines, fmt.Sprintf("Changes are against %s, and ~ is one that noise could explain. The intervals hold together with %g%% confidence.",
			columnLabels(c)[0], 100*c.Confidence))
	}
	return append(lines, remarks(c, g)...)
}

// remarks are what both views say under their table.
func remarks(c *compare.Comparison, g *grid) []string {
	var lines []string
	if common := commonFacts(c); common != "" {
		lines = append(lines, common)
	}
	for i, note := range g.footnotes {
		lines = append(lines, fmt.Sprintf("[%d] %s", i+1, note))
	}
	return append(lines, c.Notes...)
}

func commonFacts(c *compare.Comparison) string {
	var common []string
	for _, fact := range slices.Sorted(maps.Keys(c.Common)) {
		common = append(common, fact+" "+c.Common[fact])
	}
	if common == nil {
		return ""
	}
	return "In common: " + strings.Join(common, "; ") + "."
}

// rowName spells a row's fields as a cell's key does.
func rowName(c *compare.Comparison, row compare.Row) string {
	return nameRow(c, row, func(axis string) string { return row.Fields[axis] })
}

func nameRow(c *compare.Comparison, row compare.Row, value func(axis string) string) string {
	prefixes := map[string]string{"run": "", "build": "", "model": "", "quant": "", "depth": "d", "prompt": "p", "gen": "g"}
	var parts []string
	for _, axis := range c.Axes {
		prefix, ok := prefixes[axis]
		if !ok {
			prefix = axis + "="
		}
		if _, ok := row.Fields[axis]; ok {
			parts = append(parts, prefix+value(axis))
		}
	}
	return strings.Join(parts, "/")
}

// differenceGrid lays out what differs between stacks, with hashes cut short.
func differenceGrid(labels []string, diffs []results.Difference) *grid {
	g := &grid{columns: []column{{title: "what differs"}}, keys: 1, span: 1}
	for _, label := range labels {
		g.columns = append(g.columns, column{title: label})
	}
	for _, d := range diffs {
		row := []string{d.Fact}
		for _, value := range d.Values {
			row = append(row, cmp.Or(results.ShortHash(value), "-"))
		}
		g.rows = append(g.rows, row)
	}
	return g
}
