//go:build real && long

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

const (
	patient = "timeout = \"15m\"\n"
	// caches crosses flash attention with the cache types that it allows.
	caches = "\n[[group]]\nflash_attn = [\"on\", \"off\"]\n\n[[group]]\ncache_type_k = \"q8_0\"\ncache_type_v = \"q8_0\"\n"
)

// wantAllHealthy logs the highest drift of each build, from which the limits are set.
func wantAllHealthy(t *testing.T, r ran, cells int) {
	t.Helper()
	highest := map[string]float64{}
	for _, c := range r.Cells {
		if c.Verdict != results.Pass || slices.ContainsFunc(c.Notes, func(note string) bool { return strings.Contains(note, "drift is above") }) {
			t.Errorf("a false alarm at %s: %+v %v", c.ID, c.Findings, c.Notes)
		}
		if c.Numeric != nil {
			highest[c.Build] = max(highest[c.Build], c.Numeric.Figure())
		}
	}
	if t.Logf("%d cells, highest drift %v", len(r.Cells), highest); len(r.Cells) < cells {
		t.Errorf("want at least %d cells", cells)
	}
}

func TestLongNoFalseAlarmOnTheProbe(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, "reference = \"b9222\"\n"+patient+quick+build(t, "b9222", "b9222")+build(t, "b7327", "b7327")+build(t, "b5649", "b5649")+
		"\n[[model]]\nbuiltin = \"probe\"\nquants = [\"F16\", \"Q8_0\", \"Q4_K_M\", \"Q4_0\", \"Q2_K\"]\n"+lengths(64, 130, 256, 400)+caches)
	wantAllHealthy(t, r, 180)
}

func TestLongNoFalseAlarmOnOtherVulkanStacks(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, patient+quick+build(t, "b8224-mesa26", "b8224", enginetest.Mesa26(t))+build(t, "b9222-system", "b9222", enginetest.SystemMesa(t))+
		lengths(130, 256)+"ngl = [2, \"all\"]\nflash_attn = [\"on\", \"off\"]\n", "--allow-software")
	wantAllHealthy(t, r, 16)
}

func selftest(t *testing.T, code int, env map[string]string, args ...string) ran {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	cmd := program(t, append([]string{"selftest", "--allow-software", "--out", dir}, args...)...)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	r := openRun(t, dir, finish(t, cmd))
	_, summary, _ := strings.Cut(r.stdout, "covering")
	if t.Log(summary); r.code != code {
		t.Errorf("want exit %d, got %d", code, r.code)
	}
	return r
}

func TestLongSelftestOnTheCPU(t *testing.T) {
	selftest(t, 0, nil, "--build", enginetest.Build(t, "b9222"), "--build", enginetest.Build(t, "b7327"), "--reference", "b9222")
}

func TestLongSelftestOnVulkan(t *testing.T) {
	env := enginetest.Mesa26(t)
	if showsMesaFault(t, env) {
		selftest(t, 1, env, "--build", enginetest.Build(t, "b9222"))
	}
	env["GGML_VK_DISABLE_COOPMAT"] = "1"
	selftest(t, 0, env, "--build", enginetest.Build(t, "b9222"))
}

func TestLongSelftestNamesTheOneFactor(t *testing.T) {
	args := []string{"--build", "clean=" + enginetest.Build(t, "b9222"), "--reference", "clean"}
	var factors []string
	for fault, factor := range oneKernelFaults {
		args, factors = append(args, "--build", fmt.Sprint("faulty", len(factors), "=", faultyFolder(t, fault))), append(factors, factor)
	}
	wantText(t, selftest(t, 1, nil, args...).stdout, append(factors, "clean is qualified")...)
}

// raceOutcomes runs build 9222 against the build named "new", and counts the findings of slowness.
func raceOutcomes(t *testing.T, contender string, runs int) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for range runs {
		dir := filepath.Join(t.TempDir(), "run")
		plan := "baseline = \"old\"\nrepetitions = 3\nworkloads = []\nreference_budget = \"0s\"\n" + build(t, "old", "b9222") + contender +
			trained(t, `"Q8_0"`) + "\n[matrix]\nprompt = 96\ngen = 8\n"
		c := openRun(t, dir, finish(t, program(t, "run", writeFile(t, "plan.toml", plan), "--out", dir))).cell("new")
		for _, f := range c.Findings {
			counts[f.Check]++
		}
		counts[string(c.Verdict)]++
		counts["retested"] += min(1, len(c.Retests))
		t.Logf("%s %+v", c.Verdict, c.Retests)
	}
	t.Logf("in %d runs: %v", runs, counts)
	return counts
}

func TestLongABuildIsNeverSlowerThanItself(t *testing.T) {
	if counts := raceOutcomes(t, build(t, "new", "b9222"), 20); counts["pass"] < 20 {
		t.Error("a false alarm")
	}
}

func TestLongARetestWaitsUntilTheCardIsAsHot(t *testing.T) {
	wantSlowerOnceUsed(t, "uptime=1")
}

func TestLongSlowerPromptsAreCaught(t *testing.T) {
	if counts := raceOutcomes(t, faulty(t, "new", "slow percent=25 path=prompt"), 10); counts["pp"] < 9 || counts["tg"] > 0 {
		t.Error("want pp in nine runs or more, and tg in none")
	}
}
