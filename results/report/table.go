package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

func writeTable(w io.Writer, run *results.Run) error {
	run = labelled(run)
	g := newGrid(run)
	var b strings.Builder
	if caption := g.narrow(TerminalWidth(w), settingNames(run)); caption != "" {
		b.WriteString(Plain(caption) + "\n")
	}
	b.WriteString(g.terminal(TerminalWidth(w)) + "\n")
	if legend := g.runLegend(run); legend != "" {
		b.WriteString(legend + "\n")
	}
	for i, note := range g.footnotes {
		fmt.Fprintf(&b, "[%d] %s\n", i+1, Plain(note))
	}
	for _, side := range sideTables(run) {
		b.WriteString("\n" + side.Grid.terminal(TerminalWidth(w)) + "\n" + side.Legend + "\n")
	}
	if covered := coverageGrid(run); covered != nil {
		b.WriteString("\n" + covered.terminal(cmp.Or(TerminalWidth(w), coverageWidth)) + "\n" + tinySpeeds + "\n")
	}
	b.WriteString("\n")
	if _, err := io.WriteString(w, b.String()); err != nil {
		return err
	}
	return WriteSummary(w, run)
}

// narrow gives up as little of a run's grid as the width demands, and returns a caption for it.
func (g *grid) narrow(width int, settings []string) (caption string) {
	if !g.fits(width) {
		caption = g.fold(1 + slices.IndexFunc(g.columns, func(c column) bool { return c.title == "gen" }))
	}
	if !g.fits(width) {
		g.take("ttft ms") // It follows from the prompt's length and speed.
	}
	if !g.fits(width) {
		g.take("of bandwidth")
	}
	if !g.fits(width) {
		g.abridge(settings)
	}
	if !g.fits(width) {
		g.take("drift") // The verdict says whether it is too high.
	}
	if !g.fits(width) {
		g.take("slice")
	}
	return caption
}

// WriteSummary says in sentences what became of each build, and why.
func WriteSummary(w io.Writer, run *results.Run) error {
	var b strings.Builder
	for _, s := range summarize(run) {
		b.WriteString(Plain(s.headline) + "\n")
		for _, note := range s.notes {
			b.WriteString("  " + Plain(note) + "\n")
		}
		for _, f := range s.faults {
			b.WriteString("  " + Plain(f.sentence()) + "\n")
			for _, line := range f.quotes() {
				b.WriteString("    " + Plain(line) + "\n")
			}
		}
	}
	for _, note := range runNotes(run) {
		b.WriteString(Plain(note) + "\n")
	}
	if line := closing(run); line != "" {
		b.WriteString(line + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
