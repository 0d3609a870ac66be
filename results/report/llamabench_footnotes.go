package report

import (
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// WriteBenchFootnotes writes the cells' footnotes, for which llama-bench's formats have no place. Each stands once for a build, with its tests unless it holds for all.
func WriteBenchFootnotes(w io.Writer, run *results.Run) error {
	return onScreen(drawBenchFootnotes)(w, run)
}

func drawBenchFootnotes(s *screen, run *results.Run) {
	for _, rows := range benchRowsByBuild(run) {
		var notes []string
		tests, count := map[string][]string{}, map[string]int{}
		// Without a reference no cell's drift is checked, as the manual says, and that is no news.
		numeric := slices.ContainsFunc(rows, func(row llamabench.Row) bool { return row.Cell.Numeric != nil })
		for _, row := range rows {
			test := row.Test()
			if len(run.Models) > 1 {
				test = row.Cell.Model + " " + row.Cell.Quant + " " + test
			}
			for _, note := range row.Cell.Notes {
				if !numeric && strings.HasPrefix(note, "no numeric check") {
					continue
				} else if count[note]++; count[note] == 1 {
					notes = append(notes, note)
				}
				if !slices.Contains(tests[note], test) {
					tests[note] = append(tests[note], test)
				}
			}
		}
		for _, note := range notes {
			subjects := []string{rows[0].Cell.Build}
			if count[note] < len(rows) {
				subjects = append(subjects, tests[note]...)
			}
			s.say("", "Note on "+strings.Join(subjects, ", ")+": "+note)
		}
	}
}
