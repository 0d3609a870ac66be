package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

const eraseBelow = "\x1b[J"

// A soakView shows the cells of a soak: redrawn in place on a terminal, and now and then in a log. Each fault gets a line that stays.
type soakView struct {
	rows []*soakRow
	// drawn is the number of lines that the next drawing replaces.
	drawn int
}

type soakRow struct {
	id, line string
	faults   int
	// logged is how far into the soak it last was.
	logged float64
}

func (v *soakView) shown() bool { return v.rows != nil }

// forget leaves what was drawn where it is.
func (v *soakView) forget() { *v = soakView{} }

func (v *soakView) show(w io.Writer, c *results.Cell) {
	i := slices.IndexFunc(v.rows, func(r *soakRow) bool { return r.id == c.ID })
	if i < 0 {
		i, v.rows = len(v.rows), append(v.rows, &soakRow{id: c.ID})
	}
	row, s := v.rows[i], c.Soak
	var lines []string
	for _, f := range s.Faults[row.faults:] {
		lines = append(lines, fmt.Sprintf("%s: %s after %.0f s, in the %s request to %s", c.Build, f.Kind, f.Seconds, f.Request, f.Model))
	}
	row.line, row.faults = report.SoakStatus(c), len(s.Faults)
	if report.TerminalWidth(w) == 0 || !text.ANSICodesSupported {
		if s.Seconds >= row.logged+min(max(10, s.Planned/60), 300) {
			lines, row.logged = append(lines, row.line), s.Seconds
		}
		for _, line := range lines {
			fmt.Fprintln(w, report.Plain(line))
		}
		return
	}
	v.redraw(w, lines)
}

// redraw replaces the rows on a terminal, below any lines that are to stay.
func (v *soakView) redraw(w io.Writer, staying []string) {
	var b strings.Builder
	b.WriteString(strings.Repeat(text.CursorUp.Sprint(), v.drawn))
	add := func(sentence string) (lines int) {
		for line := range strings.SplitSeq(report.Wrap(w, sentence), "\n") {
			// Erasing after a line that fills the terminal would take its last character.
			b.WriteString(text.EraseLine.Sprint() + line + "\n")
			lines++
		}
		return lines
	}
	for _, line := range staying {
		add(line)
	}
	v.drawn = 0
	for _, r := range v.rows {
		v.drawn += add(r.line)
	}
	b.WriteString(eraseBelow) // A row may take fewer lines than it did.
	fmt.Fprint(w, b.String())
}
