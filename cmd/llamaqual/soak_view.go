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
	width := report.TerminalWidth(w) - 1
	if width <= 0 || !text.ANSICodesSupported {
		if s.Seconds >= row.logged+min(max(10, s.Planned/60), 300) {
			lines, row.logged = append(lines, row.line), s.Seconds
		}
		for _, line := range lines {
			fmt.Fprintln(w, report.Plain(line))
		}
		return
	}
	for _, r := range v.rows {
		lines = append(lines, r.line)
	}
	var b strings.Builder
	b.WriteString(strings.Repeat(text.CursorUp.Sprint(), v.drawn))
	for _, line := range lines {
		b.WriteString(text.Snip(report.Plain(line), width, "…") + text.EraseLine.Sprint() + "\n")
	}
	v.drawn = len(v.rows)
	fmt.Fprint(w, b.String())
}
