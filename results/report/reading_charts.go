package report

import (
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/results/compare"
)

// A chartGroup is one model's charts. Only the first few are Open, so that a page of hundreds stays quick.
type chartGroup struct {
	Model  string
	Open   bool
	Charts []lineChart
}

const openGroups = 2

// depthCharts plots each speed of each model against depth, with a line for each column.
func (r *sheet) depthCharts() []chartGroup {
	var groups []chartGroup
	for _, rows := range groupBy(r.rows, modelOf) {
		group := chartGroup{Model: modelOf(rows[0]), Open: len(groups) < openGroups}
		for _, alike := range groupBy(rows, func(row compare.Row) string { return metricOf(row) + " " + r.settingsOf(row) }) {
			for _, line := range byLength(alike) {
				group.Charts = append(group.Charts, r.depthChart(line)...)
			}
		}
		if group.Charts != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

// metricOf also knows what a row was to measure in which every column failed.
func metricOf(row compare.Row) string {
	switch {
	case row.Metric == "" && row.Fields["gen"] == "0":
		return "pp"
	case row.Metric == "" && row.Fields["prompt"] == "0":
		return "tg"
	}
	return row.Metric
}

// depthOf counts the prompt that generation follows.
func depthOf(row compare.Row) int {
	if metricOf(row) == "tg" {
		return startDepth(row) + field(row, "prompt")
	}
	return startDepth(row)
}

// byLength keeps tests of different lengths on one line, as pp512 and pp2048 @ d32768, unless two have the same depth.
func byLength(rows []compare.Row) [][]compare.Row {
	if len(groupBy(rows, func(row compare.Row) string { return strconv.Itoa(depthOf(row)) })) == len(rows) {
		return [][]compare.Row{rows}
	}
	return groupBy(rows, lengthOf)
}

func lengthOf(row compare.Row) string {
	if metricOf(row) == "tg" {
		return "tg" + row.Fields["gen"]
	}
	return "pp" + row.Fields["prompt"]
}

func (r *sheet) depthChart(rows []compare.Row) (charts []lineChart) {
	m := slices.IndexFunc(metrics, func(m metric) bool { return m.name == metricName(metricOf(rows[0])) })
	if m < 0 || !slices.ContainsFunc(rows, func(row compare.Row) bool { return depthOf(row) != depthOf(rows[0]) }) {
		return nil
	}
	lines := make([]series, len(r.labels))
	var lengths []string
	for _, row := range rows {
		lengths = appendNew(lengths, lengthOf(row))
		for i, e := range row.Entries {
			if lines[i].Name = r.labels[i]; e.Failed() || e != nil && e.Speed != nil {
				lines[i].Points = append(lines[i].Points, speedPoint(e.Cell(), e.Speed, depthOf(row)))
			}
		}
	}
	for chunk := range slices.Chunk(lines, seriesColours) {
		charts = append(charts, lineChart{
			Title: joined(metrics[m].title, firstFew(lengths), r.settingsOf(rows[0])), XLabel: "depth (tokens)", YLabel: "tokens per second", Dense: len(rows) > densePoints, Series: chunk,
		})
	}
	return charts
}
