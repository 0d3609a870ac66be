package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// Faults that lie outside a cell's own first requests, or behind an excuse, must reject all the same.

const onlyConcurrent = "repetitions = 1\nworkloads = [\"concurrent\"]\nslower = \"99%\"\n"

func TestAMissOnBothExcusesOnlyWhatTheReferenceCouldHaveWritten(t *testing.T) {
	t.Parallel()
	// Past 500 tokens the model is made weak on every build, and one of them also garbles.
	const weak = "misread from=500 model=mine"
	rest := ownModel(t) + lengths(640) + onlyAsReference
	r := runPlan(t, 1, cleanReference+quick+faulty(t, "clean", weak)+faulty(t, "same", weak)+faulty(t, "garbles", weak+" source=60")+rest)
	r.want(results.Corrupt, "the reference is not right either, but finds token", "garbles")
	r.want(results.Pass, "", "same")
	wantText(t, strings.Join(r.cell("same").Notes, "\n"), "the reference too misses")
}

func TestAStoredReferenceConvictsABuildWhoseOwnCPUAgreesWithIt(t *testing.T) {
	t.Parallel()
	rest := ownModel(t) + lengths(256)
	good := runPlan(t, 0, quick+build(t, "cpu", "b9222")+rest)
	r := runPlan(t, 1, quick+faulty(t, "cpu", "misread model=mine")+rest, "--reference", good.dir)
	r.want(results.Corrupt, "unlikely", "cpu")
}

func TestAWorkloadThatTheBaselineRanMustFit(t *testing.T) {
	t.Parallel()
	dies := faulty(t, "dies", "crash concurrent say=CUDA_error:_out_of_memory")
	refuses := faulty(t, "refuses", "oom ctx=900")
	r := runPlan(t, 1, "baseline = \"old\"\n"+onlyConcurrent+build(t, "old", "b9222")+dies+refuses+lengths(64))
	r.want(results.Skipped, "(concurrent request", "dies")
	r.want(results.Skipped, "(concurrent workload)", "refuses")
	wantText(t, r.stdout, "old is qualified", "dies is rejected", "refuses is rejected", "the baseline ran it")

	// Tonight the workloads fall to a cell that the stored run does not have.
	stored := runPlan(t, 0, onlyConcurrent+build(t, "dies", "b9222")+lengths(64))
	runPlan(t, 1, onlyConcurrent+dies+lengths(48), "--baseline", stored.dir)

	// With no baseline, a death is still a finding, and a process that does not fit is a footnote.
	r = runPlan(t, 0, onlyConcurrent+dies+refuses+lengths(64))
	r.want(results.Skipped, "out of memory", "dies")
	r.want(results.Pass, "", "refuses")
}

func TestAStoredBaselineHoldsWhenTheCellIsTriedAgain(t *testing.T) {
	t.Parallel()
	const top = quick + "slower = \"99%\"\n"
	stored := runPlan(t, 0, top+build(t, "b", "b9222")+lengths(128, 512))
	r := runPlan(t, 1, top+faulty(t, "b", "crash from=500 say=CUDA_error:_out_of_memory")+lengths(128, 512, 1024), "--baseline", stored.dir)
	r.want(results.Skipped, "out of memory", "p512")
	wantText(t, r.stdout, "the baseline ran it")
}

func TestPlacementHoldsForEveryProcess(t *testing.T) {
	t.Parallel()
	const loseGPU = "export VK_DRIVER_FILES=/nonexistent; unset GGML_VK_VISIBLE_DEVICES"
	mesa, rest := enginetest.Mesa26(t), ownModel(t)+"\n[matrix]\nprompt = 32\ngen = 0\nngl = \"all\"\n"
	second := scriptedBuild(t, "second", `case "$*" in *"-np 2"*) `+loseGPU+`;; esac`, mesa, noCoopmat)
	runPlan(t, 1, onlyConcurrent+second+rest, "--allow-software", "--reference-budget", "0s").want(results.Fallback, "in the process for concurrent", "second")

	// This one is slow in its first process for the model, and finds no GPU in the later ones.
	script := fmt.Sprintf(`case "$*" in *mine*) mkdir '%s' 2>/dev/null || { %s; };; esac`, filepath.Join(t.TempDir(), "seen"), loseGPU)
	retested := scriptedBuild(t, "retested", script, mesa, noCoopmat, enginetest.Fault(t, "slow ms=1500 path=prompt model=mine request=2"))
	plan := "baseline = \"old\"\nreference_budget = \"0s\"\n" + quick + build(t, "old", "b9222", mesa, noCoopmat) + retested + rest
	runPlan(t, 1, plan, "--allow-software").want(results.Fallback, "in a retest's process", "retested")
}

func TestARetestCarriesTheLoadThatShowedTheLoss(t *testing.T) {
	t.Parallel()
	wantSlowerOnceUsed(t, "request=7")
}

// wantSlowerOnceUsed tries a build that slows down from the given onset.
// Each decode call sleeps, so that the speeds do not depend on how busy the machine is.
func wantSlowerOnceUsed(t *testing.T, onset string) {
	t.Helper()
	// Only the last cell is sure to be timed late enough, as each cell before it makes 14 decode calls or more.
	// A fresh process for it alone would be done before that.
	const rest = "\n[matrix]\ngen = 0\nprompt = [32, 34, 38]\n[[exclude]]\nbuild = \"old\"\nprompt = \"<38\"\n"
	const top = "baseline = \"old\"\nslower = \"50%\"\nrepetitions = 2\nworkloads = []\nreference_budget = \"0s\"\n"
	plan := top + faulty(t, "old", "slow ms=1 path=prompt always=40") + faulty(t, "used", "slow ms=200 path=prompt always=40 "+onset) + rest
	runPlan(t, 1, plan).want(results.Slower, "pp", "used", "p38")
}

func TestACorruptBuildsSpeedIsNotRetested(t *testing.T) {
	t.Parallel()
	plan := "baseline = \"old\"\n" + quick + build(t, "old", "b9222") +
		scriptedBuild(t, "bad", `case "$*" in *"-ub 64"*) export FAULT="spam token=309";; esac`, enginetest.Fault(t, "slow ms=500 path=prompt")) +
		"\n[matrix]\nprompt = 32\ngen = 0\nubatch = [64, 512]\n"
	r := runPlan(t, 1, plan)
	r.want(results.Corrupt, "reserved-tokens", "bad", "ubatch=64")
	if wantText(t, strings.Join(r.cell("bad", "ubatch=512").Notes, "\n"), "was not retested"); strings.Contains(r.stderr, "retesting") {
		t.Error(r.stderr)
	}
}

func TestDriftNamesWhereItBegins(t *testing.T) {
	t.Parallel()
	// The ragged prompt has 255 tokens, so position 274 gives the odds of token 21. The second fault begins among the batches.
	r := runPlan(t, 1, zooPlan(t, quick, "noise sigma=0.5 from=274 path=gen", faulty(t, "late", "noise sigma=0.5 from=340 path=prompt")+lengths(256)))
	r.want(results.Drift, "from token 21;", "nightly")
	r.want(results.Drift, "on the prompt path, from token 117;", "late")
}

func TestAModelThatLoopsInOneExerciseOnEveryBuildPasses(t *testing.T) {
	t.Parallel()
	const top = "repetitions = 1\nworkloads = [\"long-generation\"]\n"
	r := runPlan(t, 0, top+faulty(t, "cpu", "loop period=7 after=2 from=400 model=mine")+ownModel(t)+lengths(128)+"ctx = 512\n", "--strict")
	r.want(results.Pass, "", "cpu")
	wantText(t, r.stdout, "1 of 1 cells passed", "not held against the build")
}
