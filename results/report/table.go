package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// writeTable fits a run to a terminal. Anything else gets it whole.
func writeTable(w io.Writer, run *results.Run) error {
	if width := TerminalWidth(w); width > 0 && overFamily(run) {
		_, err := io.WriteString(w, briefTable(run, width))
		return err
	}
	return writeCells(w, run, TerminalWidth(w))
}

// writeFull leaves out no cell and no column, whatever the terminal's width.
func writeFull(w io.Writer, run *results.Run) error { return writeCells(w, run, 0) }

func writeCells(w io.Writer, run *results.Run, width int) error {
	run = labelled(run)
	text := cellTable(run, width)
	for _, side := range sideTables(run) {
		text += "\n" + side.Grid.terminal(width) + "\n" + side.Legend + "\n"
	}
	if covered := coverageGrid(run); covered != nil {
		text += "\n" + covered.terminal(cmp.Or(width, coverageWidth)) + "\n" + tinySpeeds + "\n"
	}
	if _, err := io.WriteString(w, text+"\n"); err != nil {
		return err
	}
	return WriteSummary(w, run)
}

// cellTable returns a row for each cell, with its caption and footnotes.
func cellTable(run *results.Run, width int) string {
	g := newGrid(run)
	var b strings.Builder
	if caption := g.narrow(width, settingNames(run)); caption != "" {
		b.WriteString(Plain(caption) + "\n")
	}
	b.WriteString(g.terminal(width) + "\n")
	if legend := g.runLegend(run); legend != "" {
		b.WriteString(legend + "\n")
	}
	for i, note := range g.footnotes {
		fmt.Fprintf(&b, "[%d] %s\n", i+1, Plain(note))
	}
	return b.String()
}

// briefTable is for a selftest, whose hundred cells would push its verdict off the screen, and whose speeds mean little.
func briefTable(run *results.Run, width int) string {
	var b strings.Builder
	_ = WriteSummary(&b, run) // A builder takes any write.
	if covered := coverageGrid(run); covered != nil {
		if len(run.Builds) == 1 {
			covered.take("build")
		}
		covered.dropEmptyColumns()
		b.WriteString("\n" + covered.terminal(width) + "\n")
	}
	failed := *run
	failed.Cells = slices.DeleteFunc(slices.Clone(run.Cells), func(c results.Cell) bool { return c.Verdict == results.Pass })
	if len(failed.Cells) > 0 {
		b.WriteString("\n" + cellTable(&failed, width))
	}
	if passed := len(run.Cells) - len(failed.Cells); passed > 0 {
		fmt.Fprintf(&b, "\n--format full also lists the %s that passed.\n", counted(passed, "cell"))
	}
	return b.String()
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
