//go:build long

package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func TestLongTriageOfMesa26(t *testing.T) {
	plan := writeFile(t, "plan.toml", quick+build(t, "mesa26", "b9222", enginetest.Mesa26(t))+"allow_software = true\n"+lengths(256)+"ngl = \"all\"\n")
	dir := t.TempDir()
	r := openRun(t, dir, finish(t, program(t, "run", plan, "--out", dir)))
	if r.Verdict == results.Qualified {
		t.Skip("this processor does not show the fault; the other triage tests inject theirs")
	}
	began := time.Now()
	f, bundle := r.triaged(0, "--budget", "2h")
	t.Log("triage took", time.Since(began).Round(time.Second))
	wantShortest(t, f, 1, 129)
	if !slices.Contains(f.Cures, "GGML_VK_DISABLE_COOPMAT=1") || !f.RoundLengthsPass {
		t.Errorf("%+v", f)
	}
	_, noCures, _ := strings.Cut(f.Summary[2], "and not by")
	wantText(t, noCures, "-fa off", "the CPU passes")
	reproduce(t, 1, bundle)
	reproduce(t, 0, bundle, "GGML_VK_DISABLE_COOPMAT=1")
}

func TestLongTriageOfCaseB(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, quick+faulty(t, "cuda", "loop period=7 after=2 from=500 model=mine")+ownModel(t)+"\n[matrix]\ngen = 96\nprompt = [256, 640]\n")
	f, _ := r.triaged(0)
	wantShortest(t, f, 490, 510)
	wantText(t, f.Summary[2], "look at the model file")
}

func TestLongTriageOfCaseE(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, zooPlan(t, quick, "misread from=400 unless=GGML_CUDA_DISABLE_FUSION", ownModel(t)+lengths(512)))
	f, bundle := r.triaged(0)
	if wantShortest(t, f, 392, 408); !slices.Equal(f.Cures, []string{"GGML_CUDA_DISABLE_FUSION=1"}) {
		t.Errorf("%+v", f)
	}
	wantText(t, f.Summary[2], "build clean passes")
	reproduce(t, 1, bundle)
}

func TestLongTriageOfOtherFaults(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault, top, summary string
		script              int
	}{
		"crash":      {"crash from=300", quick, "a threshold", 1},
		"load":       {"crash at=load model=mine", quick, "5 of 5", 1},
		"hang":       {"hang from=300", quick + "timeout = \"2s\"\n", "a threshold", 1},
		"drift":      {"noise sigma=0.6 model=mine", quick + "max_drift = 0.2\n", "no length tried passes", 125},
		"later":      {"spam token=309 request=4 model=mine", "repetitions = 4\nworkloads = []\n", "up to 12 times", 1},
		"chance":     {"spam token=309 chance=0.4 model=mine", "repetitions = 24\nworkloads = []\n", "fresh processes", -1},
		"concurrent": {"spam token=309 concurrent", "repetitions = 1\nworkloads = [\"concurrent\"]\n", "fresh processes", -1},
		"warm cache": {"spam token=309 cached from=440", "repetitions = 1\nworkloads = [\"later-turn\"]\n", "5 of 5", 1},
		"image":      {"spam token=309 image", "repetitions = 1\nworkloads = [\"image\"]\n", "5 of 5", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prompt := 320
			if name == "warm cache" {
				prompt = 128
			}
			f, bundle := runPlan(t, 1, zooPlan(t, test.top, test.fault, visionProbe(t)+lengths(prompt))).triaged(0)
			if wantText(t, strings.Join(f.Summary, " "), test.summary); len(f.Cures) > 0 {
				t.Errorf("nothing cures this fault, yet %v did", f.Cures)
			}
			if test.script >= 0 {
				t.Log(reproduce(t, test.script, bundle))
			}
		})
	}
}

func TestLongTriageBisectsBuildsAndFollowsARun(t *testing.T) {
	t.Parallel()
	const fault = "nan from=100"
	plan := quick + build(t, "b1", "b8224") + build(t, "b2", "b9222") + faulty(t, "b3", fault) + faulty(t, "b4", fault) +
		lengths(128) + "\n[[exclude]]\nbuild = [\"b1\", \"b2\", \"b3\"]\n"
	r := runPlan(t, 1, plan)
	if f, _ := r.triaged(0, "build=b4", "--builds", "b1,b2,b3,b4"); f.FirstBad != "b3" || f.LastGood != "b2" {
		t.Errorf("%+v", f)
	}
	// Only b3's probe has failed. A folder is run as b3 is, but this one drops the fault.
	sound := writeFile(t, "llama-server", "#!/bin/sh\nunset LD_PRELOAD\nexec '"+enginetest.Build(t, "b9222")+"/bin/llama-server' \"$@\"\n")
	if f, _ := r.triaged(0, "b3/probe", "--builds", sound+","+enginetest.Build(t, "b9222")); f.LastGood != sound {
		t.Errorf("%+v", f)
	}
	cmd := program(t, "triage", r.dir, "build=b4", "--budget", "10s")
	cmd.Env = append(os.Environ(), "GGML_NEW_SINCE=1")
	wantText(t, finish(t, cmd).stdout, "has changed since the run", "env GGML_NEW_SINCE")
	wantText(t, runPlan(t, 1, quick+faulty(t, "nightly", fault)+lengths(128), "--triage").stderr, "Scripts and issue text")
}
