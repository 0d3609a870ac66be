package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/internal/bandwidth"
)

// A column gives one field of each cell as text.
type column struct {
	title   string
	numeric bool
	value   func(*results.Cell) string
}

// A grid is a run laid out for people: the same for a terminal and for Markdown.
type grid struct {
	columns   []column
	rows      [][]string
	footnotes []string
	// strong marks cells, by row and column, that are set off: bold in Markdown, and with a star in a terminal.
	strong map[[2]int]bool

	// keys is how many of the first columns name a row. A narrow terminal may lift them into headings.
	keys int
	// span, unless it is 0, lets a narrow terminal split the other columns into sets of so many, counted from the right.
	// The last key then stays a column, to say what each row holds.
	span  int
	roles map[int]role
}

// A role tells the rows that have no keys of their own from the others, whose role is 0.
type role int

const (
	// A detail says more of the row above it.
	detail role = iota + 1
	total
)

func newGrid(run *results.Run) *grid {
	g := &grid{}
	all := keyColumns(run)
	keys := len(all)
	all = append(all,
		column{"pp t/s", true, func(c *results.Cell) string { return speed(c, c.PP) }},
		column{"tg t/s", true, func(c *results.Cell) string { return speed(c, c.TG) }},
		column{"of bandwidth", true, func(c *results.Cell) string { return share(bandwidth.Share(run, c)) }},
		column{"pp+tg t/s", true, func(c *results.Cell) string { return speed(c, c.PG) }},
		column{"ttft ms", true, firstToken},
		column{"drift", true, drift},
		column{"slice", true, sliceDrift},
		column{"verdict", false, g.verdict},
	)
	for i, col := range all {
		if slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return col.value(&c) != "" }) {
			if g.columns = append(g.columns, col); i < keys {
				g.keys++
			}
		}
	}
	if len(run.Cells) == 0 {
		g.columns = all[len(all)-1:] // An empty shard still gets a well-formed table.
	}
	for i := range run.Cells {
		row := make([]string, len(g.columns))
		for j, col := range g.columns {
			row[j] = col.value(&run.Cells[i])
		}
		g.rows = append(g.rows, row)
	}
	return g
}

// unsetSettings are those whose usual value no cell spells out.
var unsetSettings = map[string]string{"users": "1"}

// keyColumns returns the fields that tell cells apart. Unused ones give only empty text.
func keyColumns(run *results.Run) []column {
	columns := []column{
		{"build", false, func(c *results.Cell) string { return c.Build }},
		{"model", false, func(c *results.Cell) string { return c.Model }},
		{"quant", false, func(c *results.Cell) string { return c.Quant }},
		{"ngl", true, func(c *results.Cell) string { return countIf(!c.Testless(), c.NGL) }},
	}
	for _, name := range settingNames(run) {
		columns = append(columns, column{name, false, func(c *results.Cell) string { return cmp.Or(c.Settings[name], unsetSettings[name]) }})
	}
	deep := slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return c.Depth > 0 })
	return append(columns,
		column{"case", false, func(c *results.Cell) string { return c.Case }},
		column{"depth", true, func(c *results.Cell) string { return countIf(deep && !c.Testless(), c.Depth) }},
		column{"prompt", true, func(c *results.Cell) string { return countIf(c.Case == "" && !c.Testless(), c.Prompt) }},
		column{"gen", true, func(c *results.Cell) string { return countIf(!c.Testless(), c.Gen) }},
	)
}

// settingNames returns the engine settings that the plan gave, other than ngl.
func settingNames(run *results.Run) []string {
	names := map[string]string{}
	for i := range run.Cells {
		maps.Copy(names, run.Cells[i].Settings)
	}
	delete(names, "ngl")
	return slices.Sorted(maps.Keys(names))
}

func countIf(shown bool, n int) string {
	if !shown {
		return ""
	}
	return strconv.Itoa(n)
}

// speed brackets the speed of a failed cell, so that nobody quotes it.
func speed(c *results.Cell, s *results.Samples) string {
	if s == nil {
		return ""
	}
	if !c.SpeedCounts() {
		return "(" + measurement(s) + ")"
	}
	return measurement(s)
}

func measurement(s *results.Samples) string {
	if s.Spread == nil || s.Median <= 0 {
		return figure(s.Median)
	}
	return fmt.Sprintf("%s ±%.0f%%", figure(s.Median), 100**s.Spread/s.Median)
}

// figure rounds to about four digits.
func figure(v float64) string {
	switch {
	case v >= 1000:
		return fmt.Sprintf("%.0f", v)
	case v >= 100:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

const bandwidthLegend = "Of bandwidth is generation speed times the weights read for a token, as a share of the memory's peak bandwidth."

// share leaves out one that is unknown, or that rounds to nothing as a tiny model's does.
func share(v float64) string {
	if v < 0.005 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*v)
}

func firstToken(c *results.Cell) string {
	if c.TTFT == nil {
		return ""
	}
	return fmt.Sprintf("%.0f", c.TTFT.Median)
}

func drift(c *results.Cell) string { return driftFigures(c.Numeric) }

func sliceDrift(c *results.Cell) string { return driftFigures(sliceNumeric(c)) }

func sliceNumeric(c *results.Cell) *results.Numeric {
	if c.Sweep == nil || c.Sweep.Layers == 0 {
		return nil
	}
	return c.Sweep.Numeric
}

func driftFigures(n *results.Numeric) string {
	switch {
	case n == nil:
		return ""
	case n.Noise == nil:
		return fmt.Sprintf("%.3f/%g", n.Figure(), n.Limit)
	}
	return fmt.Sprintf("%.3f/%g ~%.3f", n.Figure(), n.Limit, *n.Noise)
}

// runLegend explains those of the table's marks that the run has.
func (g *grid) runLegend(run *results.Run) string {
	var parts []string
	if slices.ContainsFunc(g.columns, func(c column) bool { return c.title == "of bandwidth" }) {
		parts = append(parts, bandwidthLegend)
	}
	if slices.ContainsFunc(g.columns, func(c column) bool { return c.title == "drift" }) {
		parts = append(parts, "Drift is the distance from the reference's probabilities, with its limit after the slash.")
	}
	if slices.ContainsFunc(g.columns, func(c column) bool { return c.title == "slice" }) {
		parts = append(parts, "Slice is the drift of the model's first layers.")
	}
	if slices.ContainsFunc(g.rows, func(row []string) bool {
		return slices.ContainsFunc(row, func(cell string) bool { return strings.Contains(cell, " ~") })
	}) {
		parts = append(parts, "After ~ stands the model's own noise.")
	}
	if slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return !c.SpeedCounts() && (c.PP != nil || c.TG != nil) }) {
		parts = append(parts, "A failed cell's speeds are in brackets.")
	}
	return strings.Join(parts, " ")
}

// verdict returns the cell's verdict with the numbers of its footnotes.
func (g *grid) verdict(c *results.Cell) string {
	label, _ := verdictLabel(c.Verdict, c.Findings)
	return label + g.marks(c.Notes)
}

// verdictLabel marks a verdict as waived, after any lesser one that still stands, and returns its tone.
func verdictLabel(v results.Verdict, findings []results.Finding) (label, class string) {
	standing := results.Standing(findings)
	switch {
	case len(findings) == 0 || standing == v:
		return string(v), tone(v)
	case standing == results.Pass:
		return string(v) + " (waived)", "neutral"
	}
	return fmt.Sprintf("%s, %s (waived)", standing, v), tone(standing)
}

// marks makes footnotes of the notes, and returns their numbers.
func (g *grid) marks(notes []string) string {
	var marks []string
	for _, note := range notes {
		i := slices.Index(g.footnotes, note)
		if i < 0 {
			i, g.footnotes = len(g.footnotes), append(g.footnotes, note)
		}
		marks = append(marks, strconv.Itoa(i+1))
	}
	if len(marks) == 0 {
		return ""
	}
	return " [" + strings.Join(marks, ",") + "]"
}

func (g *grid) dropEmptyColumns() {
	for i := len(g.columns) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(g.rows, func(row []string) bool { return row[i] != "" }) {
			g.removeAt(i)
		}
	}
}

// remove takes out the column with the given title, and reports whether there was one.
func (g *grid) remove(title string) bool {
	i := slices.IndexFunc(g.columns, func(c column) bool { return c.title == title })
	if i >= 0 {
		g.removeAt(i)
	}
	return i >= 0
}

func (g *grid) removeAt(i int) {
	if g.columns = slices.Delete(g.columns, i, i+1); i < g.keys {
		g.keys--
	}
	for j, row := range g.rows {
		g.rows[j] = slices.Delete(row, i, i+1)
	}
}
