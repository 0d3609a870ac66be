package engine

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

func sampleLog(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "shared", "samples", "engine-logs", name))
	if os.IsNotExist(err) {
		t.Skip("the recorded logs are not beside this checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	l := newLog(io.Discard, nil, func() {})
	_, _ = l.Write(data)
	return l.head()
}

func summary(p *Placement) string {
	if p == nil {
		return "unknown"
	}
	text := fmt.Sprintf("%d/%d of %d", p.Offloaded, p.Layers, len(p.Devices))
	for _, d := range p.Holders() {
		text += fmt.Sprintf("; %s %s %s %.2f", d.Name, d.Description, d.PCI, float64(p.Buffers[d.Name])/(1<<20))
	}
	return text
}

func TestRecordedLogs(t *testing.T) {
	for name, want := range map[string]string{
		"cli-rocm-strix-halo.log":               "49/49 of 1; ROCm0 AMD Radeon Graphics  57666.30",
		"server-cuda-4gpu.log":                  "41/41 of 4; CUDA2 NVIDIA RTX A6000 0000:75:00.0 17931.70; CUDA3 NVIDIA RTX A6000 0000:a3:00.0 16736.08",
		"server-vulkan-windows-partial.log":     "35/37 of 1; Vulkan1 NVIDIA GeForce RTX 3060 Laptop GPU 0000:01:00.0 1740.74",
		"server-vulkan-no-gpu-cpu-fallback.log": "unknown",
		"server-windows-quiet-2026.log":         "unknown",
	} {
		text := sampleLog(t, name)
		if got := summary(mainline.parsePlacement(text)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		if f, known := recognize(text); known {
			t.Errorf("%s is healthy, and was read as %q", name, f.Cause)
		}
		if got, want := backendComplaint.MatchString(text), strings.Contains(name, "no-gpu"); got != want {
			t.Errorf("%s: a complaint was found: %v", name, got)
		}
	}
	if got := mainline.parsePlacement(sampleLog(t, "cli-rocm-strix-halo.log")).Devices[0]; got.Arch != "gfx1151" {
		t.Errorf("got %+v", got)
	}
	want := []Device{{Name: "ROCm0", Description: "AMD Radeon Graphics", MemoryBytes: 32624 << 20, FreeBytes: 32554 << 20}}
	if got := parseDevices(sampleLog(t, "list-devices-rocm-r9700.txt")); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestPlacementAfterATrialLoad(t *testing.T) {
	p := mainline.parsePlacement(`
load: using device Vulkan0 (Radeon 8060S (RADV STRIX_HALO)) (unknown id) - 100 MiB free
load_tensors: loading model tensors, this can take a while...
load_tensors: offloaded 9/9 layers to GPU
load_tensors:      Vulkan0 model buffer size =     0.00 MiB
load: using device Vulkan0 (Radeon 8060S (RADV STRIX_HALO)) (unknown id) - 100 MiB free
load_tensors: loading model tensors, this can take a while...
load_tensors: offloaded 5/9 layers to GPU
load_tensors:   CPU_Mapped model buffer size =     2.00 MiB
load_tensors:   CPU_Mapped model buffer size =     1.00 MiB
load_tensors:      Vulkan0 model buffer size =     4.00 MiB
llama_context: flash_attn    = auto
sched_reserve: Flash Attention was auto, set to disabled
`)
	if got, want := summary(p), "5/9 of 1; Vulkan0 Radeon 8060S (RADV STRIX_HALO)  4.00"; got != want || p.FlashAttn != "off" || p.Buffers["CPU_Mapped"] != 3<<20 {
		t.Errorf("got %q %+v, want %q", got, p, want)
	}
}

func TestShortfall(t *testing.T) {
	// Eight layers, each of 1 MiB of attention and 9 MiB of experts.
	model := &gguf.Model{Layers: 8}
	for i := range 8 {
		model.Tensors = append(model.Tensors, gguf.Tensor{Name: fmt.Sprintf("blk.%d.attn_q.weight", i), Bytes: 1 << 20},
			gguf.Tensor{Name: fmt.Sprintf("blk.%d.ffn_up_exps.weight", i), Bytes: 9 << 20})
	}
	for _, test := range []struct {
		ngl, offloaded int
		option, value  string
		buffer         string
		mib            float64
		want           string
	}{
		{99, 9, "", "", "CUDA0", 80, ""},
		{5, 5, "", "", "CUDA0", 40, ""},
		{0, 0, "", "", "CPU", 80, ""},
		{99, 9, "", "", "CUDA_Split", 80, ""},
		{99, 9, "", "", "CUDA_Host", 80, "all weights are in system memory"},
		{99, 4, "", "", "CUDA0", 30, "9 layers were asked for on the GPU, and 4 went there"},
		{99, 9, "", "", "CUDA0", 8, "only 8.0 MiB"},
		{99, 9, "override_tensor", "exps=CPU", "CUDA0", 8, ""},
		{99, 9, "override_tensor", "exps=CUDA1", "CUDA0", 8, "only 8.0 MiB"},
		{99, 9, "override_tensor", `blk\.(?!7).*=CPU`, "CUDA0", 10, ""},
		{99, 9, "override_tensor", ".*=CPU", "CPU", 80, ""},
		{99, 9, "n_cpu_moe", "4", "CUDA0", 44, ""},
		{99, 9, "n_cpu_moe", "4", "CUDA0", 8, "hold 44.0 MiB"},
	} {
		p := &Placement{Offloaded: test.offloaded, Layers: 9, Buffers: map[string]int64{test.buffer: int64(math.Round(test.mib * (1 << 20)))}}
		s := Settings{Model: model, NGL: test.ngl, Options: map[string]string{test.option: test.value}}
		got := p.shortfall(s, helped(false).layout(s))
		if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestSplitOverAMissingGPUFallsShort(t *testing.T) {
	p := &Placement{Devices: []Device{{Name: "CUDA0"}}, Offloaded: 3, Layers: 3, Buffers: map[string]int64{"CUDA0": 1 << 20}}
	for split, short := range map[string]bool{"1,1": true, "0,1": true, "1,0": false, "1": false, "": false} {
		s := Settings{Model: &gguf.Model{Layers: 2}, NGL: 3, Options: map[string]string{"tensor_split": split}}
		if got := p.shortfall(s, layout{}); (got != "") != short {
			t.Errorf("%q: got %q", split, got)
		}
	}
}

func TestDeviceListAndBackends(t *testing.T) {
	listing := "ggml_vulkan: 0 = x\r\nAvailable devices:\r\n  BLAS: MKL (0 MiB, 0 MiB free)\r\n  Vulkan0: Arc(tm) [A770] (DG2) (16288 MiB, 14000 MiB free)\r\n"
	if got := parseDevices(listing); len(got) != 1 || got[0].Description != "Arc(tm) [A770] (DG2)" {
		t.Errorf("got %+v", got)
	}
	if got := findBackends([]string{"/opt/ggml-cuda/bin/ggml-hip.dll"}, listing); !slices.Equal(got, []string{"ROCm", "Vulkan"}) {
		t.Errorf("got %v", got)
	}
}

func FuzzLog(f *testing.F) {
	f.Add("using device CUDA0 (A (B)) (0000:01:00.0) - 5 MiB free\noffloaded 3/3 layers to GPU\nCUDA0 model buffer size = 1.5 MiB\n")
	f.Add("x model buffer size = 1.2.3 MiB\noffloaded 99999999999999999999/0 layers to GPU\n\x1b[0mGGML_ASSERT(")
	f.Fuzz(func(t *testing.T, text string) {
		if p := mainline.parsePlacement(text); p != nil && len(p.Holders()) > len(p.Devices) {
			t.Errorf("more holders than devices: %+v", p)
		}
		if failure, _ := recognize(text); strings.Count(failure.Tail, "\n") >= tailLines {
			t.Errorf("the tail is too long: %q", failure.Tail)
		}
		parseDevices(text)
		parseHelp(text)
	})
}
