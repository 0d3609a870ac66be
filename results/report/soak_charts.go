package report

import (
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// A soakPlot is a figure of each span, plotted against time. Where it is not known, it is nil.
type soakPlot struct {
	title, unit string
	of          func(s results.Span, faultsSoFar int) *float64
}

func measured(v float64) *float64 {
	if v == 0 {
		return nil
	}
	return &v
}

var soakPlots = []soakPlot{
	{"Prompt speed", "tokens per second", func(s results.Span, _ int) *float64 { return measured(s.PP) }},
	{"Generation speed", "tokens per second", func(s results.Span, _ int) *float64 { return measured(s.TG) }},
	{"Temperature", "°C", func(s results.Span, _ int) *float64 { return s.TempC }},
	{"Power", "watts", func(s results.Span, _ int) *float64 { return s.PowerW }},
	{"Errors", "wrong answers so far", func(_ results.Span, faults int) *float64 { return new(float64(faults)) }},
	{"Host memory of the engines", "MiB", func(s results.Span, _ int) *float64 { return measured(float64(s.HostBytes >> 20)) }},
	{"Device memory", "MiB", func(s results.Span, _ int) *float64 { return measured(float64(s.DeviceBytes >> 20)) }},
}

// soakCharts has a line for each cell in each plot that has a figure.
func soakCharts(run *results.Run) (charts []lineChart) {
	for _, plot := range soakPlots {
		var lines []series
		for _, c := range cellsOf(run) {
			if line := plot.line(c); line.Points != nil {
				lines = append(lines, line)
			}
		}
		for chunk := range slices.Chunk(lines, seriesColours) {
			charts = append(charts, lineChart{Title: plot.title, XLabel: "time", YLabel: plot.unit, Dense: true, Series: chunk})
		}
	}
	return charts
}

func (p soakPlot) line(c *results.Cell) series {
	line, faults := series{Name: c.Build + ", " + c.Model}, 0
	if c.Soak == nil {
		return line
	}
	for _, s := range c.Soak.Spans {
		faults += s.Faults
		if y := p.of(s, faults); y != nil {
			point := chartPoint{X: s.End(), Label: clock(s.End()), Y: *y, Low: *y, High: *y}
			if s.Faults > 0 {
				point.Flag = counted(s.Faults, "fault")
			}
			line.Points = append(line.Points, point)
		}
	}
	return line
}

// soakFaults lists each fault with its moment, or is nil.
func soakFaults(run *results.Run) *grid {
	g := &grid{}
	for _, title := range []string{"build", "kind", "time", "request", "after", "token", "nats", "°C", "W", "core MHz", "memory MHz"} {
		g.columns = append(g.columns, column{title: title, numeric: len(g.columns) > 3})
	}
	for _, c := range cellsOf(run) {
		if c.Soak == nil {
			continue
		}
		for _, f := range c.Soak.Faults {
			g.rows = append(g.rows, []string{c.Build, f.Kind, f.Time.UTC().Format(time.DateTime), f.Model + " " + f.Request, clock(f.Seconds),
				countIf(f.Token > 0, f.Token), reading("%.2g", measured(f.Distance)),
				reading("%.0f", f.TempC), reading("%.0f", f.PowerW), reading("%.0f", f.CoreMHz), reading("%.0f", f.MemoryMHz)})
		}
	}
	if g.dropEmptyColumns(); g.rows == nil {
		return nil
	}
	return g
}
