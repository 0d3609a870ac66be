//go:build linux && cgo

package devices

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/nvidia"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

// withStandIn runs check in a new process that loads testdata/nvml.c as NVML,
// since a process binds NVML's symbols once, and dies if one is missing.
func withStandIn(t *testing.T, macro string, check func(t *testing.T)) {
	t.Run(macro, func(t *testing.T) {
		if os.Getenv("NVML_STAND_IN") != "" {
			check(t)
			return
		}
		t.Parallel()
		dir := t.TempDir()
		gcc := exec.Command("gcc", "-w", "-shared", "-fPIC", "-D"+macro, "-o", filepath.Join(dir, "libnvidia-ml.so.1"), "testdata/nvml.c")
		child := exec.Command(os.Args[0], "-test.run=^TestNVML$/^"+macro+"$", "-test.timeout=1m", "-test.v")
		child.Env = append(os.Environ(), "NVML_STAND_IN=1", "LD_LIBRARY_PATH="+dir, "PATH="+dir)
		if out, err := gcc.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		if out, err := child.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("PASS: "+t.Name())) {
			t.Fatalf("%v\n%s", err, out)
		}
	})
}

func discoverNVML(ctx context.Context) Inventory {
	return discover(ctx, []prober{{"nvml", nvidia.NVML}})
}

// watchOnce watches the last GPU until NVML has been read.
func watchOnce(inv Inventory) GPUUsage {
	w := Watch(inv.Devices[len(inv.Devices)-1:], os.Getpid())
	for read := false; !read; time.Sleep(card.Interval) {
		w.mu.Lock()
		read = w.tallies[0].temp.count > 1 || inv.Devices[0].MemoryBytes == 0 // or never will be
		w.mu.Unlock()
	}
	return w.Stop().GPUs[0]
}

func TestNVML(t *testing.T) {
	second := GPU{Name: "NVIDIA Stand-in", Vendor: "NVIDIA", PCI: "0000:eb:00.0", Arch: "8.9", MemoryBytes: 8000, PowerLimitW: 450, MaxTempC: 92, Driver: "580.1", Runtime: "CUDA 12.8"}
	first := second
	first.PCI = "0000:ea:00.0"

	for macro, want := range map[string]Inventory{
		"HEALTHY": {Devices: []GPU{first, second}, Probes: []Probe{{"nvml", statusAnswered, "2 devices"}}},
		"OLD":     {Devices: []GPU{first, second}, Probes: []Probe{{"nvml", statusAnswered, "2 devices"}}},
		"LOST":    {Devices: []GPU{second}, Probes: []Probe{{"nvml", statusAnswered, "1 device; GPU 0: the GPU is lost: it has fallen off the bus or needs a reset"}}},
	} {
		withStandIn(t, macro, func(t *testing.T) {
			inv := discoverNVML(t.Context())
			want.Host = inv.Host
			testkit.Equal(t, inv, want)
			u := watchOnce(inv)
			if u.Joules == nil || *u.Joules <= 0 || u.MeanPowerW == nil {
				t.Error("no energy or mean power")
			}
			u.Joules, u.MeanPowerW = nil, nil // these depend on the clock
			testkit.Equal(t, u, GPUUsage{
				Name: second.Name, PCI: second.PCI, PeakMemoryBytes: new(int64(3000)), MeanBusyPercent: new(90.0), PeakPowerW: new(200.0), PeakTempC: new(70.0),
				MeanCoreMHz: new(2500.0), MeanMemoryMHz: new(10000.0), Throttled: []string{"thermal"}, OtherProcesses: []int{1},
			})
		})
	}

	for macro, name := range map[string]string{"BARE": "NVIDIA GPU 2684", "SENSORS=NOT_SUPPORTED": second.Name, "SENSORS=GPU_IS_LOST": second.Name} {
		withStandIn(t, macro, func(t *testing.T) {
			inv := discoverNVML(t.Context())
			testkit.Equal(t, []any{len(inv.Devices), inv.Devices[1].MemoryBytes, inv.Devices[1].PowerLimitW}, []any{2, 0, 0})
			testkit.Equal(t, watchOnce(inv), GPUUsage{Name: name, PCI: second.PCI})
		})
	}

	for macro, why := range map[string]string{"EMPTY": "libnvidia-ml.so.1 lacks nvmlInit_v2", "INIT=9": "the NVIDIA driver is not loaded"} {
		withStandIn(t, macro, func(t *testing.T) {
			testkit.Equal(t, discoverNVML(t.Context()).Probes, []Probe{{"nvml", statusFailed, why}})
		})
	}

	withStandIn(t, "STUCK", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		testkit.Equal(t, discoverNVML(ctx).Probes[0].Status, statusFailed)
		testkit.Equal(t, Watch([]GPU{first}, os.Getpid()).Stop().GPUs, []GPUUsage{{Name: first.Name, PCI: first.PCI}})
	})

	withStandIn(t, "STUCK_READING", func(t *testing.T) {
		w := Watch(discoverNVML(t.Context()).Devices[:1], os.Getpid())
		time.Sleep(card.Interval)
		u := w.Stop()
		testkit.Equal(t, []any{u.GPUs, u.PeakRAMBytes != nil}, []any{[]GPUUsage{{Name: first.Name, PCI: first.PCI}}, true})
	})
}
