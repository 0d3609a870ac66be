package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// drawRun fits a run to a terminal. Anything else gets it whole.
func drawRun(s *screen, run *results.Run) {
	if s.width > 0 && overFamily(run) {
		drawBriefly(s, run)
	} else {
		drawInFull(s, run, true)
	}
}

// drawFull leaves out no cell and no column, whatever the terminal's width.
func drawFull(s *screen, run *results.Run) { drawInFull(s, run, false) }

func drawInFull(s *screen, run *results.Run, mayOmit bool) {
	run = labelled(run)
	drawCells(s, run, mayOmit)
	for _, side := range sideTables(run) {
		s.gap()
		s.table(side.Grid)
		s.say("", side.Legend)
	}
	if covered := coverageGrid(run); covered != nil {
		s.WriteString("\n" + covered.terminal(cmp.Or(s.width, coverageWidth)) + "\n")
		s.say("", tinySpeeds)
	}
	s.gap()
	drawSummary(s, run)
}

// drawCells adds a row for each cell, and their footnotes.
func drawCells(s *screen, run *results.Run, mayOmit bool) {
	g := newGrid(run)
	var omitted []string
	if mayOmit {
		omitted = g.omitDerived(s.width)
	}
	s.table(g)
	if legend := g.runLegend(run); legend != "" {
		s.say("", legend)
	}
	if omitted != nil {
		s.say("", "--format full also shows "+strings.Join(omitted, " and ")+".")
	}
	for i, note := range g.footnotes {
		s.say(fmt.Sprintf("[%d] ", i+1), note)
	}
}

// omitDerived makes room by leaving out the columns that follow from the speeds, and returns their titles.
func (g *grid) omitDerived(width int) (omitted []string) {
	if width == 0 {
		return nil
	}
	for _, title := range []string{"ttft ms", "of bandwidth"} {
		l := g.layout()
		if l.tighten(width); !l.fits(width) && g.remove(title) {
			omitted = append(omitted, `"`+title+`"`)
		}
	}
	return omitted
}

// drawBriefly is for a selftest, whose hundred cells would push its verdict off the screen, and whose speeds mean little.
func drawBriefly(s *screen, run *results.Run) {
	drawSummary(s, run)
	passed := slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return c.Verdict == results.Pass })
	if covered := coverageGrid(run); covered != nil && passed {
		if len(run.Builds) == 1 {
			covered.remove("build")
		}
		covered.dropEmptyColumns()
		s.gap()
		s.table(covered)
	}
	// Of a cell that never started, the summary has said all that there is.
	failed := *run
	failed.Cells = slices.DeleteFunc(slices.Clone(run.Cells), func(c results.Cell) bool {
		return c.Verdict == results.Pass || c.Verdict == results.Skipped || c.Engine == nil && c.PP == nil && c.TG == nil
	})
	if failed.Cells = failed.Cells[:min(len(failed.Cells), briefRows)]; len(failed.Cells) > 0 {
		s.gap()
		drawCells(s, &failed, true)
	}
	if len(failed.Cells) < len(run.Cells) {
		s.gap()
		s.say("", fmt.Sprintf("--format full lists all %d cells.", len(run.Cells)))
	}
}

// briefRows leave the verdict within a screen or two of the end.
const briefRows = 10

// WriteSummary says in sentences what became of each build, and why.
func WriteSummary(w io.Writer, run *results.Run) error { return onScreen(drawSummary)(w, run) }

func drawSummary(s *screen, run *results.Run) {
	for _, build := range summarize(run) {
		s.say("", build.headline)
		for _, note := range build.notes {
			s.say("  ", note)
		}
		for _, f := range build.faults {
			drawFault(s, f)
		}
	}
	for _, note := range runNotes(run) {
		s.say("", note)
	}
	if line := closing(run); line != "" {
		s.say("", line)
	}
}

func drawFault(s *screen, f fault) {
	s.say("  ", f.sentence())
	for _, line := range f.quotes() {
		if logged, ok := strings.CutPrefix(line, logLabel); ok {
			s.say("    "+logLabel, logged)
		} else {
			s.verbatim("    " + line)
		}
	}
}
