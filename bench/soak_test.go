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

func TestAHotCardStopsTheSoak(t *testing.T) {
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	usual := soak.Watch
	soak.Watch = func([]devices.GPU) soak.Sensors { return &warmingCard{} }
	defer func() { soak.Watch = usual }()

	plan := &matrix.Plan{Builds: []matrix.BuildSpec{{Path: enginetest.Build(t, "b9222"), Device: "none"}}}
	m, err := plan.Expand()
	must(t, err)
	must(t, MakeSoak(t.Context(), m, matrix.SoakOrder{For: time.Minute, Memory: "16MiB"}))
	plan.Soak.MaxTemperature = 75
	m, err = plan.Expand()
	must(t, err)
	job, err := Prepare(t.Context(), m, Options{Out: t.TempDir()})
	must(t, err)
	run, err := job.Run(t.Context())
	if c := run.Cells[0]; err == nil || run.Verdict != results.Inconclusive || c.Soak.Seconds > 30 || c.Usage.TokensPerJoule == nil ||
		!strings.Contains(results.Worst(c.Findings).Detail, "Kestrel reached 80 °C, and the limit is 75") {
		t.Errorf("%s, %v: %+v", run.Verdict, err, c.Findings)
	}
}
