package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/template"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/llamaqual/llamaqual/results/compare"
)

// The measures of pages/bars.svg. A panel has its names to the left of its bars, and its figures to the right.
const (
	panelWidth, barStep, panelHead = 440, 20, 46
	barStart, barRoom              = 150.0, 160.0
	figureHead, figureFoot         = 58, 26
	// Beyond fewRows a panel sums up a test over all models, and beyond mostPanels a picture is too long to paste.
	fewRows, mostPanels = 8, 16
)

// barColours are the style sheet's. They stand in attributes here, as some sites strip a picture's styles.
var barColours = [seriesColours]string{"#2a7fd4", "#e07b00", "#12a07a", "#c85fa6", "#8568d8", "#a5852a", "#2fb0c9", "#808891"}

// A barFigure is what pages/bars.svg shows.
type barFigure struct {
	Width, Height, FootY int
	Title, Headline      string
	Foot                 string
	Panels               []barPanel
}

type barPanel struct {
	X, Y         int
	Title, Aside string
	Bars         []bar
}

type bar struct {
	Y             int
	Name, Colour  string
	Length, End   float64
	Value, Failed string
}

func writeReadingSVG(w io.Writer, c *compare.Comparison) error {
	page, err := template.New("bars.svg").Funcs(template.FuncMap{"text": svgText}).ParseFS(pages, "pages/bars.svg")
	if err != nil {
		return err
	}
	return page.Execute(w, newSheet(c).figure())
}

// svgText cuts s to so many characters' width, as SVG does not wrap.
func svgText(width int, s string) (string, error) {
	var b strings.Builder
	err := xml.EscapeText(&b, []byte(text.Snip(Plain(s), width, "…")))
	return b.String(), err
}

func (r *sheet) figure() barFigure {
	groups := groupBy(r.rows, func(row compare.Row) string {
		if len(r.rows) <= fewRows {
			return joined(modelOf(row), testOf(row), r.settingsOf(row))
		}
		return joined(testOf(row), r.settingsOf(row))
	})
	f := barFigure{Width: 2*panelWidth + 16, Title: r.title(), Headline: r.headline(), Foot: "Tokens a second: longer is faster."}
	if r.shared != "" {
		f.Foot += " With " + r.shared + "."
	}
	if len(groups) > mostPanels {
		f.Foot += fmt.Sprintf(" This shows %d of %d tests, evenly spaced.", mostPanels, len(groups))
		var spaced [][]compare.Row
		// Tests come in pairs of prompt and generation, which stay together.
		for i := range mostPanels / 2 {
			at := i * (len(groups)/2 - 1) / (mostPanels/2 - 1) * 2
			spaced = append(spaced, groups[at:at+2]...)
		}
		groups = spaced
	}
	height := panelHead + barStep*len(r.labels) + 8
	for i, rows := range groups {
		panel := r.panel(rows)
		panel.X, panel.Y = 16+i%2*panelWidth, figureHead+i/2*height
		f.Panels = append(f.Panels, panel)
	}
	f.Height = figureHead + (len(groups)+1)/2*height + figureFoot
	f.FootY = f.Height - 10
	return f
}

// panel has a bar for each column: its speed in one row, or its geometric mean over several.
func (r *sheet) panel(rows []compare.Row) barPanel {
	standings := compare.Standings(rows)
	p := barPanel{Title: joined(testOf(rows[0]), r.settingsOf(rows[0])), Aside: modelOf(rows[0])}
	if len(rows) > 1 {
		most := slices.MaxFunc(standings, func(a, b compare.Standing) int { return a.Rows - b.Rows }).Rows
		p.Aside = fmt.Sprintf("geometric mean of %d of %d models", most, len(rows))
	}
	top := 0.0
	for _, s := range standings {
		top = max(top, s.Speed)
	}
	for i, s := range standings {
		b := bar{Y: panelHead + i*barStep, Colour: barColours[i%seriesColours], Name: r.labels[i], Value: "-"}
		if s.Rows > 0 {
			b.Length, b.Value = tenths(barRoom*s.Speed/top), figure(s.Speed)
		}
		if s.Failed > 0 && len(rows) == 1 {
			b.Value, b.Failed = "", failureWord(rows[0].Entries[i])
		} else if s.Failed > 0 {
			b.Failed = fmt.Sprint(s.Failed, " failed")
		}
		b.End = tenths(barStart + b.Length + 6)
		p.Bars = append(p.Bars, b)
	}
	return p
}
