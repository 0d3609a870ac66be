package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// seriesColours is how many series the style sheet can tell apart.
const seriesColours = 8

// densePoints is the most that a line marks with full-size dots.
const densePoints = 40

// The plot's edges within the 400 by 240 drawing of pages/chart.html.
const plotLeft, plotRight, plotTop, plotBottom = 52.0, 388.0, 12.0, 196.0

// A lineChart plots values from zero upward.
type lineChart struct {
	Title, XLabel, YLabel string
	// LogX needs every X above zero.
	LogX bool
	// Dense leaves out the bars and shrinks the dots, for more points than they leave room for.
	Dense  bool
	Series []series
	Events []chartEvent
}

// A chartEvent is something that happened just before X. One with no label is a notch, and not a line.
type chartEvent struct {
	X          float64
	Label, Tip string
}

type series struct {
	Name   string
	Points []chartPoint
}

type chartPoint struct {
	X float64
	// Label names X on the axis.
	Label string
	// Aside, if set, goes before the value in its tip.
	Aside        string
	Y, Low, High float64
	// Failure, if set, says why there is no value. It breaks the line and leaves a cross on the axis.
	Failure string
	// Flag, if set, leaves such a cross under a value too.
	Flag string
}

// A drawing is a chart in the coordinates of the SVG.
type drawing struct {
	lineChart
	XTicks, YTicks []tick
	Lines          []drawnSeries
	Moments        []chartEvent
}

type tick struct {
	At    float64
	Label string
}

type drawnSeries struct {
	Name   string
	Colour int
	Path   string
	Marks  []mark
}

type mark struct {
	X, Y, Low, High float64
	Failed          bool
	Tip             string
}

func (c lineChart) layout() drawing {
	var all []chartPoint
	top := 0.0
	for _, s := range c.Series {
		for _, p := range s.Points {
			all, top = append(all, p), max(top, p.Y, p.High)
		}
	}
	d := drawing{lineChart: c}
	if len(all) == 0 {
		return d
	}
	slices.SortStableFunc(all, byX)
	x := c.xScale(all[0].X, all[len(all)-1].X)
	step := roundStep(cmp.Or(top, 1) / 5)
	steps := max(1, math.Ceil(top/step))
	y := func(v float64) float64 { return tenths(plotBottom - (plotBottom-plotTop)*max(v, 0)/(steps*step)) }
	for i := 0.0; i <= steps; i++ {
		d.YTicks = append(d.YTicks, tick{y(i * step), strconv.FormatFloat(i*step, 'g', 6, 64)})
	}
	free := math.Inf(-1)
	for _, p := range all {
		// A label is left out if it would touch the one before it.
		if half := 3.5*float64(len(p.Label)) + 3; x(p.X)-half >= free {
			d.XTicks, free = append(d.XTicks, tick{x(p.X), p.Label}), x(p.X)+half
		}
	}
	for i, s := range c.Series {
		// An empty series keeps the others to the colours that they have in the page's other charts.
		if len(s.Points) > 0 {
			d.Lines = append(d.Lines, s.draw(i, 5*(float64(i)-float64(len(c.Series)-1)/2), x, y))
		}
	}
	for _, e := range c.Events {
		if e.X > all[0].X && e.X <= all[len(all)-1].X {
			d.Moments = append(d.Moments, chartEvent{x(e.X - 0.5), e.Label, e.Tip})
		}
	}
	return d
}

func byX(a, b chartPoint) int { return cmp.Compare(a.X, b.X) }

func tenths(v float64) float64 { return math.Round(10*v) / 10 }

func (c lineChart) xScale(low, high float64) func(float64) float64 {
	const inset = 18
	scale := func(v float64) float64 { return v }
	if c.LogX {
		scale = math.Log
	}
	return func(v float64) float64 {
		share := 0.5
		if high > low {
			share = (scale(v) - scale(low)) / (scale(high) - scale(low))
		}
		return tenths(plotLeft + inset + share*(plotRight-plotLeft-2*inset))
	}
}

// roundStep returns the first of 1, 2, 5, 10, ... at any scale that is at least v.
func roundStep(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(v)))
	for _, m := range []float64{1, 2, 5} {
		if m*unit >= v {
			return m * unit
		}
	}
	return 10 * unit
}

// draw moves the series' crosses aside, so that they hide no other's.
func (s series) draw(index int, aside float64, x, y func(float64) float64) drawnSeries {
	d := drawnSeries{Name: s.Name, Colour: index % seriesColours}
	pen := "M"
	for _, p := range slices.SortedStableFunc(slices.Values(s.Points), byX) {
		tip := fmt.Sprintf("%s at %s: ", s.Name, p.Label)
		if p.Failure != "" {
			d.Marks = append(d.Marks, mark{X: tenths(x(p.X) + aside), Y: plotBottom, Failed: true, Tip: tip + p.Failure})
			pen = "M"
			continue
		}
		if p.Flag != "" {
			d.Marks = append(d.Marks, mark{X: tenths(x(p.X) + aside), Y: plotBottom, Failed: true, Tip: tip + p.Flag})
		}
		if p.Aside != "" {
			tip += p.Aside + ", "
		}
		if tip += figure(p.Y); p.Low != p.High {
			tip += fmt.Sprintf(" (%s to %s)", figure(p.Low), figure(p.High))
		}
		d.Marks = append(d.Marks, mark{X: x(p.X), Y: y(p.Y), Low: y(p.Low), High: y(p.High), Tip: tip})
		d.Path += fmt.Sprintf("%s%g %g", pen, x(p.X), y(p.Y))
		pen = "L"
	}
	return d
}
