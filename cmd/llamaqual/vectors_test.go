package main

import (
	"path/filepath"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func TestEmbeddingsAreHeldToTheReferenceAndToThemselves(t *testing.T) {
	t.Parallel()
	plan := "reference = \"good\"\nrepetitions = 1\n" + build(t, "good", "b9222") + build(t, "old", "b7327") + faulty(t, "off", "noise sigma=1 vectors") +
		faulty(t, "nan", "nan vectors") + faulty(t, "batched", "noise sigma=1 vectors sequences=2 always=20") + lengths(128) + "embeddings = true\n"
	r := runPlan(t, 1, plan)
	r.want(results.Drift, "from the reference's", "off")
	r.want(results.Corrupt, "NaN", "nan")
	r.want(results.Drift, "in a batch than alone", "batched")
	if c := r.cell("old"); c.Verdict != results.Pass || c.Key != "probe/F16/embeddings=on/d0/p128/g0" || c.PP == nil || c.Numeric == nil || c.Numeric.Positions != 9 {
		t.Errorf("%+v\n%s", c, r.stdout)
	}
	wantText(t, llamaqual(t, 0, "triage", r.dir, "build=off").stdout, "5 of 5 fresh processes")
}

func TestBenchTimesEmbeddings(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	o := llamaqual(t, 0, "bench", "--build", enginetest.Build(t, "b9222"), "-t", "1", "-p", "64", "-n", "8", "-r", "1", "-embd", "0,1", "--out", dir)
	wantText(t, o.stdout, "embd")
	if r := openRun(t, dir, o); len(r.Cells) != 3 || r.cell("embeddings=on").PP == nil {
		t.Error(o)
	}
}
