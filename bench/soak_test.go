//go:build linux

package bench

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/soak"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A warmingCard gains ten degrees with each span.
type warmingCard struct{ spans atomic.Int64 }

func (c *warmingCard) Peek() devices.Usage {
	return devices.Usage{GPUs: []devices.GPUUsage{{Name: "Kestrel", PeakTempC: new(50 + 10*float64(c.spans.Load())), MeanPowerW: new(200.0)}}}
}
func (c *warmingCard) Take() devices.Usage { defer c.spans.Add(1); return c.Peek() }
func (c *warmingCard) Stop() devices.Usage { return c.Peek() }

// soaked runs a soak of the least ballast on the CPU, with a plan that no flag could give.
func soaked(t *testing.T, build matrix.BuildSpec, length time.Duration, change func(*matrix.Soak)) (*results.Run, error) {
	t.Helper()
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	build.Name, build.Path, build.Device, build.Args = "cpu", enginetest.Build(t, "b9222"), "none", []string{"-t", "1"}
	plan := &matrix.Plan{Builds: []matrix.BuildSpec{build}}
	m, err := plan.Expand()
	must(t, err)
	must(t, MakeSoak(t.Context(), m, matrix.SoakOrder{For: length, Memory: "16MiB"}))
	change(plan.Soak)
	m, err = plan.Expand()
	must(t, err)
	job, err := Prepare(t.Context(), m, Options{Out: t.TempDir()})
	must(t, err)
	return job.Run(t.Context())
}

func TestAHotCardStopsTheSoak(t *testing.T) {
	usual := soak.Watch
	soak.Watch = func([]devices.GPU) soak.Sensors { return &warmingCard{} }
	defer func() { soak.Watch = usual }()
	run, err := soaked(t, matrix.BuildSpec{}, time.Minute, func(s *matrix.Soak) { s.MaxTemperature = 75 })
	if c := run.Cells[0]; err == nil || run.Verdict != results.Inconclusive || c.Soak.Seconds > 30 || c.Usage.TokensPerJoule == nil ||
		!strings.Contains(results.Worst(c.Findings).Detail, "Kestrel reached 80 °C, and the limit is 75") {
		t.Errorf("%s, %v: %+v", run.Verdict, err, c.Findings)
	}
}
