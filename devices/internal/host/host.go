// Package host describes the processor and operating system. An empty answer is unknown.
package host

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	pshost "github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"
)

// OS names the operating system and its release.
func OS(ctx context.Context) string {
	release, _ := os.ReadFile("/etc/os-release")
	for line := range strings.Lines(string(release)) {
		if name, ok := strings.CutPrefix(line, "PRETTY_NAME="); ok && runtime.GOOS == "linux" {
			return strings.Trim(name, "\"' \r\n")
		}
	}
	platform, _, version, _ := pshost.PlatformInformationWithContext(ctx)
	if platform == "darwin" {
		platform = "macOS"
	}
	return strings.TrimSpace(cmp.Or(platform, runtime.GOOS) + " " + version)
}

// Kernel gives the kernel's release.
func Kernel(ctx context.Context) string {
	version, _ := pshost.KernelVersionWithContext(ctx)
	return version
}

// MemoryBytes gives the installed memory.
func MemoryBytes(ctx context.Context) int64 {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return 0
	}
	return int64(memory.Total)
}

// Cores counts the physical cores that this process may use.
func Cores(ctx context.Context) int {
	if runtime.GOOS == "linux" {
		return linuxCores(os.DirFS("/"), runtime.NumCPU())
	}
	if fast := performanceCores(); fast > 0 {
		return fast
	}
	physical, _ := cpu.CountsWithContext(ctx, false)
	logical, _ := cpu.CountsWithContext(ctx, true)
	if physical == 0 || logical == 0 {
		return runtime.NumCPU()
	}
	return max(1, physical*runtime.NumCPU()/logical) // NumCPU obeys the affinity mask
}
