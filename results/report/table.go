package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/llamaqual/llamaqual/results"
)

func writeTable(w io.Writer, run *results.Run) error {
	g := newGrid(run)
	var b strings.Builder
	b.WriteString(g.terminal() + "\n")
	for i, note := range g.footnotes {
		fmt.Fprintf(&b, "[%d] %s\n", i+1, Plain(note))
	}
	b.WriteString("\n")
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
	if line := closing(run); line != "" {
		b.WriteString(line + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (g *grid) terminal() string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.DrawBorder = false
	t.Style().Options.SeparateColumns = false
	var header table.Row
	var configs []table.ColumnConfig
	for i, col := range g.columns {
		header = append(header, Plain(col.title))
		if col.numeric {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	t.AppendHeader(header)
	t.SetColumnConfigs(configs)
	for _, cells := range g.rows {
		row := make(table.Row, len(cells))
		for i, cell := range cells {
			row[i] = Plain(cell)
		}
		t.AppendRow(row)
	}
	t.SuppressTrailingSpaces()
	return t.Render()
}
