package engine

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// fixtureLog passes a made-up log through the same filter as an engine's output.
func fixtureLog(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "logs", name))
	if err != nil {
		t.Fatal(err)
	}
	l := newLog(io.Discard, nil, func() {})
	_, _ = l.Write(data)
	return l.head()
}

func TestEachBackendsLogGivesItsPlacement(t *testing.T) {
	for name, want := range map[string]struct {
		summary, archs, flashAttn string
		gpuMiB                    float64
	}{
		"cuda-one-of-three-idle.log": {"29/29 of 3; CUDA1 NVIDIA Kestrel 24 0000:2b:00.0 4100.25; CUDA2 NVIDIA Kestrel 24 0001:d4:00.0 3900.75", "[7.5 8.9 12.0]", "on", 8001},
		"cuda-row-split.log":         {"29/29 of 2; CUDA0 NVIDIA Kestrel 10  1.50; CUDA1 NVIDIA Kestrel 10  0.00", "[ ]", "off", 7001.5},
		"rocm-no-address.log":        {"33/33 of 1; ROCm0 AMD Heron Graphics  12040.50", "[gfx90a]", "on", 12040.5},
		"vulkan-windows-partial.log": {"20/25 of 1; Vulkan1 Kestrel 8 (Laptop) 0000:05:00.0 980.25", "[]", "off", 980.25},
		"metal-split-file.log":       {"17/17 of 1; MTL0 Apple M9  0.00", "[]", "on", 2200.5}, // Its weights are in MTL0_Mapped.
		"sycl.log":                   {"17/17 of 1; SYCL0 Intel(R) Plover(TM) 12  2200.00", "[]", "", 2200},
	} {
		p := mainline.parsePlacement(fixtureLog(t, name))
		if p == nil {
			t.Fatalf("%s gives no placement", name)
		}
		var archs []string
		for _, d := range p.Devices {
			archs = append(archs, d.Arch)
		}
		got := want
		got.summary, got.archs, got.flashAttn, got.gpuMiB = summary(p), fmt.Sprint(archs), p.FlashAttn, float64(p.gpuBytes())/(1<<20)
		if got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestALogWithoutBuffersLeavesThePlacementUnknown(t *testing.T) {
	for _, name := range []string{"no-gpu.log", "quiet.log"} {
		if p := mainline.parsePlacement(fixtureLog(t, name)); p != nil {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestHealthyLogsShowNoFailure(t *testing.T) {
	files, err := os.ReadDir(filepath.Join("testdata", "logs"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		text := fixtureLog(t, file.Name())
		if f, known := recognize(text); known {
			t.Errorf("%s was read as %q", file.Name(), f.Cause)
		}
		if got := backendComplaint.MatchString(text); got != (file.Name() == "no-gpu.log") {
			t.Errorf("%s: a complaint was found: %v", file.Name(), got)
		}
	}
}

func TestEachBackendsDevicesAreListed(t *testing.T) {
	listing := fixtureLog(t, "devices.txt")
	want := []Device{
		{Name: "ROCm0", Description: "AMD Heron Graphics", MemoryBytes: 20464 << 20, FreeBytes: 20100 << 20},
		{Name: "CUDA0", Description: "NVIDIA Kestrel 24", MemoryBytes: 24000 << 20, FreeBytes: 23700 << 20},
		{Name: "MTL0", Description: "Apple M9", MemoryBytes: 21845 << 20, FreeBytes: 21000 << 20},
		{Name: "SYCL0", Description: "Intel(R) Plover(TM) 12", MemoryBytes: 12216 << 20, FreeBytes: 11500 << 20},
	}
	if got := parseDevices(listing); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := findBackends(nil, listing); !slices.Equal(got, []string{"CUDA", "Metal", "ROCm", "SYCL"}) {
		t.Errorf("got %v", got)
	}
}
