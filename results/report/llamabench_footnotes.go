package report

import (
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// WriteBenchFootnotes writes the cells' footnotes, for which llama-bench's formats have no place. Each stands once for a build, after its tests.
func WriteBenchFootnotes(w io.Writer, run *results.Run) error {
	return onScreen(drawBenchFootnotes)(w, run)
}

func drawBenchFootnotes(s *screen, run *results.Run) {
	for _, rows := range benchRowsByBuild(run) {
		var notes []string
		tests := map[string][]string{}
		for _, row := range rows {
			test := row.Test()
			if len(run.Models) > 1 {
				test = row.Cell.Model + " " + row.Cell.Quant + " " + test
			}
			for _, note := range row.Cell.Notes {
				if tests[note] == nil {
					notes = append(notes, note)
				}
				if !slices.Contains(tests[note], test) {
					tests[note] = append(tests[note], test)
				}
			}
		}
		for _, note := range notes {
			s.say("", "Note on "+rows[0].Cell.Build+", "+strings.Join(tests[note], ", ")+": "+note)
		}
	}
}
