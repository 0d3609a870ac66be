package report

import (
	"io"
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

// A historyPage is what pages/history.html shows.
type historyPage struct {
	Headline, Tone, Legend string
	Strip                  []pageNight
	Charts                 []lineChart
	Events                 []pageEvent
	Unreadable             []string
	Changes                []pageChange
	Nights                 *grid
}

type pageNight struct{ Tip, Tone, Mark string }

type pageEvent struct {
	Title, Tone string
	Lines       []string
}

// outcomeMarks tell the outcomes apart without colour.
var outcomeMarks = map[results.Outcome]string{results.Qualified: "✓", results.Inconclusive: "?", results.Rejected: "✗"}

func writeHistoryHTML(w io.Writer, h *history.History) error {
	changes, marks := stackChanges(h)
	page := historyPage{Headline: historyClosing(h), Legend: historyLegend, Charts: historyCharts(h, marks), Changes: changes, Unreadable: h.Unreadable, Nights: nightsGrid(h)}
	for _, n := range h.Nights {
		page.Tone = outcomeTones[n.Verdict]
		page.Strip = append(page.Strip, pageNight{n.Run + ": " + string(n.Verdict), page.Tone, outcomeMarks[n.Verdict]})
	}
	var above *history.Event
	for _, e := range newestNightFirst(h.Events) {
		s, class := eventSection(e, above), tone(e.Verdict)
		above = e
		switch {
		case e.Waived != "":
			class = "neutral"
		case e.Ratio > 1:
			class = "good"
		case e.Verdict == "":
			class = "doubt"
		}
		page.Events = append(page.Events, pageEvent{s.title, class, s.lines})
	}
	slices.Reverse(page.Nights.rows)
	return writePage(w, "history.html", page)
}

// newestNightFirst keeps each night's events in their order, with its failures first.
func newestNightFirst(events []*history.Event) (sorted []*history.Event) {
	for len(events) > 0 {
		first := len(events) - 1
		for first > 0 && events[first-1].Run == events[first].Run {
			first--
		}
		sorted, events = append(sorted, events[first:]...), events[:first]
	}
	return sorted
}

// historyCharts plots each speed of each model file, with a line for each build and set of cells.
func historyCharts(h *history.History, marks []chartEvent) []lineChart {
	models := map[string]bool{}
	for _, n := range h.Nights {
		for _, b := range n.Builds {
			for model := range b.Models {
				models[model] = true
			}
		}
	}
	var charts []lineChart
	for _, model := range slices.Sorted(maps.Keys(models)) {
		for _, m := range metrics[:2] {
			for chunk := range slices.Chunk(nightlySeries(h, model, m.name), seriesColours) {
				charts = append(charts, lineChart{
					Title: model + ": " + m.title, XLabel: "night", YLabel: "tokens per second", Dense: len(h.Nights) > densePoints, Series: chunk, Events: marks,
				})
			}
		}
	}
	return charts
}

// nightlySeries joins only means over the same cells, so that another plan does not look like a change in speed.
func nightlySeries(h *history.History, model, metric string) []series {
	type like struct {
		line  string
		timed uint64
	}
	var lines []series
	index, latest, suffixes := map[like]int{}, map[string]int{}, map[int]string{}
	for x, n := range h.Nights {
		for _, b := range n.Builds {
			speeds := b.Models[model]
			speed := speeds.PP
			if metric == "tg" {
				speed = speeds.TG
			}
			i, begun := latest[b.Line]
			if key := (like{b.Line, speeds.Timed}); speed != nil {
				if _, known := index[key]; !known {
					if begun {
						suffixes[len(lines)] = ", cells of " + n.Run
					}
					index[key], lines = len(lines), append(lines, series{})
				}
				i, latest[b.Line] = index[key], index[key]
				lines[i].Name = b.Name + suffixes[i]
			} else if !begun || b.Verdict == results.Qualified {
				continue
			}
			lines[i].Points = append(lines[i].Points, nightlyPoint(x, n, b.Verdict, speed))
		}
	}
	return lines
}

func nightlyPoint(x int, n history.Night, verdict results.Outcome, speed *float64) chartPoint {
	p := chartPoint{X: float64(x), Label: n.Started.UTC().Format("2 Jan")}
	if verdict != results.Qualified {
		p.Flag = string(verdict)
	}
	if speed == nil {
		p.Failure = p.Flag
	} else {
		p.Y, p.Low, p.High = *speed, *speed, *speed
	}
	return p
}
