package main

import (
	"path/filepath"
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
		if got := nextStep(run, "my run").command; got != test.want {
			t.Errorf("%s: got %q, want %q", test.cell, got, test.want)
		}
	}
}

func TestAMergedRunAsksForTheShardThatItLacks(t *testing.T) {
	t.Parallel()
	shard := &results.Run{Dir: t.TempDir(), Manifest: results.Manifest{
		Format: results.Format, Finished: time.Now(), Shard: &results.Shard{Index: 1, Count: 3}, Builds: []results.Build{{Name: "b"}},
	}}
	merged, err := results.Merge([]*results.Run{shard}, filepath.Join(t.TempDir(), "merged"))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, nextStep(merged, "merged").command, "--shard 2/3")
}

func TestAnInconclusiveTriageEndsWithTheNextCommand(t *testing.T) {
	t.Parallel()
	typed := triageCmd{Dir: "my run", Cell: "build=b", Releases: "b9000..", Budget: time.Minute}
	for want, fault := range map[string]*results.Fault{
		"llamaqual triage 'my run' build=b --releases b9000.. --budget 2m0s": {Unfinished: "time ran out"},
		"llamaqual soak --build BUILD":                                       {Status: results.NotReproduced},
		"llamaqual report 'my run' --format html":                            {Status: results.NotTried},
	} {
		wantText(t, typed.afterInconclusive(&results.Triage{Cells: []*results.Fault{fault}}).command, want)
	}
}

func TestAFallbackNamesItsBuildOrTheFlagForASoftwareDevice(t *testing.T) {
	t.Parallel()
	for detail, want := range map[string]string{"it lists none": "llamaqual devices --build '/my builds/b'", "(--allow-software) lets it count": "--allow-software"} {
		run := &results.Run{Cells: []results.Cell{{Build: "b", Findings: []results.Finding{{Verdict: results.Fallback, Detail: detail}}}}}
		run.Builds, run.Finished, run.Plan = []results.Build{{Name: "b"}}, time.Now(), []byte(`{"build": [{"name": "b", "path": "/my builds/b"}]}`)
		if run.Judge(); nextStep(run, "run").command != want {
			t.Errorf("got %+v, want %s", nextStep(run, "run"), want)
		}
	}
}
