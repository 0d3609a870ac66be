package report

import (
	"bytes"
	"embed"
	"html/template"
	"io"
)

//go:embed pages
var pages embed.FS

// writePage writes the named template of pages/ inside the shell that all
// pages share. That template defines "title" and "main", and may call "chart"
// with a lineChart, "grid" with a grid and "reading" with a readingTable.
// A page with a script defines "policy" too, to allow that one.
func writePage(w io.Writer, name string, data any) error {
	page, err := template.New("shell.html").
		Funcs(template.FuncMap{"plain": Plain, "lines": PlainLines, "layout": lineChart.layout, "table": (*grid).html}).
		ParseFS(pages, "pages/shell.html", "pages/style.css", "pages/chart.html", "pages/reading.html", "pages/"+name)
	if err != nil {
		return err
	}
	var b bytes.Buffer
	if err := page.Execute(&b, data); err != nil {
		return err
	}
	_, err = b.WriteTo(w)
	return err
}

type htmlCell struct {
	Text    string
	Numeric bool
}

type htmlTable struct {
	Header []htmlCell
	Rows   [][]htmlCell
}

func (g *grid) html() htmlTable {
	var t htmlTable
	for _, col := range g.columns {
		t.Header = append(t.Header, htmlCell{col.title, col.numeric})
	}
	for _, row := range g.rows {
		cells := make([]htmlCell, len(row))
		for i, text := range row {
			cells[i] = htmlCell{text, g.columns[i].numeric}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}
