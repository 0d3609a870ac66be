package report

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// TerminalWidth returns the number of columns of w, or 0 if it is no terminal.
func TerminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, _ := term.GetSize(int(f.Fd()))
	return max(0, width)
}

// Table lays out rows of text to fit w, leaving out any column that is empty.
func Table(w io.Writer, header []string, rows [][]string) string {
	g := &grid{}
	for _, title := range header {
		g.columns = append(g.columns, column{title: title})
	}
	for _, row := range rows {
		g.rows = append(g.rows, slices.Clone(row))
	}
	g.dropEmptyColumns()
	return g.terminal(TerminalWidth(w))
}

// terminal lays the grid out for a line of the given width, where 0 is any.
func (g *grid) terminal(width int) string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.DrawBorder = false
	t.Style().Options.SeparateColumns = false
	var header table.Row
	var configs []table.ColumnConfig
	for i, limit := range g.fit(width) {
		header = append(header, Plain(g.columns[i].title))
		config := table.ColumnConfig{Number: i + 1, WidthMax: limit, WidthMaxEnforcer: text.WrapSoft}
		if g.columns[i].numeric {
			config.Align, config.AlignHeader = text.AlignRight, text.AlignRight
		}
		configs = append(configs, config)
	}
	t.AppendHeader(header)
	t.SetColumnConfigs(configs)
	for r, cells := range g.rows {
		row := make(table.Row, len(cells))
		for i := range cells {
			row[i] = g.terminalCell(r, i)
		}
		t.AppendRow(row)
	}
	t.SuppressTrailingSpaces()
	return t.Render()
}

func (g *grid) terminalCell(row, column int) string {
	if g.strong[[2]int{row, column}] {
		return "*" + Plain(g.rows[row][column])
	}
	return Plain(g.rows[row][column])
}

// narrowest keeps a number, a verdict and a quant's name on one line.
const narrowest = 8

// fit returns the width at which to wrap each column, or 0 for none. The widest give way first.
func (g *grid) fit(width int) []int {
	limits := make([]int, len(g.columns))
	if width == 0 || len(limits) == 0 {
		return limits
	}
	widths, total := g.widths()
	for ; total > width && slices.Max(widths) > narrowest; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		widths[widest]--
		limits[widest] = widths[widest]
	}
	return limits
}

func (g *grid) widths() (widths []int, total int) {
	widths = make([]int, len(g.columns))
	for i, col := range g.columns {
		widths[i] = text.StringWidthWithoutEscSequences(Plain(col.title))
		for r := range g.rows {
			widths[i] = max(widths[i], text.StringWidthWithoutEscSequences(g.terminalCell(r, i)))
		}
		total += widths[i] + len("  ")
	}
	return widths, total
}

func (g *grid) fits(width int) bool {
	_, total := g.widths()
	return width == 0 || total <= width || len(g.rows) == 0
}

// take removes the column with the given title, and returns its value in each row.
func (g *grid) take(title string) (values []string) {
	i := slices.IndexFunc(g.columns, func(c column) bool { return c.title == title })
	if i < 0 {
		return nil
	}
	g.columns = slices.Delete(g.columns, i, i+1)
	for j, row := range g.rows {
		values, g.rows[j] = append(values, row[i]), slices.Delete(row, i, i+1)
	}
	return values
}

// fold takes out those of the first n columns that are the same in every row, and returns them as a caption.
func (g *grid) fold(n int) string {
	var shared []string
	for i := n - 1; i >= 0; i-- {
		if title, value := g.columns[i].title, g.rows[0][i]; !slices.ContainsFunc(g.rows, func(row []string) bool { return row[i] != value }) {
			shared = slices.Insert(shared, 0, title+" "+value)
			g.take(title)
		}
	}
	return strings.Join(shared, ", ")
}

// abridge replaces the named columns, if it has two or more, with one that points to footnotes.
func (g *grid) abridge(titles []string) {
	named := func(c column) bool { return slices.Contains(titles, c.title) }
	at := slices.IndexFunc(g.columns, named)
	if at < 0 || !slices.ContainsFunc(g.columns[at+1:], named) {
		return
	}
	settings := make([][]string, len(g.rows))
	for _, title := range titles {
		for j, value := range g.take(title) {
			if value != "" {
				settings[j] = append(settings[j], title+" "+value)
			}
		}
	}
	g.columns = slices.Insert(g.columns, at, column{title: "with"})
	for j, row := range g.rows {
		mark := ""
		if len(settings[j]) > 0 {
			mark = strings.TrimSpace(g.marks([]string{strings.Join(settings[j], ", ")}))
		}
		g.rows[j] = slices.Insert(row, at, mark)
	}
}
