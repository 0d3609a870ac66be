package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

// oldRuns are real runs that a release made, each in a subfolder of dir.
type oldRuns struct {
	upgrade
	dir, model string
}

func (u upgrade) keepsRuns(t *testing.T) {
	r := oldRuns{upgrade: u, dir: t.TempDir(), model: sliced(ownModel(t))}
	r.old.exits(t, 0, "run", r.plan(t, noFault), "-m", "probe", "-r", "3", "--out", r.path("good"))
	failing := writeFile(t, "plan.toml", quick+faulty(t, "nightly", "spam token=309 from=400")+lengths(32, 420))
	r.old.exits(t, 1, "run", failing, "--shard", "1/1", "--out", r.path("failed"))
	r.old.exits(t, -1, "run", r.planThatIsKilledOnce(t), "--out", r.path("killed"))

	t.Run("open whole", r.openWhole)
	t.Run("give scripts the same", r.giveScriptsTheSame)
	t.Run("qualify the same build", r.qualifyTheSameBuild)
	t.Run("serve as a reference", r.serveAsReference)
	t.Run("serve as a baseline", r.serveAsBaseline)
	t.Run("resume", r.resume)
	t.Run("triage", r.triage)
}

func (r oldRuns) path(run string) string { return filepath.Join(r.dir, run) }

const (
	tinyLengths = "\n[matrix]\nprompt = 32\ngen = 8\n"
	// noFault never fires. It gives a healthy build the same environment as a faulty one.
	noFault = "nan from=9000"
)

func (r oldRuns) plan(t *testing.T, fault string) string {
	t.Helper()
	return writeFile(t, "plan.toml", quick+faulty(t, "nightly", fault)+r.model+tinyLengths)
}

// planThatIsKilledOnce has a wrapper that kills llamaqual when it first comes to the second cell.
func (r oldRuns) planThatIsKilledOnce(t *testing.T) string {
	t.Helper()
	killer := writeFile(t, "killer", "#!/bin/sh\ncase \"$*\" in *'-ub 128'*) mkdir \"$0.done\" && kill -9 $PPID && exit;; esac\nexec \"$@\"\n")
	return writeFile(t, "plan.toml", quick+build(t, "nightly", "b9222")+fmt.Sprintf("wrapper = [%q]\n", killer)+r.model+tinyLengths+"ubatch = [64, 128]\n")
}

// tonight makes a run with the program under test.
func (r oldRuns) tonight(t *testing.T, code int, fault string, args ...string) ran {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "tonight")
	return openRun(t, dir, r.now.exits(t, code, append([]string{"run", r.plan(t, fault), "--out", dir}, args...)...))
}

func (r oldRuns) openWhole(t *testing.T) {
	for _, run := range []string{"good", "failed", "killed"} {
		report := r.old.exits(t, 0, "report", r.path(run), "--format", "json").stdout
		for _, source := range []string{r.path(run), writeFile(t, "report.json", report)} {
			wantKept(t, jsonValues(t, run, report), jsonValues(t, run, r.now.exits(t, 0, "report", source, "--format", "json").stdout))
		}
	}
}

// qualifyTheSameBuild repeats the good run. Every cell must take its numbers from that, which holds the prompts and the probe in place.
func (r oldRuns) qualifyTheSameBuild(t *testing.T) {
	// The speeds are from a busy machine, and must not decide this test.
	again := r.tonight(t, 0, noFault, "-m", "probe", "-r", "3", "--baseline", r.path("good"), "--slower", "99%")
	for _, model := range []string{"mine", "probe"} {
		c := again.cell(model)
		if wantNumbersFrom(t, "run good", c); !c.BaselineRan {
			t.Errorf("%s found no counterpart in the baseline", c.ID)
		}
	}
	for _, name := range []string{"manifest.json", "cells.jsonl"} {
		fields := func(dir string) promises {
			text, err := os.ReadFile(filepath.Join(dir, name))
			stopOn(t, err)
			return jsonFields(t, name, string(text))
		}
		wantKept(t, fields(r.path("good")), fields(again.dir))
	}
}

func wantNumbersFrom(t *testing.T, reference string, c results.Cell) {
	t.Helper()
	if c.Numeric == nil || c.Numeric.Reference != reference {
		t.Errorf("%s was not compared with %s: %+v", c.ID, reference, c.Numeric)
	}
}

// The build's own CPU shares the noise, so only the stored numbers can show it.
func (r oldRuns) serveAsReference(t *testing.T) {
	noisy := r.tonight(t, 1, "noise sigma=0.3 model=mine", "--max-drift", "0.1", "--reference", r.path("good"))
	noisy.want(results.Drift, "run good", "mine")
	wantNumbersFrom(t, "run good", noisy.cell("mine"))
}

func (r oldRuns) serveAsBaseline(t *testing.T) {
	r.tonight(t, 1, "slow ms=250 path=prompt model=mine", "--baseline", r.path("good"), "--slower", "30%").want(results.Slower, "pp", "mine")
}

func (r oldRuns) resume(t *testing.T) {
	before := openRun(t, r.path("killed"), outcome{})
	first := before.cell("ubatch=64")
	if first.PP == nil || before.cell("ubatch=128").PP != nil {
		t.Fatal("the release was not killed between its two cells")
	}
	after := openRun(t, before.dir, r.now.exits(t, 0, "run", "--out", before.dir, "--resume"))
	after.want(results.Pass, "", "ubatch=64")
	after.want(results.Pass, "", "ubatch=128")
	if kept := after.cell("ubatch=64"); kept.PP == nil || kept.PP.Median != first.PP.Median {
		t.Errorf("%s was lost or measured again", first.ID)
	}
}

func (r oldRuns) triage(t *testing.T) {
	failed := openRun(t, r.path("failed"), outcome{})
	f, _ := failed.triaged(0)
	if wantShortest(t, f, 390, 410); f.ID != failed.cell("p420").ID || f.Status != results.Reproduced {
		t.Errorf("%+v", f)
	}
}
