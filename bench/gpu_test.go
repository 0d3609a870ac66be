//go:build gpu

package bench_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// TestHealthyDrift prints how far each built-in model lies on a GPU from the same build's CPU, which is what the limits must allow for.
func TestHealthyDrift(t *testing.T) {
	path, _, _ := enginetest.UnderTest(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := engine.FindServer(path)
	check(err)
	offered, _ := engine.Build{Server: server}.Quants(t.Context()) // Without llama-quantize there is still F16.
	plan := &matrix.Plan{Repetitions: 1, Timeout: "10m", Workloads: "none", Matrix: matrix.Table{"ngl": "all", "prompt": 130, "gen": 8},
		Builds: []matrix.BuildSpec{{Name: "gpu", Path: server, AllowSoftware: os.Getenv("SOFTWARE") != ""}}}
	for _, name := range probe.Names() {
		quants := []string{"Q8_0", "Q4_K_M"}
		if probe.Specialist(name) {
			quants = nil
		}
		if name == "probe-moe" || name == "probe-sinks" {
			quants = append(quants, "MXFP4_MOE")
		}
		quants = slices.DeleteFunc(quants, func(q string) bool { return !slices.Contains(offered, q) })
		plan.Models = append(plan.Models, matrix.ModelSpec{Builtin: name, Quants: append([]string{"F16"}, quants...)})
	}
	m, err := plan.Expand()
	check(err)
	job, err := bench.Prepare(t.Context(), m, bench.Options{Out: filepath.Join(t.TempDir(), "run")})
	check(err)
	run, err := job.Run(t.Context())
	check(err)
	t.Logf("%+v", run.Builds[0].Stack.Devices)
	for _, c := range run.Cells {
		if c.Numeric != nil {
			t.Logf("%-14s %-9s drift %.3f, limit %g", c.Model, c.Quant, c.Numeric.Figure(), c.Numeric.Limit)
		}
		if c.Verdict != results.Pass || c.Numeric == nil {
			t.Errorf("%s is %s: %s %v", c.Key, c.Verdict, results.Worst(c.Findings).Detail, c.Notes)
		}
	}
}
