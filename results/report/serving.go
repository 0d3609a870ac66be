package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// A sideTable gives figures that only some cells have.
type sideTable struct {
	Title, Legend string
	Grid          *grid
}

func sideTables(run *results.Run) (tables []sideTable) {
	add := func(title, legend string, has func(*results.Cell) bool, figures ...column) {
		cells := slices.DeleteFunc(cellsOf(run), func(c *results.Cell) bool { return !has(c) || !c.SpeedCounts() })
		if len(cells) == 0 {
			return
		}
		keys := varying(keyColumns(run), cells)
		g := &grid{columns: slices.Concat(keys, figures), keys: len(keys)}
		for _, c := range cells {
			var row []string
			for _, col := range g.columns {
				row = append(row, col.value(c))
			}
			g.rows = append(g.rows, row)
		}
		g.dropEmptyColumns()
		tables = append(tables, sideTable{title, legend, g})
	}
	add("Users", "The total is all generated tokens over the whole time, prompts included. Times are the median and the 95th percentile.",
		func(c *results.Cell) bool { return c.Serving != nil && !overFamily(run) },
		column{"total t/s", true, func(c *results.Cell) string { return speed(c, c.Serving.Throughput) }},
		column{"each t/s", true, func(c *results.Cell) string { return speed(c, c.Serving.UserTG) }},
		column{"first token ms", true, func(c *results.Cell) string { return latency(c.Serving.TTFT) }},
		column{"between tokens ms", true, func(c *results.Cell) string { return latency(c.Serving.ITL) }})
	add("Speculation", "These are for free text. The speed-up is over the same cell with speculation off.",
		func(c *results.Cell) bool { return c.Speculation != nil && c.Speculation.TG != nil },
		column{"free t/s", true, func(c *results.Cell) string { return speed(c, c.Speculation.TG) }},
		column{"speed-up", true, func(c *results.Cell) string { return speedUp(run, c) }},
		column{"drafts accepted", true, accepted})
	return tables
}

func latency(l *results.Latency) string {
	if l == nil {
		return ""
	}
	return figure(l.Median) + " / " + figure(l.P95)
}

func accepted(c *results.Cell) string {
	s := c.Speculation
	if s.Drafted == 0 && c.Settings["speculation"] == "off" {
		return ""
	} else if s.Drafted == 0 {
		return "none drafted"
	}
	return fmt.Sprintf("%.0f%% of %d", 100*float64(s.Accepted)/float64(s.Drafted), s.Drafted)
}

// but describes a cell in all but one setting.
func but(setting string, c *results.Cell) string {
	settings := maps.Clone(c.Settings)
	delete(settings, setting)
	return fmt.Sprint(c.Build, " ", c.Model, " ", c.Quant, " ", settings, c.Depth, c.Prompt, c.Gen)
}

func speedUp(run *results.Run, c *results.Cell) string {
	for _, off := range cellsOf(run) {
		if off != c && off.Settings["speculation"] == "off" && off.SpeedCounts() && off.Speculation != nil && off.Speculation.TG != nil && but("speculation", off) == but("speculation", c) {
			return fmt.Sprintf("%.2f×", c.Speculation.TG.Median/off.Speculation.TG.Median)
		}
	}
	return ""
}

// servingCharts plot throughput against each latency, with a line for the cells that differ only in their users.
func servingCharts(run *results.Run) (charts []lineChart) {
	cells := slices.DeleteFunc(cellsOf(run), func(c *results.Cell) bool { return c.Serving == nil || !c.SpeedCounts() })
	others := varying(slices.DeleteFunc(keyColumns(run), func(col column) bool { return col.title == "users" }), cells)
	for _, axis := range []struct {
		label string
		of    func(*results.Serving) *results.Latency
	}{
		{"median time between tokens (ms)", func(s *results.Serving) *results.Latency { return s.ITL }},
		{"median time to the first token (ms)", func(s *results.Serving) *results.Latency { return s.TTFT }},
	} {
		var lines []series
		for _, group := range groupBy(cells, func(c *results.Cell) string { return but("users", c) }) {
			line := series{Name: cmp.Or(describe(others, group[0]), group[0].Build)}
			for _, c := range group {
				if l, total := axis.of(c.Serving), c.Serving.Throughput; l != nil {
					line.Points = append(line.Points, chartPoint{X: l.Median, Label: figure(l.Median), Aside: counted(c.Serving.Users, "user"),
						Y: total.Median, Low: slices.Min(samplesOf(total)), High: slices.Max(samplesOf(total))})
				}
			}
			if len(line.Points) > 1 {
				lines = append(lines, line)
			}
		}
		for chunk := range slices.Chunk(lines, seriesColours) {
			charts = append(charts, lineChart{Title: "Throughput against latency, as users are added", XLabel: axis.label, YLabel: "total tokens per second", Series: chunk})
		}
	}
	return charts
}
