package bench

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// relevantVariable matches the inherited variables that can change what an engine computes, or how fast.
var relevantVariable = regexp.MustCompile(`^(GGML|LLAMA|CUDA|CUBLAS|NVIDIA|NCCL|HIP|HSA|ROCR|ROCM|ROCBLAS|HIPBLASLT|AMD|GPU|VK|RADV|ACO|ANV|MESA|LP|GALLIUM|SYCL|ONEAPI|ZE|ZES|UR|OMP|GOMP|KMP|MKL|OPENBLAS|MTL|LD|DYLD)_`)

// describeStack returns what is known of a build's stack without running it.
func (j *Job) describeStack(b *build) results.Stack {
	env := b.Environment()
	maps.DeleteFunc(env, func(name, _ string) bool {
		_, own := b.Env[name]
		return !own && !relevantVariable.MatchString(name)
	})
	host, args := j.machine.Host, engine.RedactArgs(b.Args)
	for _, key := range slices.Sorted(maps.Keys(b.Options)) {
		if key != "device" {
			args = append(args, key+"="+b.Options[key])
		}
	}
	s := results.Stack{
		Files: map[string]string{}, Libraries: map[string]string{}, Models: map[string]string{},
		Env: engine.RedactEnv(env), Args: args, Wrapper: engine.RedactArgs(b.Wrapper), Device: b.Options["device"],
		OS: host.OS, Kernel: host.Kernel, CPU: host.CPU, MemoryBytes: host.MemoryBytes,
	}
	for _, m := range j.models {
		if s.Models[m.Name+"/"+m.Quant] = m.hash; m.projectorHash != "" {
			s.Models[m.Name+"/mmproj"] = m.projectorHash
		}
	}
	if e := b.engine; e != nil {
		s.Version, s.Compiler, s.Backends = e.Version, e.Compiler, e.Backends
		s.Devices = describeDevices(j.machine, e.Devices, nil)
	}
	return s
}

// describeDevices joins a build's devices with the probes' GPUs, by the addresses that a load has shown.
func describeDevices(machine devices.Inventory, listed []engine.Device, loaded *engine.Placement) []results.Device {
	described := make([]results.Device, len(listed))
	for i, d := range listed {
		if loaded != nil {
			if at := slices.IndexFunc(loaded.Devices, func(l engine.Device) bool { return l.Name == d.Name }); at >= 0 {
				d.PCI, d.Arch = loaded.Devices[at].PCI, loaded.Devices[at].Arch
			}
		}
		described[i] = results.Device{Name: d.Name, Description: d.Description, PCI: d.PCI, Arch: d.Arch, MemoryBytes: d.MemoryBytes, Software: !isHardware(d)}
		// The probes ran without the build's environment, so a software driver that they saw may be another.
		if gpu, ok := machine.Find(d.Description, d.PCI); ok && !gpu.Software {
			described[i].PCI, described[i].Arch, described[i].Driver, described[i].Runtime = gpu.PCI, cmp.Or(gpu.Arch, d.Arch), gpu.Driver, gpu.Runtime
		}
	}
	return described
}

// readStack adds what only a running engine shows: its devices' addresses, and the libraries that it really loaded.
func (j *Job) readStack(s *session, stack *results.Stack) error {
	stack.Devices = describeDevices(j.machine, s.build.engine.Devices, s.Placement)
	loaded, err := devices.LoadedLibraries(s.Pid())
	if err != nil {
		s.build.record.Notes = append(s.build.record.Notes, "The libraries that it loaded are unknown: "+err.Error())
	}
	preloaded := strings.FieldsFunc(s.build.Environment()["LD_PRELOAD"], func(r rune) bool { return r == ':' || r == ' ' })
	var own, gpu []string
	for _, path := range loaded {
		switch {
		case engine.IsEngineLibrary(path) || slices.Contains(preloaded, path):
			own = append(own, path)
		case devices.IsGPULibrary(path):
			gpu = append(gpu, path)
		}
	}
	if err := hashInto(stack.Files, own); err != nil {
		return err
	}
	return hashInto(stack.Libraries, gpu)
}

// hashInto adds files by name alone, so that a build is the same in any folder.
func hashInto(hashes map[string]string, paths []string) (err error) {
	for _, path := range paths {
		if hashes[filepath.Base(path)], err = cache.Hash(path); err != nil {
			return err
		}
	}
	return nil
}
