package bandwidth

import (
	"math"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func TestAShareIsGivenOnlyWhereBothFiguresAreKnown(t *testing.T) {
	type edit func(*results.Run, *results.Model, *results.Cell)
	for name, test := range map[string]struct {
		edit edit
		want float64
	}{
		"a dense model on one GPU": {func(*results.Run, *results.Model, *results.Cell) {}, 0.5},
		"a stated bandwidth":       {func(r *results.Run, _ *results.Model, c *results.Cell) { r.Bandwidth, c.NGL = 600e9, 0 }, 0.8},
		"a run's own count":        {func(r *results.Run, m *results.Model, _ *results.Cell) { r.Imported, m.TokenBytes = false, 2.4e9 }, 0.25},
		"a run without one":        {func(r *results.Run, _ *results.Model, _ *results.Cell) { r.Imported = false }, 0},
		"experts":                  {func(_ *results.Run, m *results.Model, _ *results.Cell) { m.Type = "gemma4 26B.A4B Q4_0" }, 0},
		"experts, by their number": {func(_ *results.Run, m *results.Model, _ *results.Cell) { m.Params = 46.7e9 }, 0},
		"a partial offload":        {func(_ *results.Run, _ *results.Model, c *results.Cell) { c.NGL = 20 }, 0},
		"a deep cache":             {func(_ *results.Run, _ *results.Model, c *results.Cell) { c.Depth = 32768 }, 0},
		"a failed cell":            {func(_ *results.Run, _ *results.Model, c *results.Cell) { c.Verdict = results.Corrupt }, 0},
		"several users":            {func(_ *results.Run, _ *results.Model, c *results.Cell) { c.Settings = map[string]string{"users": "4"} }, 0},
		"a laptop's GPU": {func(r *results.Run, _ *results.Model, _ *results.Cell) {
			r.Builds[0].Stack.Devices[0].Description = "NVIDIA GeForce RTX 4090 Laptop GPU"
		}, 0},
	} {
		run := &results.Run{Manifest: results.Manifest{
			Imported: true, Models: []results.Model{{Type: "llama 8B Q4_0", Bytes: 4.8e9, Params: 8e9}},
			Builds: []results.Build{{Stack: results.Stack{Devices: []results.Device{{Description: "AMD Radeon RX 7900 XTX (RADV NAVI31)"}}}}},
		}}
		c := &results.Cell{NGL: 99, Verdict: results.Unchecked, TG: &results.Samples{Median: 100}}
		test.edit(run, &run.Models[0], c)
		if got := Share(run, c); math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%s: got %g, want %g", name, got, test.want)
		}
	}
}
