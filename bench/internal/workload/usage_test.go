package workload

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/matrix"
)

// This needs a hardware GPU to happen for real.
func TestTelemetry(t *testing.T) {
	seen := devices.Usage{GPUs: []devices.GPUUsage{
		{Name: "A", Joules: new(30.0), Throttled: []string{"thermal"}},
		{Name: "B", Joules: new(10.0), OtherProcesses: []int{7}, MeanBusyPercent: new(0.0)},
	}}
	c := &target.Cell{Model: &target.Model{ModelFile: &matrix.ModelFile{}}, Seen: &evidence.Cell{}}
	recordUsage(c, seen, 2, 1000)
	notes := strings.Join(c.Seen.Record.Notes, "; ")
	if *c.Seen.Record.Usage.TokensPerJoule != 25 || !strings.Contains(notes, "A was throttled (thermal)") || !strings.Contains(notes, "B was shared") || !strings.Contains(notes, "idle") {
		t.Errorf("got %+v, %s", c.Seen.Record.Usage, notes)
	}
	if recordUsage(c, seen, 3, 1000); c.Seen.Record.Usage.TokensPerJoule != nil {
		t.Error("with one GPU's energy unknown, so is the whole")
	}
}
