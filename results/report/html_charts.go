package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A chartAxis is a field of the cells that speed is plotted against.
type chartAxis struct {
	// title is that of the field's key column.
	title, label string
	log          bool
	of           func(*results.Cell) int
}

var chartAxes = []chartAxis{
	{"prompt", "prompt length (tokens)", true, func(c *results.Cell) int { return c.Prompt }},
	{"depth", "depth (tokens)", false, func(c *results.Cell) int { return c.Depth }},
	{"ngl", "layers on the GPU (ngl)", false, func(c *results.Cell) int { return c.NGL }},
}

// speedCharts plots each speed of each model file against every axis on which it varies.
func speedCharts(run *results.Run) []lineChart {
	var charts []lineChart
	columns := keyColumns(run)
	for _, axis := range chartAxes {
		for _, cells := range groupBy(cellsOf(run), func(c *results.Cell) string { return c.Model + "/" + c.Quant }) {
			for _, m := range metrics {
				for chunk := range slices.Chunk(axis.series(cells, m, columns), seriesColours) {
					charts = append(charts, lineChart{
						Title:  cells[0].Model + " " + cells[0].Quant + ": " + m.title,
						XLabel: axis.label, YLabel: "tokens per second", LogX: axis.log, Series: chunk,
					})
				}
			}
		}
	}
	return charts
}

// series returns a line for each set of cells that differ on this axis alone, or nothing if none do.
func (a chartAxis) series(cells []*results.Cell, m metric, columns []column) []series {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *results.Cell) bool {
		return c.Case != "" || c.Testless() || a.of(c) < 0 || a.log && a.of(c) == 0 || m.of(c) == nil && (c.SpeedCounts() || !m.appliesTo(c))
	})
	others := varying(slices.DeleteFunc(slices.Clone(columns), func(col column) bool { return col.title == a.title }), cells)
	var lines []series
	varies, timed := false, false
	for _, group := range groupBy(cells, func(c *results.Cell) string { return describe(others, c) }) {
		s := series{Name: cmp.Or(describe(others, group[0]), group[0].Build)}
		for _, c := range group {
			s.Points = append(s.Points, speedPoint(c, m.of(c), a.of(c)))
			varies, timed = varies || a.of(c) != a.of(group[0]), timed || c.SpeedCounts()
		}
		lines = append(lines, s)
	}
	if !varies || !timed {
		return nil
	}
	return lines
}

func speedPoint(c *results.Cell, s *results.Samples, x int) chartPoint {
	p := chartPoint{X: float64(x), Label: strconv.Itoa(x)}
	switch {
	case !c.SpeedCounts():
		p.Failure = string(c.Verdict)
	case len(s.Samples) == 0 && s.Spread != nil:
		p.Y, p.Low, p.High = s.Median, s.Median-*s.Spread, s.Median+*s.Spread
	default:
		p.Y, p.Low, p.High = s.Median, slices.Min(samplesOf(s)), slices.Max(samplesOf(s))
	}
	return p
}

func cellsOf(run *results.Run) []*results.Cell {
	cells := make([]*results.Cell, len(run.Cells))
	for i := range cells {
		cells[i] = &run.Cells[i]
	}
	return cells
}

// groupBy keeps the order in which the groups first appear.
func groupBy[T any](items []T, key func(T) string) [][]T {
	index := map[string]int{}
	var groups [][]T
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// varying returns the columns in which the cells differ.
func varying(columns []column, cells []*results.Cell) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(col column) bool {
		return !slices.ContainsFunc(cells, func(c *results.Cell) bool { return col.value(c) != col.value(cells[0]) })
	})
}

// describe names a cell by the given columns: "nightly, ngl 35".
func describe(columns []column, c *results.Cell) string {
	var parts []string
	for _, col := range columns {
		switch value := col.value(c); {
		case value == "":
		case col.title == "build", col.title == "quant":
			parts = append(parts, value)
		default:
			parts = append(parts, col.title+" "+value)
		}
	}
	return strings.Join(parts, ", ")
}
