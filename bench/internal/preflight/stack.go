package preflight

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// relevantVariable matches the inherited variables that can change what an engine computes, or how fast.
var relevantVariable = regexp.MustCompile(`^(GGML|LLAMA|CUDA|CUBLAS|NVIDIA|NCCL|HIP|HSA|ROCR|ROCM|ROCBLAS|HIPBLASLT|AMD|GPU|VK|RADV|ACO|ANV|MESA|LP|GALLIUM|SYCL|ONEAPI|ZE|ZES|UR|OMP|GOMP|KMP|MKL|OPENBLAS|MTL|LD|DYLD)_`)

// Environment returns those of a build's variables that belong to its stack, without their secrets.
func Environment(b *target.Build) map[string]string {
	env := b.Environment()
	maps.DeleteFunc(env, func(name, _ string) bool {
		_, own := b.Env[name]
		return !own && !relevantVariable.MatchString(name)
	})
	return engine.RedactEnv(env)
}

// describeStack returns what is known of a build's stack without running it.
func describeStack(set *target.Set, b *target.Build) results.Stack {
	host, args := set.Machine.Host, engine.RedactArgs(b.Args)
	for _, key := range slices.Sorted(maps.Keys(b.Options)) {
		if key != "device" {
			args = append(args, key+"="+b.Options[key])
		}
	}
	s := results.Stack{
		Files: b.Shipped(), Libraries: map[string]string{}, Models: map[string]string{},
		Env: Environment(b), Args: args, Wrapper: engine.RedactArgs(b.Wrapper), Device: b.Options["device"],
		OS: host.OS, Kernel: host.Kernel, CPU: host.CPU, MemoryBytes: host.MemoryBytes,
	}
	for _, m := range set.Models {
		if !awaited(m) {
			addModel(&s, m)
		}
	}
	if b.Image != nil {
		s.Image, s.ImageDigests = b.Image.ID, b.Image.Digests
	} else if b.Remote != nil {
		s = results.Stack{Server: b.Server, Models: s.Models}
	}
	if e := b.Engine; e != nil {
		s.Version, s.Compiler, s.Backends = e.Version, e.Compiler, e.Backends
		s.Devices = DescribeDevices(set.Machine, e.Devices, nil)
	}
	return s
}

func addModel(s *results.Stack, m *target.Model) {
	if s.Models[m.Name+"/"+m.Quant] = m.Hash; m.ProjectorHash != "" {
		s.Models[m.Name+"/mmproj"] = m.ProjectorHash
	}
}

// Changes returns how a build's stack differs from what a run of the same plan stored. One that was cut off may lack quants that it had yet to make.
func Changes(then results.Stack, b *target.Build) []results.Difference {
	return slices.DeleteFunc(results.DiffStacks(then, b.Record.Stack), func(d results.Difference) bool {
		return strings.HasPrefix(d.Fact, "model ") && !strings.HasSuffix(d.Fact, "/mmproj") && d.Values[0] == ""
	})
}

// DescribeDevices joins a build's devices with the probes' GPUs, by the addresses that a load has shown.
func DescribeDevices(machine devices.Inventory, listed []engine.Device, loaded *engine.Placement) []results.Device {
	described := make([]results.Device, len(listed))
	for i, d := range listed {
		if loaded != nil {
			if at := slices.IndexFunc(loaded.Devices, func(l engine.Device) bool { return l.Name == d.Name }); at >= 0 {
				d.PCI, d.Arch = loaded.Devices[at].PCI, loaded.Devices[at].Arch
			}
		}
		described[i] = results.Device{Name: d.Name, Description: d.Description, PCI: d.PCI, Arch: d.Arch, MemoryBytes: d.MemoryBytes, Software: devices.IsSoftware(d.Description)}
		// The probes ran without the build's environment, so a software driver that they saw may be another.
		if gpu, ok := machine.Find(d.Description, d.PCI); ok && !gpu.Software {
			described[i].PCI, described[i].Arch, described[i].Driver, described[i].Runtime = gpu.PCI, cmp.Or(gpu.Arch, d.Arch), gpu.Driver, gpu.Runtime
		}
	}
	return described
}

// readStack adds what only a running engine shows: its devices' addresses, and the libraries that it really loaded.
func (p Prober) readStack(s *instance.Server) error {
	b := s.Build
	b.Record.Stack.Devices = DescribeDevices(p.Set.Machine, b.Engine.Devices, s.Placement)
	if !b.IsLocal() {
		return nil // An image's id stands for its libraries.
	}
	loaded, err := devices.LoadedLibraries(s.Pid())
	if err != nil {
		b.Record.Notes = append(b.Record.Notes, "The libraries that it loaded are unknown: "+err.Error())
	}
	return b.AddLibraries(loaded)
}
