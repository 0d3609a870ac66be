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
	for _, e := range slices.Backward(h.Events) {
		s, class := eventSection(e), tone(e.Verdict)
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

// historyCharts plots each speed of each model file, with a line for each build.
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

func nightlySeries(h *history.History, model, metric string) []series {
	var lines []series
	index := map[string]int{}
	for x, n := range h.Nights {
		for _, b := range n.Builds {
			speed := b.Models[model].PP
			if metric == "tg" {
				speed = b.Models[model].TG
			}
			if _, ok := index[b.Line]; !ok && speed != nil {
				index[b.Line], lines = len(lines), append(lines, series{})
			}
			i, ok := index[b.Line]
			if !ok {
				continue
			}
			lines[i].Name = b.Name
			p := chartPoint{X: float64(x), Label: n.Started.UTC().Format("2 Jan")}
			if b.Verdict != results.Qualified {
				p.Flag = string(b.Verdict)
			}
			if speed != nil {
				p.Y, p.Low, p.High = *speed, *speed, *speed
			} else if p.Failure = p.Flag; p.Failure == "" {
				continue
			}
			lines[i].Points = append(lines[i].Points, p)
		}
	}
	return lines
}
