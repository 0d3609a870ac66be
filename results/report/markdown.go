package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

func writeMarkdown(w io.Writer, run *results.Run) error {
	run = labelled(run)
	g := newGrid(run)
	var b strings.Builder
	if line := closing(run); line != "" {
		fmt.Fprintf(&b, "**%s**\n\n", line)
	}
	for _, note := range runNotes(run) {
		fmt.Fprintf(&b, "%s\n\n", markdown(note))
	}
	b.WriteString(g.markdown())
	if legend := g.runLegend(run); legend != "" {
		b.WriteString("\n" + legend + "\n")
	}
	for i, note := range g.footnotes {
		fmt.Fprintf(&b, "\n\\[%d\\] %s\n", i+1, markdown(note))
	}
	for _, side := range sideTables(run) {
		b.WriteString("\n" + side.Grid.markdown() + "\n" + side.Legend + "\n")
	}
	if covered := coverageGrid(run); covered != nil {
		b.WriteString("\n" + covered.markdown() + "\n" + tinySpeeds + "\n")
	}
	for _, s := range summarize(run) {
		fmt.Fprintf(&b, "\n%s\n", markdown(s.headline))
		for _, note := range s.notes {
			fmt.Fprintf(&b, "\n- %s\n", markdown(note))
		}
		for _, f := range s.faults {
			fmt.Fprintf(&b, "\n- %s\n", markdown(f.sentence()))
			// An indented block, unlike a fenced one, cannot be closed by what it quotes.
			for i, line := range f.quotes() {
				if i == 0 {
					b.WriteString("\n")
				}
				fmt.Fprintf(&b, "      %s\n", Plain(line))
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (g *grid) markdown() string {
	var header, rule strings.Builder
	for _, col := range g.columns {
		header.WriteString("| " + markdown(col.title) + " ")
		if col.numeric {
			rule.WriteString("| --: ")
		} else {
			rule.WriteString("| --- ")
		}
	}
	var b strings.Builder
	b.WriteString(header.String() + "|\n" + rule.String() + "|\n")
	for i, row := range g.rows {
		for j, cell := range row {
			if cell = markdown(strings.TrimRight(cell, " ")); g.strong[[2]int{i, j}] {
				cell = "**" + cell + "**"
			}
			b.WriteString("| " + cell + " ")
		}
		b.WriteString("|\n")
	}
	return b.String()
}
