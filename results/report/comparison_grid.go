package report

import (
	"cmp"
	"fmt"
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
	means := append(make([]string, len(axes)), "geomean")
	for i, label := range columnLabels(c) {
		g.columns, means = append(g.columns, column{title: label, numeric: true}), append(means, "")
		if i > 0 {
			g.columns, means = append(g.columns, column{title: "change", numeric: true}, column{title: "interval"}), append(means, "", "")
		}
		if mean := c.Columns[i].Geomean; mean != nil {
			means[len(means)-2] = percent(*mean)
		}
	}
	for _, row := range c.Rows {
		var cells []string
		for _, axis := range axes {
			cells = append(cells, row.Fields[axis])
		}
		cells = append(cells, metricName(row.Metric), g.entry(row.Entries[0]))
		for _, e := range row.Entries[1:] {
			cells = append(append(cells, g.entry(e)), g.change(e)...)
		}
		g.rows = append(g.rows, cells)
	}
	if slices.ContainsFunc(c.Columns, func(col compare.Column) bool { return col.Geomean != nil }) {
		g.rows = append(g.rows, means)
	}
	return g
}

func columnLabels(c *compare.Comparison) []string {
	var labels []string
	for _, col := range c.Columns {
		if slices.Contains([]string{"run", "host", "build", "model", "quant"}, c.By) {
			labels = append(labels, col.Label)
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

func (g *grid) entry(e *compare.Entry) string {
	switch {
	case e == nil:
		return "-"
	case e.Speed == nil:
		return string(e.Verdict) + g.marks(e.Notes)
	}
	return measurement(e.Speed) + g.marks(e.Notes)
}

func (g *grid) change(e *compare.Entry) []string {
	if e == nil || e.Change == nil {
		return []string{"", ""}
	}
	var notes []string
	if e.Change.Retested {
		notes = append(notes, "From the retest: interleaved rounds of fresh processes.")
	}
	if e.Change.Implausible {
		notes = append(notes, "A speed-up this large is implausible on the same hardware; check that both sides did the same work.")
	}
	if !e.Change.Shown() {
		return []string{"~", interval(e.Change) + g.marks(notes)}
	}
	return []string{percent(e.Change.Ratio), interval(e.Change) + g.marks(notes)}
}

func percent(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }

func interval(c *compare.Change) string { return percent(c.Low) + " to " + percent(c.High) }

func legend(c *compare.Comparison, g *grid) []string {
	var lines []string
	if slices.ContainsFunc(c.Columns, func(col compare.Column) bool { return col.Geomean != nil }) {
		lines = append(lines, fmt.Sprintf("Changes are against %s, and ~ is one that noise could explain. The intervals hold together with %g%% confidence.",
			columnLabels(c)[0], 100*c.Confidence))
	}
	for i, note := range g.footnotes {
		lines = append(lines, fmt.Sprintf("[%d] %s", i+1, note))
	}
	return lines
}

// rowName spells a row's fields as a cell's key does.
func rowName(c *compare.Comparison, row compare.Row) string {
	prefixes := map[string]string{"run": "", "build": "", "model": "", "quant": "", "depth": "d", "prompt": "p", "gen": "g"}
	var parts []string
	for _, axis := range c.Axes {
		prefix, ok := prefixes[axis]
		if !ok {
			prefix = axis + "="
		}
		if value, ok := row.Fields[axis]; ok {
			parts = append(parts, prefix+value)
		}
	}
	return strings.Join(parts, "/")
}

// A section is a titled list under the table.
type section struct {
	title string
	lines []string
}

// add skips the repeat that a cell's second speed brings.
func (s *section) add(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(s.lines[max(0, len(s.lines)-8):], line) {
		s.lines = append(s.lines, line)
	}
}

func comparisonSections(c *compare.Comparison) []*section {
	slower := &section{title: "Slower by more than " + limit(c) + ":"}
	verdicts, unpaired := &section{title: "Changed verdicts:"}, &section{title: "Not in every column:"}
	labels := columnLabels(c)
	for _, row := range c.Rows {
		name, base := rowName(c, row), row.Entries[0]
		var present []string
		for i, e := range row.Entries {
			if e == nil {
				continue
			}
			present = append(present, labels[i])
			if e.Change != nil && e.Change.Slower {
				slower.add("%s: %s is %s in %s (%s)", name, metricName(row.Metric), percent(e.Change.Ratio), labels[i], interval(e.Change))
			}
			if base != nil && e.Verdict != base.Verdict && (!untroubled(e.Verdict) || !untroubled(base.Verdict)) {
				verdicts.add("%s: %s in %s, %s in %s", name, base.Verdict, labels[0], e.Verdict, labels[i])
			}
		}
		if len(present) < len(labels) {
			unpaired.add("%s: only in %s", name, strings.Join(present, ", "))
		}
	}
	return slices.DeleteFunc([]*section{slower, verdicts, unpaired, oddSection(c)}, func(s *section) bool { return s.lines == nil })
}

func oddSection(c *compare.Comparison) *section {
	s := &section{title: "Odd one out:"}
	for _, odd := range c.Odd {
		var ways []string
		for _, way := range []struct {
			n    int
			text string
		}{{odd.Verdicts, "has another verdict than most hosts in %s"}, {odd.Slower, "is slower than most hosts in %s"}, {odd.Faster, "is faster than most hosts in %s"}} {
			if way.n > 0 {
				ways = append(ways, fmt.Sprintf(way.text, counted(way.n, "cell")))
			}
		}
		alone := ""
		if len(odd.Facts) > 0 {
			alone = " It alone differs in: " + strings.Join(odd.Facts, ", ") + "."
		}
		s.add("%s %s.%s", odd.Host, strings.Join(ways, " and "), alone)
	}
	return s
}

func untroubled(v results.Verdict) bool { return v == results.Pass || v == results.Unchecked }

func limit(c *compare.Comparison) string { return fmt.Sprintf("%.4g%%", 100*c.Slower) }

func conclusion(c *compare.Comparison) string {
	labels := columnLabels(c)
	var regressed []string
	for i, label := range labels {
		if slices.ContainsFunc(c.Rows, func(r compare.Row) bool { return r.Entries[i].Regressed() }) {
			regressed = append(regressed, label)
		}
	}
	if regressed != nil {
		return fmt.Sprintf("Regression: %s against %s.", strings.Join(regressed, ", "), labels[0])
	}
	if !c.Paired() {
		return fmt.Sprintf("Inconclusive: a column shares no judged cell with %s. Use --by to set different models or settings side by side.", labels[0])
	} else if c.Unfinished {
		return "Inconclusive: no regression so far, but a run ended before all its cells were judged."
	}
	return fmt.Sprintf("No regression: no verdict turned bad, and no loss of more than %s was shown.", limit(c))
}

// differenceGrid lays out what differs between stacks, with hashes cut short.
func differenceGrid(labels []string, diffs []results.Difference) *grid {
	g := &grid{columns: []column{{title: "what differs"}}}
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
