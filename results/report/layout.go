package report

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// A layout is a grid on its way to a terminal, with all its text made plain.
type layout struct {
	strips []strip
	// caption holds the keys that all rows share, and lifted those that stand in headings between the rows.
	caption string
	lifted  []strip
	roles   []role
}

// A strip is one column of a layout.
type strip struct {
	title   string
	cells   []string
	numeric bool
	// A key helps to name the rows, and is repeated in each panel. Other strips share a panel with those of their group.
	key, liftable bool
	group         int
	// place is its number in the grid.
	place int
	// widest is the width of its widest cell, and width the room that it has.
	widest, width int
}

// padding is the space around each cell.
const padding = 2

// terminal lays the grid out for a line of the given width, where 0 is any.
func (g *grid) terminal(width int) string {
	s := &screen{width: width}
	l := g.layout()
	panels := l.fit(width)
	if l.caption != "" {
		s.say("", l.caption)
	}
	for i, panel := range panels {
		if i > 0 {
			s.gap()
		}
		panel.draw(s)
	}
	return strings.TrimSuffix(s.String(), "\n")
}

func (g *grid) layout() *layout {
	l := &layout{roles: make([]role, len(g.rows))}
	for row, r := range g.roles {
		l.roles[row] = r
	}
	for i, col := range g.columns {
		st := strip{title: Plain(col.title), numeric: col.numeric, key: i < g.keys, place: i}
		st.liftable = st.key && g.keys < len(g.columns)
		if g.span > 0 {
			st.group, st.liftable = (len(g.columns)-1-i)/g.span, i < g.keys-1
		}
		for row := range g.rows {
			st.cells = append(st.cells, g.terminalCell(row, i))
		}
		st.measure()
		l.strips = append(l.strips, st)
	}
	return l
}

func (st *strip) measure() {
	st.widest = widest(st.cells)
	st.width = max(st.widest, widthOf(st.title))
}

func (g *grid) terminalCell(row, column int) string {
	if g.strong[[2]int{row, column}] {
		return "*" + Plain(g.rows[row][column])
	}
	return Plain(g.rows[row][column])
}

// draw puts each heading in the place of a rule, as the library has no row that spans the columns and wraps.
func (l *layout) draw(s *screen) {
	t, headings := l.newWriter(), []string(nil)
	for row := range l.roles {
		if heading, starts := l.heading(row); starts {
			t.AppendSeparator()
			headings = append(headings, heading)
		}
		var cells table.Row
		for _, st := range l.strips {
			cells = append(cells, st.cells[row])
		}
		t.AppendRow(cells)
	}
	rules := 0
	for line := range strings.SplitSeq(t.Render(), "\n") {
		isRule := strings.HasPrefix(line, "─") // A row starts with its padding.
		if !isRule || rules == 0 {
			s.WriteString(line + "\n")
		}
		if isRule && rules < len(headings) {
			s.say("", headings[rules])
		}
		if isRule {
			rules++
		}
	}
}

func (l *layout) newWriter() table.Writer {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.DrawBorder = false
	t.Style().Options.SeparateColumns = false
	t.SuppressTrailingSpaces()
	var header table.Row
	var configs []table.ColumnConfig
	for i, st := range l.strips {
		if widthOf(st.title) > st.width {
			st.title = st.breakableTitle()
		}
		config := table.ColumnConfig{Number: i + 1, WidthMax: st.width, WidthMaxEnforcer: wrap}
		if st.numeric {
			config.Align, config.AlignHeader = text.AlignRight, text.AlignRight
		}
		header, configs = append(header, st.title), append(configs, config)
	}
	t.AppendHeader(header)
	t.SetColumnConfigs(configs)
	return t
}

// breakableTitle lets the name of a setting take two lines.
func (st strip) breakableTitle() string {
	if st.key {
		return strings.Replace(st.title, "_", "_ ", 1)
	}
	return st.title
}

// heading returns the text above a row, if that row starts a block. A total belongs to no block.
func (l *layout) heading(row int) (heading string, starts bool) {
	switch {
	case len(l.lifted) == 0 || l.roles[row] == detail:
		return "", false
	case l.roles[row] == total:
		return "all rows", true
	}
	above := row - 1
	for above > 0 && l.roles[above] == detail {
		above--
	}
	if row > 0 && !slices.ContainsFunc(l.lifted, func(st strip) bool { return st.cells[row] != st.cells[above] }) {
		return "", false
	}
	return spell(l.lifted, row), true
}

// spell gives a row's values with their titles, as in "model wren, ngl 99".
func spell(strips []strip, row int) string {
	var parts []string
	for _, st := range strips {
		if st.cells[row] != "" {
			parts = append(parts, st.title+" "+st.cells[row])
		}
	}
	return strings.Join(parts, ", ")
}
