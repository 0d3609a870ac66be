package report

import (
	"fmt"
	"slices"
	"testing"
)

func TestChartLayout(t *testing.T) {
	d := lineChart{LogX: true, Series: []series{{Points: []chartPoint{
		{X: 64, Label: "64", Y: 50, Low: 25, High: 90}, {X: 1, Label: "1", Y: 100, High: 100},
		{X: 4, Label: "4", Y: 0}, {X: 16, Label: "16", Failure: "crash"},
	}}}}.layout()
	if got, want := fmt.Sprint(d.XTicks, d.YTicks[5], d.Lines[0].Path), "[{70 1} {170 4} {270 16} {370 64}] {12 100}M70 12L170 196M370 104"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if marks := d.Lines[0].Marks; !marks[2].Failed || marks[3].Low != 150 || marks[3].High != 30.4 {
		t.Errorf("marks %+v", marks)
	}
}

func TestChartsAreOfAxesThatVary(t *testing.T) {
	var got []string
	for _, c := range speedCharts(failingRun()) {
		got = append(got, fmt.Sprint(c.Title, "/", c.XLabel, "/", len(c.Series), "/", c.Series[0].Name))
		for _, s := range c.Series {
			if slices.ContainsFunc(s.Points, func(p chartPoint) bool { return p.High > 70000 }) {
				t.Errorf("%s plots the corrupt cell's speed", c.Title)
			}
		}
	}
	want := []string{
		"wren Q4_K_M: prompt speed/prompt length (tokens)/4/release, ngl 10",
		"wren Q4_K_M: generation speed/prompt length (tokens)/4/release, ngl 10",
		"wren Q4_K_M: prompt speed/layers on the GPU (ngl)/6/release, prompt 512",
		"wren Q4_K_M: generation speed/layers on the GPU (ngl)/6/release, prompt 512",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
