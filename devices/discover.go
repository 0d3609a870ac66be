package devices

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/amd"
	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/host"
	"github.com/llamaqual/llamaqual/devices/internal/nvidia"
	"github.com/llamaqual/llamaqual/devices/internal/sysfs"
	"github.com/llamaqual/llamaqual/devices/internal/vulkan"
	"github.com/llamaqual/llamaqual/devices/internal/wddm"
)

// probeLimit leaves room for a driver that has to wake eight cards first.
const probeLimit = 20 * time.Second

type prober struct {
	name string
	list func(context.Context) ([]card.Card, error)
}

// probers returns this system's probes. Where two disagree, the earlier is believed.
func probers() []prober {
	smi, vulkaninfo := prober{"nvidia-smi", nvidia.SMI}, prober{"vulkaninfo", vulkan.Cards}
	switch runtime.GOOS {
	case "windows":
		return []prober{smi, {"registry", wddm.Cards}, vulkaninfo}
	case "darwin":
		return []prober{{"apple-silicon", appleSilicon}, vulkaninfo}
	}
	kernel := func(context.Context) ([]card.Card, error) { return sysfs.Cards(os.DirFS("/")) }
	return []prober{{"nvml", nvidia.NVML}, smi, {"sysfs", kernel}, {"amd-smi", amd.SMI}, {"rocm-smi", amd.ROCmSMI}, vulkaninfo}
}

// Discover runs every probe at once and merges their answers. It returns within
// 20 seconds, or when ctx ends, whatever a driver does.
func Discover(ctx context.Context) Inventory { return discover(ctx, probers()) }

func discover(ctx context.Context, all []prober) Inventory {
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("no answer within %v", probeLimit))
	defer cancel()
	inv := Inventory{Probes: make([]Probe, len(all))}
	found := make([][]card.Card, len(all))
	var running sync.WaitGroup
	for i, p := range all {
		running.Go(func() {
			var err error
			found[i], err = p.run(ctx)
			inv.Probes[i] = outcome(p.name, len(found[i]), err)
		})
	}
	inv.Host = describeHost(ctx)
	running.Wait()
	inv.Devices = merge(found)
	return inv
}

// run stops waiting when ctx ends, since a call into a driver cannot be interrupted.
func (p prober) run(ctx context.Context) ([]card.Card, error) {
	var cards []card.Card
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		cards, err = p.list(ctx)
	}()
	select {
	case <-done:
		return cards, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func outcome(name string, found int, err error) Probe {
	var absent card.Absent
	switch {
	case errors.As(err, &absent):
		return Probe{name, statusAbsent, err.Error()}
	case err != nil && found == 0:
		return Probe{name, statusFailed, err.Error()}
	case found == 0:
		return Probe{name, statusAnswered, "it lists no GPU"}
	}
	detail := fmt.Sprintf("%d devices", found)
	if found == 1 {
		detail = "1 device"
	}
	if err != nil {
		detail += "; " + err.Error()
	}
	return Probe{name, statusAnswered, detail}
}

func describeHost(ctx context.Context) Host {
	return Host{
		OS: host.OS(ctx), Kernel: host.Kernel(ctx), Arch: runtime.GOARCH,
		CPU: host.CPU(ctx), Cores: host.Cores(ctx), MemoryBytes: host.MemoryBytes(ctx),
	}
}

// appleSilicon lists the GPU of an Apple processor, which Metal calls by the processor's name.
func appleSilicon(ctx context.Context) ([]card.Card, error) {
	name := host.CPU(ctx)
	if !strings.HasPrefix(name, "Apple ") || strings.Contains(name, "Virtual") {
		return nil, card.Absent("the processor is not Apple's, or is virtual")
	}
	return []card.Card{{Name: name, Vendor: card.Apple, Integrated: true}}, nil
}
