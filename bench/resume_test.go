//go:build linux

package bench

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// cutsTried is how many of a run's records are tried as its last. The long campaign tries them all.
var cutsTried = 3

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mixedPlan has a verdict from each phase of a run: a measurement, a workload, the reference and a retest.
func mixedPlan(t *testing.T) string {
	t.Helper()
	probe, err := engine.Probe()
	must(t, err)
	model := filepath.Join(t.TempDir(), "mine-F16.gguf")
	must(t, os.Link(probe.Files[0], model))
	plan := fmt.Sprintf("baseline = \"old\"\nslower = \"50%%\"\nmax_drift = 0.1\nrepetitions = 1\nworkloads = [\"concurrent\"]\n"+
		"[matrix]\nprompt = 48\ngen = 0\nthreads = 1\nflash_attn = \"off\"\n[[model]]\npath = %q\n", model)
	for _, b := range [][2]string{
		{"drift", "noise sigma=0.3"}, {"old", "slow ms=40 path=prompt"}, {"skipped", "crash concurrent say=out_of_memory"},
		{"slower", "slow ms=600 path=prompt"}, {"corrupt", "misread"},
	} {
		env := enginetest.Fault(t, b[1]+" model=mine")
		plan += fmt.Sprintf("[[build]]\nname = %q\npath = %q\ndevice = \"none\"\nenv = { LD_PRELOAD = %q, FAULT = %q }\n",
			b[0], enginetest.Build(t, "b9222"), env["LD_PRELOAD"], env["FAULT"])
	}
	path := filepath.Join(t.TempDir(), "plan.toml")
	must(t, os.WriteFile(path, []byte(plan), 0o644))
	return path
}

func prepared(t *testing.T, path string) *Job {
	t.Helper()
	plan, err := matrix.Read(path)
	must(t, err)
	m, err := plan.Expand()
	must(t, err)
	j, err := Prepare(t.Context(), m, Options{Resume: true})
	must(t, err)
	return j
}

func verdicts(run *results.Run) map[string]string {
	all := map[string]string{}
	for i, c := range run.Cells {
		all[c.Build] = fmt.Sprint(c.Verdict, ", ", run.Builds[i].Verdict)
	}
	return all
}

func TestARunCutOffAtAnyRecordResumesToTheSameVerdicts(t *testing.T) {
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	plan := mixedPlan(t)
	j := prepared(t, plan)
	j.options.Out = filepath.Join(t.TempDir(), "whole")
	r := newRun(j)
	var cuts []string
	r.ledger.wrote = func() {
		cuts = append(cuts, filepath.Join(t.TempDir(), "cut"))
		must(t, os.CopyFS(cuts[len(cuts)-1], os.DirFS(j.options.Out)))
	}
	whole, err := r.carryOut(t.Context())
	must(t, err)
	want := map[string]string{"old": "pass, qualified"}
	for _, name := range []string{"drift", "skipped", "slower", "corrupt"} {
		want[name] = name + ", rejected"
	}
	if got := verdicts(whole); !maps.Equal(got, want) {
		t.Fatalf("the unbroken run gave %v", got)
	}
	for _, cut := range cuts[:len(cuts)-1] {
		if run, err := results.Open(cut); err == nil {
			wantNoEarlyPass(t, run)
		}
	}
	// One from each stretch of the run, so that the reference and the retests get their turn.
	dice, n := rand.New(rand.NewPCG(13, 1)), min(cutsTried, len(cuts))
	for stretch := range n {
		i := stretch*len(cuts)/n + dice.IntN(len(cuts)/n)
		t.Run(fmt.Sprintf("record %d of %d", i+1, len(cuts)), func(t *testing.T) {
			t.Parallel()
			j := prepared(t, plan)
			j.options.Out = cuts[i]
			resumed, err := j.Run(t.Context())
			must(t, err)
			if got := verdicts(resumed); !maps.Equal(got, want) {
				t.Errorf("got %v", got)
			}
		})
	}
}

func wantNoEarlyPass(t *testing.T, run *results.Run) {
	t.Helper()
	for i, c := range run.Cells {
		if c.Build != "old" && c.Verdict == results.Pass || run.Builds[i].Verdict == results.Qualified {
			t.Errorf("in a run that was cut off, %s is %s, and its build %s", c.ID, c.Verdict, run.Builds[i].Verdict)
		}
	}
}
