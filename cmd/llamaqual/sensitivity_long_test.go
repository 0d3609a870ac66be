//go:build real && long

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// warnings counts those of healthy cells, and logs how far they drift as multiples of their noise, from which the limits are set.
func warnings(t *testing.T, r ran) (warned int64) {
	t.Helper()
	ratios := map[string][]float64{}
	for _, c := range r.Cells {
		if c.Verdict != results.Pass || c.Numeric == nil || c.Sweep == nil || c.Sweep.Numeric == nil {
			t.Errorf("%s is %s: %+v %v", c.ID, c.Verdict, c.Findings, c.Notes)
			continue
		}
		for part, n := range map[string]*results.Numeric{"whole": c.Numeric, "slice": c.Sweep.Numeric} {
			if n.Noise != nil {
				ratios[part] = append(ratios[part], n.Figure() / *n.Noise)
			}
		}
		if c.Numeric.Warns() || c.Sweep.Numeric.Warns() {
			warned++
			t.Logf("%s warns: %v", c.ID, c.Notes)
		}
	}
	for part, all := range ratios {
		slices.Sort(all)
		t.Logf("%s: %.2f times the noise at the median, and %.2f at most", part, all[len(all)/2], all[len(all)-1])
	}
	t.Logf("%d cells, %d warnings", len(r.Cells), warned)
	return warned
}

func TestLongNoFalseAlarmOnTrainedModels(t *testing.T) {
	t.Parallel()
	var warned atomic.Int64
	t.Cleanup(func() {
		if warned.Load() > 5 {
			t.Error("over 1% of the 502 cells warn")
		}
	})
	const quants = `"Q8_0", "Q6_K", "Q5_0", "Q4_K_M", "Q4_0"`
	prompts := map[string]string{"smollm2": "48, 72, 130", "distilgpt2": "36, 40, 44, 48, 52, 56, 60, 66, 72, 96, 130"}
	for name, model := range map[string]string{
		"smollm2": trained(t, quants), "distilgpt2": fmt.Sprintf("\n[[model]]\npath = %q\nquants = [%s]\n", enginetest.OlderModel(t), quants),
	} {
		t.Run(name+" on the CPU", func(t *testing.T) {
			t.Parallel()
			// The reference differs from itself only without flash attention.
			plan := "reference = \"b9222\"\n" + patient + quick + build(t, "b9222", "b9222") + build(t, "b7327", "b7327") + build(t, "b5649", "b5649") + model +
				"\n[matrix]\ngen = 2\nprompt = [" + prompts[name] + "]\n\n[[group]]\nflash_attn = \"off\"\n" +
				"\n[[group]]\nbuild = [\"b7327\", \"b5649\"]\n\n[[group]]\nbuild = [\"b7327\", \"b5649\"]\ncache_type_k = \"q8_0\"\ncache_type_v = \"q8_0\"\n"
			warned.Add(warnings(t, runPlan(t, 0, plan)))
		})
		t.Run(name+" on Vulkan", func(t *testing.T) {
			t.Parallel()
			warned.Add(warnings(t, runPlan(t, 0, patient+quick+build(t, "vulkan", "b9222", enginetest.Mesa26(t), noCoopmat)+model+
				"\n[matrix]\ngen = 2\nprompt = [40, 56, 72]\n", "--allow-software", "--quants", "Q8_0,Q4_0")))
		})
	}
}

func TestLongSmallFaultsOnATrainedModel(t *testing.T) {
	t.Parallel()
	rejects := map[string]bool{"noise sigma=0.3": true, "noise sigma=0.15": false, "spam token=300 batch=7": true, "garble above=32768": true,
		"scale factor=1.05 tensor=ffn_down": false, "scale factor=1.05 tensor=ffn_gate": false, "scale factor=1.05 tensor=ffn_up": false,
		"scale factor=1.05 tensor=attn_v": false, "scale factor=1.05 tensor=attn_output": false}
	for fault, must := range rejects {
		plan := zooPlan(t, quick, fault+" model=smollm2", trained(t, `"Q8_0"`)+"\n[matrix]\nprompt = 160\ngen = 2\n")
		dir := filepath.Join(t.TempDir(), "run")
		c := openRun(t, dir, finish(t, program(t, "run", writeFile(t, "plan.toml", plan), "--out", dir))).cell("nightly")
		if c.Sweep != nil && c.Sweep.Numeric != nil {
			t.Logf("%s: %s, with %.3f on the slice", fault, c.Verdict, c.Sweep.Numeric.Figure())
		}
		if !c.Verdict.Rejects() && (must || !c.Sweep.Numeric.Warns()) {
			t.Errorf("%s was missed: %+v", fault, c.Sweep.Numeric)
		}
	}
}

func TestLongSelftestOfAModelShowsTheMesaFault(t *testing.T) {
	if env := enginetest.Mesa26(t); showsMesaFault(t, env) {
		selftest(t, 1, env, "--build", enginetest.Build(t, "b9222"), "-m", enginetest.TrainedModel(t))
	}
}

func TestLongNarrowFaultsShowInTheSelftest(t *testing.T) {
	for _, fault := range []string{"spam token=71 batch=3", "spam token=71 path=prompt from=720 until=900", "garble above=131072", "spam token=71 request=8"} {
		selftest(t, 1, nil, "--build", faultyFolder(t, fault))
	}
}
