package results

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func cellWith(build, key string, findings ...Finding) Cell {
	return Cell{ID: build + "/" + key, Key: key, Build: build, Model: "m", Findings: findings}
}

func TestOutcomes(t *testing.T) {
	is := func(v Verdict) Finding { return Finding{Verdict: v} }
	nan := Finding{Verdict: Suspect, Check: CheckNaN}
	for name, test := range map[string]struct {
		findings []Finding
		edit     func(*Run)
		cell     Verdict
		want     Outcome
	}{
		"clean":                    {nil, nil, Pass, Qualified},
		"the worst counts":         {[]Finding{is(Error), is(Hang), is(Drift)}, nil, Hang, Rejected},
		"error":                    {[]Finding{is(Suspect), is(Error)}, nil, Error, Inconclusive},
		"suspect":                  {[]Finding{is(Suspect)}, nil, Suspect, Qualified},
		"suspect with NaN":         {[]Finding{is(Suspect), nan}, nil, Suspect, Inconclusive},
		"strict":                   {[]Finding{is(Error), is(Suspect)}, func(r *Run) { r.Strict = true }, Error, Rejected},
		"skipped":                  {[]Finding{is(Skipped)}, nil, Skipped, Qualified},
		"the baseline ran":         {[]Finding{is(Skipped)}, func(r *Run) { r.Baseline = "old" }, Skipped, Rejected},
		"a skip behind a suspect":  {[]Finding{is(Suspect), is(Skipped)}, func(r *Run) { r.Baseline = "old" }, Suspect, Rejected},
		"a workload it ran":        {[]Finding{{Verdict: Skipped, Workload: "chat", BaselineRan: true}}, nil, Skipped, Rejected},
		"a workload it did not":    {[]Finding{{Verdict: Skipped, Workload: "chat"}}, func(r *Run) { r.Baseline = "old" }, Skipped, Qualified},
		"its only cell was judged": {[]Finding{{Verdict: Skipped, Workload: "chat"}}, func(r *Run) { r.Cells[1].Model = "other" }, Skipped, Qualified},
		"left pending":             {nil, func(r *Run) { r.Cells[0].Pending = true }, Pass, Inconclusive},
		"nothing judged":           {[]Finding{is(Skipped)}, func(r *Run) { r.Cells[1].Model = "other" }, Skipped, Inconclusive},
		"waived":                   {[]Finding{{Verdict: Crash, Waived: "known"}}, nil, Crash, Qualified},
		"one of two waived":        {[]Finding{{Verdict: Crash, Waived: "known"}, is(Drift)}, nil, Crash, Rejected},
		"interrupted":              {nil, func(r *Run) { r.Finished = time.Time{} }, Pass, Inconclusive},
		"the probe is wrong":       {nil, func(r *Run) { r.Builds[0].Findings = []Finding{is(Corrupt)} }, Pass, Rejected},
	} {
		run := &Run{Manifest: Manifest{Finished: time.Now(), Builds: []Build{{Name: "new"}, {Name: "old"}}},
			Cells: []Cell{cellWith("new", "long", test.findings...), cellWith("new", "short"), cellWith("old", "long")}}
		if test.edit != nil {
			test.edit(run)
		}
		if run.Judge(); run.Cells[0].Verdict != test.cell || run.Builds[0].Verdict != test.want || run.Verdict != test.want {
			t.Errorf("%s: the cell is %s and the run %s", name, run.Cells[0].Verdict, run.Verdict)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARunCutAtAnyByteOpensAndGoesOn(t *testing.T) {
	dir := t.TempDir()
	store, err := Create(dir)
	must(t, err)
	must(t, store.SaveManifest(Manifest{Format: Format, Builds: []Build{{Name: "b"}}}))
	must(t, store.Append(cellWith("b", "1", Finding{Verdict: Error}), cellWith("b", "2"), cellWith("b", "1")))
	if _, _, err := Reopen(dir); err == nil || !strings.Contains(err.Error(), "another run is writing") {
		t.Errorf("a second writer got %v", err)
	}
	must(t, store.Close())
	whole, err := os.ReadFile(filepath.Join(dir, cellsFile))
	must(t, err)
	for cut := len(whole); cut >= 0; cut -= 13 {
		must(t, os.WriteFile(filepath.Join(dir, cellsFile), whole[:cut], 0o644))
		store, _, err := Reopen(dir)
		must(t, err)
		must(t, store.Append(cellWith("b", "3")))
		must(t, store.Close())
		run, err := Open(dir)
		must(t, err)
		lines := strings.Count(string(whole[:cut]), "\n")
		if len(run.Cells) != min(lines, 2)+1 || lines > 0 && (run.Cells[0].Verdict == Pass) != (lines == 3) {
			t.Fatalf("cut at %d: %+v", cut, run.Cells)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, manifestFile), []byte(`{"format": 2, "builds": "something new"}`), 0o644))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "upgrade llamaqual") {
		t.Errorf("got %v", err)
	}
}

func TestSummarize(t *testing.T) {
	values := []float64{9, 1, 5}
	if s := Summarize(values); s.Median != 5 || *s.Spread != 4 || !slices.Equal(s.Samples, []float64{9, 1, 5}) {
		t.Errorf("got %+v", s)
	}
	if Summarize(nil) != nil || Summarize(values[:1]).Spread != nil {
		t.Error("what is unknown must be nil")
	}
}

func TestRetestIntervalCoversTheTrueRatio(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	covered := 0
	for range 2000 {
		ratio := 0.5 + random.Float64()
		var r Retest
		for round := range 4 + random.IntN(8) {
			warming := 100 * (1 - 0.03*float64(round))
			r.Baseline = append(r.Baseline, warming*math.Exp(0.08*random.NormFloat64()))
			r.Build = append(r.Build, ratio*warming*math.Exp(0.08*random.NormFloat64()))
		}
		if r.Estimate(0.95); r.Low <= ratio && ratio <= r.High {
			covered++
		}
	}
	if covered < 1860 || covered > 1940 {
		t.Errorf("a 95%% interval covered the ratio %d times in 2000", covered)
	}
}

func TestDiffStacks(t *testing.T) {
	a := Stack{Kernel: "6.1", MemoryBytes: 64 << 30, Files: map[string]string{"llama-server": "1"}}
	b := Stack{Kernel: "6.1", MemoryBytes: 64<<30 - 4096, Files: map[string]string{"llama-server": "2"}, Env: map[string]string{"CUDA_VISIBLE_DEVICES": ""}}
	if d := DiffStacks(a, b); len(d) != 2 || d[0].Fact != "env CUDA_VISIBLE_DEVICES" || !slices.Equal(d[1].Values, []string{"1", "2"}) {
		t.Errorf("got %+v", d)
	}
}

func TestALibrarysVersionsShareARow(t *testing.T) {
	diffs := DiffStacks(Stack{Files: map[string]string{"libggml.so.0.9.4": "a"}}, Stack{Files: map[string]string{"libggml.so.0.12.0": "b"}})
	if len(diffs) != 1 || diffs[0].Fact != "file libggml.so" {
		t.Errorf("got %v", diffs)
	}
}
