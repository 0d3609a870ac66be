package target

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
)

// This needs a hardware GPU to happen for real.
func TestBuildThatMissesTheMachinesGPU(t *testing.T) {
	spec := &matrix.Build{}
	b := &Build{Build: spec, Engine: &engine.Engine{Backends: []string{"CUDA"}, Complaint: "failed to initialize CUDA"}}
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
		if _, why := b.Offload(c, devices.Inventory{Devices: []devices.GPU{test.gpu}}); strings.Contains(why, "failed to initialize CUDA") != test.fallback {
			t.Errorf("%+v: got %q", test, why)
		}
	}
}
