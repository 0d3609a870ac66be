package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func TestSelftestIsAnOrdinaryPlan(t *testing.T) {
	t.Parallel()
	builds := []string{"--build", "old=" + enginetest.Build(t, "b5649"), "--build", "new=" + enginetest.Build(t, "b9222")}
	listed := llamaqual(t, 0, append([]string{"selftest", "--dry-run"}, builds...)...).stdout
	wantText(t, listed, "new/probe-head64/IQ1_S/", "old/probe-swa256/F16/", "new/probe-moe/MXFP4_MOE/", "flash_attn=off", "cache_type_v=q8_0")
	plan := llamaqual(t, 0, append([]string{"selftest", "--print-plan"}, builds...)...).stdout
	if again := llamaqual(t, 0, "run", writeFile(t, "mine.toml", plan), "--dry-run").stdout; again != listed {
		t.Errorf("the printed plan has other cells:\n%s", again)
	}

	// A few of its cells, on a build from before MXFP4.
	r := runPlan(t, 0, quick+build(t, "old", "b5649")+build(t, "new", "b9222")+
		"\n[[model]]\nbuiltin = \"probe-moe\"\nquants = [\"MXFP4_MOE\"]\n\n[[model]]\nbuiltin = \"probe-swa256\"\n"+lengths(32))
	if !regexp.MustCompile(`old +quant +F16 +MXFP4_MOE`).MatchString(r.stdout) {
		t.Errorf("the quant should show as not covered:\n%s", r.stdout)
	}
	wantText(t, r.stdout, "old is qualified", "do not predict")
}

// oneKernelFaults each spoil one kernel by 5%, which leaves the text right.
var oneKernelFaults = map[string]string{
	"scale factor=1.05 type=q5_0": "from weight type q5_0",
	"scale factor=1.05 head=128":  "from head size 128",
	"scale factor=1.05 experts":   "from the expert path",
}

func TestTheMainKernelsGetAVerdictBeforeOtherQuantsAreWaitedFor(t *testing.T) {
	t.Parallel()
	models := "\n[[model]]\nbuiltin = \"probe-head64\"\nquants = [\"Q2_K_S\", \"Q5_1\", \"Q8_0\"]\n"
	for _, name := range []string{"probe", "probe-head128", "probe-moe"} {
		models += fmt.Sprintf("\n[[model]]\nbuiltin = %q\n", name)
	}
	dir, cached := filepath.Join(t.TempDir(), "run"), t.TempDir()
	cmd := program(t, "run", "--out", dir, writeFile(t, "plan.toml", quick+faulty(t, "new", "spam token=300 model=Q8_0")+models+"\n[matrix]\nprompt = 66\ngen = 2\n"))
	cmd.Env = append(cmd.Env, "LLAMAQUAL_CACHE="+cached)
	r := openRun(t, dir, finish(t, cmd))
	if !regexp.MustCompile(`(?s)making probe-head64 Q8_0.*first verdict on new's main kernels: corrupt \(3 of 4 cells passed\).*making probe-head64 Q5_1.*making probe-head64 Q2_K_S`).MatchString(r.stderr) {
		t.Error(r.outcome)
	}
	for _, m := range r.Models {
		if sum, err := cache.Hash(m.Path); err != nil || m.SHA256 != sum || r.Builds[0].Stack.Models[m.Name+"/"+m.Quant] != sum {
			t.Errorf("%s %s is not on record with its own hash: %v", m.Name, m.Quant, err)
		}
	}
	r.want(results.Pass, "", "Q2_K_S")
	// A quant that does not recite may be its maker's fault, so no other build is to get it.
	for quant, want := range map[string]int{"Q5_1": 1, "Q8_0": 0} {
		if shared, _ := filepath.Glob(filepath.Join(cached, "models", "probe-head64-"+quant+"-"+strings.Repeat("?", 16)+".gguf")); len(shared) != want {
			t.Errorf("%s is shared as %v", quant, shared)
		}
	}
}

func TestSummaryNamesTheOneFactor(t *testing.T) {
	t.Parallel()
	var models string
	for _, model := range [][2]string{{"head64", `"F16", "Q5_0"`}, {"head128", `"F16"`}, {"moe", `"F16"`}} {
		models += fmt.Sprintf("\n[[model]]\nbuiltin = \"probe-%s\"\nquants = [%s]\n", model[0], model[1])
	}
	for fault, factor := range oneKernelFaults {
		wantText(t, runPlan(t, 1, zooPlan(t, quick, fault, models+"\n[matrix]\nprompt = 66\ngen = 2\n")).stdout, factor)
	}
}
