package devices

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func TestTheRealTools(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Debian's vulkan-tools, mesa-vulkan-drivers and rocm-smi")
	}
	inv := Discover(t.Context())
	i := slices.IndexFunc(inv.Devices, func(g GPU) bool { return strings.HasPrefix(g.Name, "llvmpipe") })
	if i < 0 || !inv.Devices[i].Software || !strings.HasPrefix(inv.Devices[i].VulkanDrivers[0], "llvmpipe Mesa ") {
		t.Errorf("llvmpipe is not listed as software; install vulkan-tools and mesa-vulkan-drivers: %+v", inv)
	}
	_, noDriver := os.Stat("/sys/module/amdgpu")
	for _, p := range inv.Probes {
		if p.Detail == "" {
			t.Errorf("%s does not say how it fared", p.Name)
		}
		if p.Name == "rocm-smi" && noDriver != nil && (p.Status != statusFailed || !strings.Contains(p.Detail, "Driver not initialized")) {
			t.Errorf("rocm-smi, which must be installed, does not report the missing driver: %+v", p)
		}
	}
}

func TestHost(t *testing.T) {
	h := describeHost(t.Context())
	if h.OS == "" || h.Kernel == "" || h.CPU == "" || h.MemoryBytes < 1<<28 || h.Cores < 1 || h.Cores > runtime.NumCPU() {
		t.Errorf("got %+v", h)
	}
}

func TestEachProbeSaysHowItFared(t *testing.T) {
	failing := func(err error) func(context.Context) ([]card.Card, error) {
		return func(context.Context) ([]card.Card, error) { return nil, err }
	}
	inv := discover(t.Context(), []prober{{"a", failing(card.Absent("not here"))}, {"b", failing(errors.New("broken"))}, {"c", failing(nil)}})
	testkit.Equal(t, inv.Probes, []Probe{{"a", statusAbsent, "not here"}, {"b", statusFailed, "broken"}, {"c", statusAnswered, "it lists no GPU"}})
	if text, _ := json.Marshal(inv); !strings.HasPrefix(string(text), `{"devices":[],`) {
		t.Errorf("got %s", text)
	}
}

func BenchmarkDiscover(b *testing.B) {
	for b.Loop() {
		Discover(b.Context())
	}
}
