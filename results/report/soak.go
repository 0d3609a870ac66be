package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/results"
)

// laggard is how far behind its kind a card must be to stand out, if its speed was steady enough to tell.
const laggard = 0.1

func clock(seconds float64) string {
	text := time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
	if minutes, whole := strings.CutSuffix(text, "m0s"); whole {
		return minutes + "m"
	}
	return text
}

// SoakStatus says in one line how a soak stands.
func SoakStatus(c *results.Cell) string {
	s := c.Soak
	parts := []string{fmt.Sprintf("%s: %s of %s", c.Build, clock(s.Seconds), clock(s.Planned)), counted(len(s.Faults), "fault"), fmt.Sprintf("pass %d", s.Passes)}
	if n := len(s.Spans); n > 0 {
		parts = append(parts, reading("%.0f °C", s.Spans[n-1].TempC), reading("%.0f W", s.Spans[n-1].PowerW))
	}
	for _, metric := range []string{"pp", "tg"} {
		for _, span := range slices.Backward(s.Spans) {
			if span.Speed(metric) > 0 {
				parts = append(parts, fmt.Sprintf("%s %s t/s", metric, figure(span.Speed(metric))))
				break
			}
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// soakNotes says what a build's soaks covered, and what they warn of.
func soakNotes(run *results.Run, build string) (notes []string) {
	for _, c := range cellsOf(run) {
		if c.Build != build || c.Soak == nil || c.Soak.Requests == 0 {
			continue
		}
		notes = append(notes, soakCoverage(c), soakSensors(c))
		for _, leak := range c.Soak.Leaks {
			notes = append(notes, fmt.Sprintf("Warning: its %s memory leaks; see the footnote.", leak.Memory))
		}
		notes = append(notes, amongPeers(run, c)...)
	}
	return notes
}

func soakCoverage(c *results.Cell) string {
	s := c.Soak
	text := fmt.Sprintf("Soaked %s for %s: %s passes over %s of weights, and %s tokens in %s requests were checked", strings.Join(s.Devices, " with "),
		clock(s.Seconds), humanize.Comma(int64(s.Passes)), humanize.IBytes(uint64(s.Bytes)), humanize.Comma(int64(s.Tokens)), humanize.Comma(int64(s.Requests)))
	if s.Spread != nil && *s.Spread == 0 {
		text += ", bit for bit"
	}
	if s.Loaded > 0 {
		text += fmt.Sprintf(". An engine was busy for %.0f%% of the loaded time", min(100, 100*s.Busy/s.Loaded))
	}
	return text + "."
}

// soakSensors says what was read, so that silence is not taken for health.
func soakSensors(c *results.Cell) string {
	var hottest *float64
	for _, span := range c.Soak.Spans {
		if span.TempC != nil && (hottest == nil || *span.TempC > *hottest) {
			hottest = span.TempC
		}
	}
	var counters []string
	for _, h := range c.Health {
		for name := range h.Before {
			counters = append(counters, strings.ReplaceAll(name, "_", " "))
		}
	}
	sentences := []string{"Its temperature is unknown.", "No counter of errors could be read."}
	if hottest != nil {
		sentences[0] = fmt.Sprintf("It reached %.0f °C.", *hottest)
	}
	if slices.Sort(counters); counters != nil {
		sentences[1] = "These counters were read: " + strings.Join(slices.Compact(counters), ", ") + "."
	}
	if c.Usage != nil && c.Usage.TokensPerJoule != nil {
		sentences = slices.Insert(sentences, 1, fmt.Sprintf("It did %.3g tokens per joule.", *c.Usage.TokensPerJoule))
	}
	return strings.Join(sentences, " ")
}

// amongPeers holds a device's speeds to those of the others of its kind in the run that have the same build.
func amongPeers(run *results.Run, c *results.Cell) (notes []string) {
	engine := func(c *results.Cell) string {
		s := run.Builds[slices.IndexFunc(run.Builds, func(b results.Build) bool { return b.Name == c.Build })].Stack
		return fmt.Sprint(s.Version, s.Backends, s.Args)
	}
	for _, metric := range []string{"pp", "tg"} {
		var paces []float64
		for _, other := range cellsOf(run) {
			if other != c && c.SoakedLike(other) && other.SpeedCounts() && other.Pace(metric) > 0 && engine(other) == engine(c) {
				paces = append(paces, other.Pace(metric))
			}
		}
		usual, err := stats.Median(paces)
		if s := c.Speed(metric); err == nil && s != nil && s.Spread != nil && c.Pace(metric) < usual*(1-max(laggard, 1.5**s.Spread/s.Median)) {
			notes = append(notes, fmt.Sprintf("Warning: its %s is %.0f%% slower than that of %s of its kind.",
				results.SpeedName(metric), 100*(1-c.Pace(metric)/usual), counted(len(paces), "other device")))
		}
	}
	return notes
}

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
