package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/internal/bandwidth"
)

// A matrixTable is one model's cells: a column for each test, and a row for
// each way of running it, with the builds next to each other.
type matrixTable struct {
	Caption string
	Tests   []string
	Rows    []matrixRow
}

type matrixRow struct {
	Name string
	// Cells has nil for a test that the row lacks.
	Cells []*matrixCell
}

type matrixCell struct {
	Verdict string
	Tone    string
	Marks   string
	Speeds  []string
	// Anchor is that of the cell's findings, if it has any.
	Anchor string
}

// matrixTables gathers the cells' notes in footnotes.
func matrixTables(run *results.Run, anchors map[*results.Cell]string, footnotes *grid) []matrixTable {
	settings := slices.DeleteFunc(keyColumns(run), func(col column) bool {
		return slices.Contains([]string{"build", "model", "case", "depth", "prompt", "gen"}, col.title)
	})
	var tables []matrixTable
	for _, cells := range groupBy(cellsOf(run), func(c *results.Cell) string { return c.Model }) {
		differing := varying(settings, cells)
		shared := slices.DeleteFunc(slices.Clone(settings), func(col column) bool {
			return slices.ContainsFunc(differing, func(d column) bool { return d.title == col.title })
		})
		t := matrixTable{Caption: joined(cells[0].Model, describe(shared, cells[0]))}
		for _, group := range groupBy(cells, testName) {
			t.Tests = append(t.Tests, testName(group[0]))
		}
		// Rows go by the settings as written, since "all" and 35 can come to the same ngl.
		for _, alike := range groupBy(cells, func(c *results.Cell) string { return fmt.Sprint(c.Quant, c.Settings) }) {
			for _, group := range groupBy(alike, func(c *results.Cell) string { return c.Build }) {
				row := matrixRow{Name: joined(group[0].Build, describe(differing, group[0])), Cells: make([]*matrixCell, len(t.Tests))}
				for _, c := range group {
					label, class := verdictLabel(c.Verdict, c.Findings)
					row.Cells[slices.Index(t.Tests, testName(c))] = &matrixCell{label, class, footnotes.marks(c.Notes), cellFigures(run, c), anchors[c]}
				}
				t.Rows = append(t.Rows, row)
			}
		}
		tables = append(tables, t)
	}
	return tables
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}

func testName(c *results.Cell) string {
	part := func(name string, n int) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf("%s\u00a0%d", name, n)
	}
	return cmp.Or(c.Case, joined(part("depth", c.Depth), part("prompt", c.Prompt), part("gen", c.Gen)), "no test")
}

func cellFigures(run *results.Run, c *results.Cell) []string {
	figures := speedLines(c)
	if used := share(bandwidth.Share(run, c)); used != "" {
		figures = append(figures, used+" of bandwidth")
	}
	if c.Numeric != nil {
		figures = append(figures, "drift "+drift(c))
	}
	if sliceNumeric(c) != nil {
		figures = append(figures, "slice "+sliceDrift(c))
	}
	return figures
}

// tone returns the style sheet's class for a verdict.
func tone(v results.Verdict) string {
	switch {
	case v == results.Pass:
		return "good"
	case v.Rejects():
		return "bad"
	case v == results.Skipped, v == results.Unchecked:
		return "neutral"
	}
	return "doubt"
}
