package report

import (
	"io"
	"slices"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// WriteBench writes llama-bench's Markdown. A terminal that is too narrow for it gets the same figures in a table that fits.
func WriteBench(w io.Writer, run *results.Run) error { return onScreen(drawBench)(w, run) }

func drawBench(s *screen, run *results.Run) {
	builds := benchRowsByBuild(run)
	tooWide := func(rows []llamabench.Row) bool { return text.LongestLineLen(benchTable(rows)) > s.width }
	if s.width == 0 || !slices.ContainsFunc(builds, tooWide) {
		_ = writeBenchMarkdown(s, run) // A screen takes any write.
		return
	}
	for _, rows := range builds {
		if len(builds) > 1 {
			s.say("", "Results of "+rows[0].Cell.Build+":")
		}
		s.table(benchGrid(rows))
		s.say("", benchBuild(rows, Plain))
		s.gap()
	}
	s.say("", "-o md prints this as llama-bench's Markdown.")
}

func benchGrid(rows []llamabench.Row) *grid {
	columns, headings := shownColumns(rows)
	g := &grid{rows: make([][]string, len(rows)), keys: slices.Index(headings, "test") + 1}
	for c, col := range columns {
		g.columns = append(g.columns, column{title: headings[c], numeric: col.width > 0})
		for i, row := range rows {
			g.rows[i] = append(g.rows[i], benchValue(row, col.name, Plain))
		}
	}
	return g
}
