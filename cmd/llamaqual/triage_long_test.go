//go:build long

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func TestLongTriageOfMesa26(t *testing.T) {
	for name, rest := range map[string]string{
		"corrupt": lengths(256) + "ngl = \"all\"\n",
		"drift":   lengths(256) + "ngl = 2\n",
		"SmolLM2": fmt.Sprintf("\n[[model]]\npath = %q\nquants = [\"Q8_0\"]\n", enginetest.TrainedModel(t)) + lengths(130),
	} {
		t.Run(name, func(t *testing.T) { triageMesa26(t, rest) })
	}
}

func triageMesa26(t *testing.T, rest string) {
	plan := writeFile(t, "plan.toml", quick+build(t, "mesa26", "b9222", enginetest.Mesa26(t))+"allow_software = true\n"+rest)
	dir := t.TempDir()
	r := openRun(t, dir, finish(t, program(t, "run", plan, "--out", dir)))
	if r.Verdict == results.Qualified {
		t.Skip("this processor does not show the fault; the other triage tests inject theirs")
	}
	began := time.Now()
	f, bundle := r.triaged(0, "--budget", "2h")
	t.Log("triage took", time.Since(began).Round(time.Second))
	wantShortest(t, f, 1, 129)
	if !slices.Contains(f.Cures, "GGML_VK_DISABLE_COOPMAT=1") || !f.RoundLengthsPass || (f.Witness != nil && f.Witness.Confirmed) != strings.Contains(rest, "model") {
		t.Errorf("%+v", f)
	}
	if c := f.Culprit; c == nil || c.Op != "MUL_MAT" || c.Type != "f16" || !slices.Contains(c.Tensors, "attn_k") || !slices.Contains(c.Batches, 65) || !slices.Contains(c.PassingBatches, 64) || c.Node == "" {
		t.Errorf("%+v", c)
	}
	wantText(t, f.Summary[len(f.Summary)-1], "It is not cured by", "-fa off")
	// Drift is measured from the CPU, which cannot then be its own control.
	if said := strings.Contains(strings.Join(f.Summary, " "), "The CPU passes"); said != (f.Finding.Verdict == results.Corrupt) {
		t.Errorf("%q", f.Summary)
	}
	bundle = unpacked(t, f, bundle)
	wantText(t, readIn(t, bundle, "issue.md"), "from MUL_MAT f16 on llvmpipe Mesa 26.2.3 (fixed by GGML_VK_DISABLE_COOPMAT=1)")
	reproduce(t, 1, bundle)
	reproduce(t, 0, bundle, "GGML_VK_DISABLE_COOPMAT=1")
}

func TestLongTriageNamesTheKernel(t *testing.T) {
	for _, test := range []struct{ name, fault, model, quant, want string }{
		{"type", "scale factor=1.1 type=q6_K offloaded", "probe-head64", "Q4_K_M", "MUL_MAT of q6_K"},
		{"experts", "scale factor=1.05 experts offloaded", "probe-moe", "F16", "MUL_MAT_ID of f16"},
		{"attention", "scale factor=1.1 head=64 offloaded", "probe-head64", "F16", "FLASH_ATTN_EXT of f16"},
		{"logits", "noise sigma=0.5 model=head64", "probe-head64", "F16", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			sound := map[string]string{"GGML_VK_DISABLE_COOPMAT": "1"}
			plan := quick + build(t, "gpu", "b9222", enginetest.Mesa26(t), sound, enginetest.Fault(t, test.fault)) +
				fmt.Sprintf("allow_software = true\n[[model]]\nbuiltin = %q\nquants = [%q]\n", test.model, test.quant) + lengths(64)
			if !strings.Contains(test.fault, "offloaded") {
				// The build's own CPU has this fault too.
				plan = cleanReference + plan + build(t, "clean", "b9222") + onlyAsReference
			}
			f, _ := runPlan(t, 1, plan).triaged(0)
			got := ""
			if c := f.Culprit; c != nil {
				got = c.Op + " of " + c.Type
				wantText(t, c.Node, c.Op)
			}
			if t.Logf("%+v", f.Culprit); got != test.want || (got == "") != (f.NoCulprit != "") {
				t.Errorf("got %q, want %q: %+v", got, test.want, f)
			}
		})
	}
}

func TestLongTriageBisectsReleases(t *testing.T) {
	t.Parallel()
	const firstBad, broken = 9041, 9032 // 9040 is a gap.
	var releases []enginetest.Release
	for n := 9000; n < 9064; n++ {
		tag, first := fmt.Sprint("b", n), fmt.Sprintf("[ %d -ge %d ] || unset LD_PRELOAD", n, firstBad)
		r := enginetest.Release{Tag: tag}
		if n == broken {
			first = "exit 127"
		}
		if n%13 != 0 {
			r.Files = map[string][]byte{enginetest.AssetName(tag, ""): enginetest.Archive(t, map[string]string{"llama-server": enginetest.Launcher(t, "b9222", "llama-server", first)})}
		}
		if n%11 != 9 {
			releases = append(releases, r)
		}
	}
	g := enginetest.NewGitHub(t, releases...)
	r := runPlan(t, 1, quick+faulty(t, "nightly", "nan from=40")+lengths(64))
	for _, span := range []string{"b9000..b9063", "b9000.."} {
		cmd := program(t, "triage", r.dir, "--releases", span, "--format", "json")
		cmd.Env = append(cmd.Env, "GITHUB_API_URL="+g.URL)
		wantText(t, finish(t, cmd).stdout, `"first_bad": "b9041"`, `"last_good": "b9039"`, "https://github.com/ggml-org/llama.cpp/compare/b9039...b9041")
		downloads := strings.Count(g.Requests(), "store /")
		if t.Log(downloads, "downloads"); downloads > 9 {
			t.Error("too many")
		}
	}
}

func TestLongTriageOfASlowerCell(t *testing.T) {
	const fault = "slow ms=20 always=5 unless=FAST"
	plan := "baseline = \"old\"\nrepetitions = 3\nworkloads = []\n" + build(t, "old", "b9222", enginetest.Fault(t, fault), map[string]string{"FAST": "1"}) +
		faulty(t, "new", fault) + "\n[matrix]\nprompt = 40\ngen = 4\n[[toggle]]\nenv = { FAST = \"1\" }\n"
	f, bundle := runPlan(t, 1, plan).triaged(0, "--builds", "old,new")
	if f.Finding.Verdict != results.Slower || f.Status != results.Reproduced || !slices.Equal(f.Cures, []string{"FAST=1"}) || f.FirstBad != "new" {
		t.Errorf("%+v", f)
	}
	wantText(t, reproduce(t, 125, unpacked(t, f, bundle)), "prompt_per_second")
}

func TestLongTriageOfCaseB(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, quick+faulty(t, "cuda", "loop period=7 after=2 from=500 model=mine")+ownModel(t)+"\n[matrix]\ngen = 96\nprompt = [256, 640]\n")
	f, _ := r.triaged(0)
	wantShortest(t, f, 490, 510)
	wantText(t, strings.Join(f.Summary, " "), "look at the model file")
}

func TestLongTriageOfCaseE(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, zooPlan(t, quick, "misread from=400 unless=GGML_CUDA_DISABLE_FUSION", ownModel(t)+lengths(512)))
	f, bundle := r.triaged(0)
	if wantShortest(t, f, 392, 408); !slices.Equal(f.Cures, []string{"GGML_CUDA_DISABLE_FUSION=1"}) {
		t.Errorf("%+v", f)
	}
	wantText(t, strings.ToLower(strings.Join(f.Summary, " ")), "build clean passes")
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
		"drift":      {"noise sigma=0.6 model=mine", quick + "max_drift = 0.2\n", "no length tried passes", 1},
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
