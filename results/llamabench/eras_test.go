package llamabench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// llama-bench's columns and spellings have changed over the years. Each file has the traps of its time.
func TestFilesOfEachEra(t *testing.T) {
	for name, want := range map[string][]string{
		"2023.csv": {
			"aaa1111/wren 3B/Q5_0/d0/p256/g0 unchecked pp=1900.5±7.25", "aaa1111/wren 3B/Q5_0/d0/p0/g64 unchecked tg=101.25±0.5",
			`build "1200 (aaa1111)" on [CUDA], GPUs: 1`,
		},
		"2023.sql": {"aaa1111/wren 3B/Q5_0/d0/p256/g0 unchecked pp=640.25±3.5", `build "1200 (aaa1111)" on [Metal], GPUs: 1`},
		"2023.md": {
			"night/wren 3B/Q5_0/d0/p256/g0 unchecked pp=410.5±20.25", "night/wren 3B/Q5_0/d0/p0/g64 unchecked tg=30.75±0.25",
			`build "" on [OpenCL], GPUs: 0`,
		},
		"2025.json":         {"bbb2222/wren 3B/Q6_K/flash_attn=on/d0/p4096/g0 unchecked pp=2500.5±0.5", `build "5500 (bbb2222)" on [CUDA], GPUs: 2`},
		"2026-windows.json": {"ccc333333/wren 3B/Q8_0/d0/p256/g0 unchecked pp=7100.25±90.5", `build "10100 (ccc333333)" on [CUDA], GPUs: 1`},
		"2026-load-mode.jsonl": {
			"ddd444444/owl ?B/IQ3_XXS/flash_attn=on/mmap=off/d0/p0/g64 unchecked tg=21.5±0.125",
			"ddd444444/owl ?B/IQ3_XXS/flash_attn=on/mmap=off/d8192/p0/g64 unchecked tg=17.25±0.125",
			`build "10300 (ddd444444)" on [ROCm], GPUs: 1`,
		},
		"2026-modes.md": {
			"888bbbbbb/owl 8B/F8_E4M3/load_mode=auto/d0/p0/g64 unchecked tg=40.5±0.25",
			"888bbbbbb/owl 8B/F8_E4M3/load_mode=mmap+mlock/d0/p0/g64 unchecked tg=41.5±0.25",
			"888bbbbbb/owl 8B/F8_E4M3/direct_io=on/load_mode=dio/d0/p0/g64 unchecked tg=42.5±0.25",
			`build "12400 (888bbbbbb)" on [CUDA], GPUs: 0`,
		},
		"2026-no-gpu.sql": {
			"eee5555/wren ?B/F32/d0/p16/g0 unchecked pp=800.5±40", `build "1 (eee5555)" on [Vulkan], GPUs: 0`,
			"llama-bench names the Vulkan backend but no GPU, so this probably ran on the CPU.",
		},
		"2026-report.md": {
			"fff666666/owl 40B/MXFP4/flash_attn=on/ubatch=1024/d4096/p1024/g0 unchecked pp=905.5",
			"777aaaaaa/owl 40B/MXFP4/flash_attn=on/ubatch=1024/d4096/p1024/g0 unchecked pp=950.25±1.5",
			`build "8100 (fff666666)" on [ROCm], GPUs: 1`, `build "8200 (777aaaaaa)" on [ROCm], GPUs: 0`,
		},
	} {
		data, err := os.ReadFile(filepath.Join("testdata", "eras", name))
		if err != nil {
			t.Fatal(err)
		}
		run := mustRead(t, string(data))
		got := brief(run)
		for _, b := range run.Builds {
			got = append(got, fmt.Sprintf("build %q on %v, GPUs: %d", b.Stack.Version, b.Stack.Backends, len(b.Stack.Devices)))
		}
		if got = append(got, run.Cells[0].Notes...); !slices.Equal(got, want) {
			t.Errorf("%s: got\n%s", name, strings.Join(got, "\n"))
		}
	}
}
