package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func TestTheSlowCardOfAKindStandsOut(t *testing.T) {
	run := cleanRun()
	run.Builds, run.Cells, run.Baseline = nil, nil, ""
	for i, c := range []struct {
		kind      string
		gib, pace float64
	}{{hostile, 7, 100}, {hostile, 8, 100}, {hostile, 7, 80}, {hostile, 1, 50}, {"Wren", 7, 40}} {
		name := fmt.Sprint("card", i)
		span := results.Span{Seconds: 5, Faults: 1, Readings: results.Readings{TempC: new(71.0), PowerW: new(250.0)}}
		run.Builds = append(run.Builds, results.Build{Name: name})
		run.Cells = append(run.Cells, results.Cell{ID: name + "/soak", Key: "soak", Build: name, TG: around(c.pace / c.gib),
			Soak: &results.Soak{Devices: []string{c.kind}, Copies: 2, Bytes: int64(c.gib * (2 << 30)), Requests: 9, Spread: new(float64(i / 2)), Spans: []results.Span{span}}})
	}
	run.Judge()
	table := written(t, run, "table")
	_, third, _ := strings.Cut(table, "card2 is")
	if third, _, _ = strings.Cut(third, "card3 is"); strings.Count(table, "Warning") != 2 || strings.Contains(table, "\x1b") {
		t.Error(table)
	}
	mustHave(t, third, "another device of its kind does", "tg (generation) is 20% slower than that of 2 other devices of its kind", "It reached 71 °C, with no limit in force.")
	page := written(t, run, "html")
	if mustHave(t, page, "<figcaption>Temperature", "<figcaption>Power", "<figcaption>Errors"); strings.Contains(page, "<script") {
		t.Error("a device's name became a script")
	}
}
