package bench

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
)

// These need a hardware GPU to happen for real. The rest of this package is tested through the program, on real engines.

func TestBuildThatMissesTheMachinesGPU(t *testing.T) {
	spec := &matrix.Build{}
	b := &build{Build: spec, engine: &engine.Engine{Backends: []string{"CUDA"}, Complaint: "failed to initialize CUDA"}}
	c := matrix.Cell{Build: spec, File: &matrix.ModelFile{GGUF: &gguf.Model{Layers: 4}}}
	for _, test := range []struct {
		gpu      devices.GPU
		device   string
		fallback bool
	}{
		{devices.GPU{Name: "RTX 4090", Vendor: "NVIDIA"}, "", true},
		{devices.GPU{Name: "RTX 4090", Vendor: "NVIDIA"}, "none", false},
		{devices.GPU{Name: "Radeon", Vendor: "AMD"}, "", false},
		{devices.GPU{Name: "llvmpipe", Software: true}, "", false},
	} {
		spec.Options = map[string]string{"device": test.device}
		j := &Job{machine: devices.Inventory{Devices: []devices.GPU{test.gpu}}}
		if _, why := j.offload(b, c); strings.Contains(why, "failed to initialize CUDA") != test.fallback {
			t.Errorf("%+v: got %q", test, why)
		}
	}
}

func TestTelemetry(t *testing.T) {
	seen := devices.Usage{GPUs: []devices.GPUUsage{
		{Name: "A", Joules: new(30.0), Throttled: []string{"thermal"}},
		{Name: "B", Joules: new(10.0), OtherProcesses: []int{7}, MeanBusyPercent: new(0.0)},
	}}
	c := &cell{model: &model{ModelFile: &matrix.ModelFile{}}}
	c.recordUsage(seen, 2, 1000)
	notes := strings.Join(c.Record.Notes, "; ")
	if *c.Record.Usage.TokensPerJoule != 25 || !strings.Contains(notes, "A was throttled (thermal)") || !strings.Contains(notes, "B was shared") || !strings.Contains(notes, "idle") {
		t.Errorf("got %+v, %s", c.Record.Usage, notes)
	}
	if c.recordUsage(seen, 3, 1000); c.Record.Usage.TokensPerJoule != nil {
		t.Error("with one GPU's energy unknown, so is the whole")
	}
}
