package bench

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Machine is what the probes found, and what one build calls those GPUs.
type Machine struct {
	devices.Inventory
	// BuildDevices is nil if no build was asked.
	BuildDevices []results.Device `json:"build_devices,omitzero"`
}

// Survey finds the machine's GPUs. If server is not empty, it also asks that llama-server for its devices.
func Survey(ctx context.Context, server string) (m *Machine, err error) {
	return SurveyBuild(ctx, engine.Build{Server: server})
}

// SurveyBuild is Survey for a server that needs its environment.
func SurveyBuild(ctx context.Context, b engine.Build) (m *Machine, err error) {
	m = &Machine{Inventory: devices.Discover(ctx)}
	if b.Server == "" && runtime.GOOS == "darwin" {
		b.Server, _ = exec.LookPath("llama-server") // Only the engine knows how much memory a Mac's GPU may use.
	}
	if b.Server == "" {
		return m, nil
	}
	if m.BuildDevices, err = buildDevices(ctx, b, m.Inventory); err != nil {
		return nil, fmt.Errorf("%s: %w", b.Server, err)
	}
	if runtime.GOOS == "darwin" && len(m.BuildDevices) > 0 {
		m.Devices = nil
		for _, d := range m.BuildDevices {
			m.Devices = append(m.Devices, devices.GPU{Name: d.Description, MemoryBytes: d.MemoryBytes})
		}
	}
	return m, nil
}

// plannedGPUs asks each of a plan's builds for the GPUs that it is set to use.
func plannedGPUs(ctx context.Context, m *matrix.Matrix) ([][]engine.Device, error) {
	probe, err := engine.Probe()
	if err != nil {
		return nil, err
	}
	gpus := make([][]engine.Device, len(m.Builds))
	for i, spec := range m.Builds {
		b, err := target.Inspect(ctx, spec, probe, m.Timeout)
		if err != nil {
			return nil, err
		}
		gpus[i] = b.GPUs(spec.Options["device"])
	}
	return gpus, nil
}

// buildDevices returns the devices that a build lists, each joined with the GPU that it stands for.
func buildDevices(ctx context.Context, b engine.Build, machine devices.Inventory) ([]results.Device, error) {
	probe, err := engine.Probe()
	if err != nil {
		return nil, err
	}
	e, err := engine.Inspect(ctx, b, probe, time.Minute)
	if err != nil {
		return nil, err
	}
	var loaded *engine.Placement
	if len(e.Devices) > 0 {
		// Only a load tells the addresses, and it leaves out an integrated GPU unless that is named.
		var names []string
		for _, d := range e.Devices {
			names = append(names, d.Name)
		}
		settings := engine.Settings{Model: probe, Ctx: 256, Options: map[string]string{"device": strings.Join(names, ",")}}
		// If it fails, the devices are joined by name.
		if s, err := e.Start(ctx, settings, io.Discard); err == nil {
			s.Stop()
			loaded = s.Placement
		}
	}
	return preflight.DescribeDevices(machine, e.Devices, loaded), ctx.Err()
}
