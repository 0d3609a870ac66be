package report

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

// A comparisonPage is what pages/comparison.html shows.
type comparisonPage struct {
	Title, Headline, Legend, Gate, Common string
	Remarks                               []string
	Ranking                               *grid
	Stacks                                stackView
	Losses                                []pageList
	Table                                 *readingTable
	Tests, Quants                         []string
	Depths                                []chartGroup
	Failures                              []listedFailure
	Script                                template.JS
	ScriptHash                            string
}

// A readingTable is what pages/reading.html shows: models down, and stacks across.
type readingTable struct {
	Columns   []string
	Rows      []readingRow
	Footnotes []string
}

type readingRow struct {
	Model, Quant, Test, Settings string
	// Leads marks the first row of its model.
	Leads bool
	// Cells has nil for a column that lacks the test.
	Cells []*readingCell
}

type readingCell struct {
	Value                               float64
	Speed, Spread, Change, Share, Marks string
	Best                                bool
	// Failure stands in place of a speed, and links to Anchor if there is one.
	Failure, Tone, Anchor string
	Tip                   string
}

type pageList struct {
	Title string
	Lines []string
}

type listedFailure struct{ Anchor, Word, Tone, Title, Detail, File, LogTail string }

func writeReadingHTML(w io.Writer, c *compare.Comparison) error {
	script, err := pages.ReadFile("pages/comparison.js")
	if err != nil {
		return err
	}
	// A browser takes the hash after it has dropped any carriage returns.
	text := strings.ReplaceAll(string(script), "\r", "")
	hash := sha256.Sum256([]byte(text))
	c = withSharedNotes(c)
	r := newSheet(c)
	page := comparisonPage{
		Title: r.title(), Headline: r.headline(), Legend: fmt.Sprintf(readingLegend, "the baseline", "a tint and bold type"), Gate: conclusion(c), Common: commonFacts(c),
		Remarks: slices.Concat(r.remarks(), c.Notes), Ranking: r.ranking(), Stacks: newStackView(c), Depths: r.depthCharts(),
		Script: template.JS(text), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	for _, s := range r.losses() {
		page.Losses = append(page.Losses, pageList{s.title, s.lines})
	}
	anchors := map[*results.Cell]string{}
	for i, f := range failures(r.rows) {
		anchors[f.entry.Cell()] = fmt.Sprint("failure-", i+1)
		page.Failures = append(page.Failures, listedFailure{
			anchors[f.entry.Cell()], failureWord(f.entry), tone(f.entry.Verdict), r.labels[f.column] + ", " + f.where(),
			f.entry.Detail, f.file(), results.Worst(f.entry.Cell().Findings).LogTail,
		})
	}
	page.Table = r.table(anchors)
	for _, row := range page.Table.Rows {
		if page.Tests = appendNew(page.Tests, row.Test); row.Quant != "" {
			page.Quants = appendNew(page.Quants, row.Quant)
		}
	}
	slices.Sort(page.Quants)
	return writePage(w, "comparison.html", page)
}

func (r *sheet) title() string {
	if len(r.labels) == 2 {
		return r.labels[1] + " against " + r.labels[0]
	}
	return "llama.cpp speed: " + counted(len(r.labels), r.By) + " compared"
}

func (r *sheet) table(anchors map[*results.Cell]string) *readingTable {
	t, notes := &readingTable{Columns: r.labels}, &grid{}
	for i, row := range r.rows {
		shown := readingRow{Model: row.Shown("model"), Quant: knownQuant(row), Test: testOf(row), Settings: r.settingsOf(row)}
		shown.Leads = i == 0 || modelOf(row) != modelOf(r.rows[i-1])
		for column, e := range row.Entries {
			var cell *readingCell
			if e != nil && e.Speed == nil {
				cell = &readingCell{Failure: failureWord(e), Tone: tone(e.Verdict), Anchor: anchors[e.Cell()], Tip: e.Detail}
			} else if e != nil {
				cell = speedCell(e)
				cell.Change, cell.Marks = measuredChange(row, column), notes.marks(readingNotes(e))
			}
			shown.Cells = append(shown.Cells, cell)
		}
		t.Rows = append(t.Rows, shown)
	}
	t.Footnotes = notes.footnotes
	return t
}

func speedCell(e *compare.Entry) *readingCell {
	cell := &readingCell{Value: e.Speed.Median, Speed: exact(e.Speed), Share: share(e.Bandwidth), Best: e.Best}
	if e.Speed.Spread != nil {
		cell.Spread = fmt.Sprintf("%.2f", *e.Speed.Spread)
	}
	if s := e.Cell().Source; s != nil && s.Version != "" {
		cell.Tip = "build " + s.Version
	}
	return cell
}
