package main

import (
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

func TestAVerdictEndsWithTheNextCommand(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		cell     results.Verdict
		finished bool
		want     string
	}{
		{results.Pass, true, ""},
		{results.Drift, true, "llamaqual triage 'my run'"},
		{results.Fallback, true, "llamaqual devices --build BUILD"},
		{results.Error, false, "llamaqual run --resume --out 'my run'"},
		{results.Error, true, "llamaqual report 'my run' --format html > report.html"},
	} {
		run := &results.Run{Cells: []results.Cell{{Build: "b", Verdict: test.cell}}}
		if run.Builds = []results.Build{{Name: "b"}}; test.finished {
			run.Finished = time.Now()
		}
		if test.cell != results.Pass {
			run.Cells[0].Findings = []results.Finding{{Verdict: test.cell}}
		}
		run.Judge()
		if _, got, _ := strings.Cut(nextStep(run, "my run"), ": "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.cell, got, test.want)
		}
	}
}
