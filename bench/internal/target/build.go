package target

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Build is one build of the plan, with what the run has learnt of it.
type Build struct {
	*matrix.Build
	// Engine is nil if the program would not start at all; Dead then says why.
	Engine *engine.Engine
	Dead   error

	Record results.Build
	// Probed is the cell in which it first ran the probe, and ProbedCPU the same with device "none".
	Probed, ProbedCPU *Cell
	// PlainProbe is set if it declines the probe with its cells' settings.
	PlainProbe bool
	// Stuck is why its remaining cells are not run.
	Stuck string

	// shipped holds the hashes of its own files, and loaded those of the libraries that its probe used.
	shipped, loaded hashes
}

// Inspect hashes a build's files, and asks it what it can do.
func Inspect(ctx context.Context, spec *matrix.Build, trial *gguf.Model, timeout time.Duration) (b *Build, err error) {
	b = &Build{Build: spec, Record: results.Build{Name: spec.Name, Notes: slices.Clone(spec.Notes)}}
	if b.IsHere() {
		b.shipped, err = hashFiles(b.Files())
	}
	if err == nil {
		b.Engine, err = engine.Inspect(ctx, spec.Build, trial, timeout)
	}
	switch {
	case AsFailure(err) != nil:
		b.Dead = err
		return b, nil //nolint:nilerr // A build that does not start is a finding of the run.
	case err != nil:
		return nil, fmt.Errorf("build %s: %w", spec.Name, err)
	case b.Engine.Configs != nil:
		b.shipped, err = hashFiles(b.files())
	}
	b.Record.Notes = append(b.Record.Notes, b.Engine.Notes()...)
	return b, err
}

// files returns the build's own, and those from which it takes settings.
func (b *Build) files() []string {
	if b.Engine == nil {
		return b.Files()
	}
	return slices.Concat(b.Files(), b.Engine.Configs)
}

// SameModelAs reports whether the build's arguments make the same of a user's model as those of another, or of a stored stack, do.
func (b *Build) SameModelAs(args []string, env map[string]string) bool {
	if b.Engine == nil {
		return true
	}
	// A stack lists its settings after its arguments.
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		key, _, assigns := strings.Cut(arg, "=")
		return assigns && slices.Contains(engine.OptionKeys(), key)
	})
	return slices.Equal(b.Engine.Reshaping(engine.RedactArgs(b.Args), engine.RedactEnv(b.Env)), b.Engine.Reshaping(engine.RedactArgs(args), engine.RedactEnv(env)))
}

// AsFailure returns err if it is the engine's doing, and nil if it is ours or the machine's.
func AsFailure(err error) *engine.Failure {
	var failure *engine.Failure
	errors.As(err, &failure)
	return failure
}

// IsHere is false only in a dry run, for a build that is still to be downloaded or unpacked.
func (b *Build) IsHere() bool {
	_, err := exec.LookPath(b.Server)
	return err == nil || !b.IsLocal()
}

// Fork names the fork that the build is known to be of, or is empty.
func (b *Build) Fork() string {
	if b.Engine == nil {
		return ""
	}
	return b.Engine.Fork
}

// Varied returns the build run in another way, in which it may well load other libraries.
func (b *Build) Varied(how engine.Build) *Build {
	variant, spec := *b, *b.Build
	spec.Build = how
	if variant.Build, variant.loaded = &spec, nil; b.Engine != nil {
		variant.Engine = new(*b.Engine)
		variant.Engine.Build = how
	}
	return &variant
}

// GPUs returns the listed devices that a -dev value picks.
func (b *Build) GPUs(choice string) []engine.Device {
	picked, _ := b.pick(choice)
	return picked
}

// pick also returns the names in the value that are not listed.
func (b *Build) pick(choice string) (picked []engine.Device, missing []string) {
	switch {
	case b.Engine == nil || choice == "none":
		return nil, nil
	case choice == "" || choice == "auto":
		return b.Engine.Devices, nil
	}
	for name := range strings.SplitSeq(choice, ",") {
		if i := slices.IndexFunc(b.Engine.Devices, func(d engine.Device) bool { return strings.EqualFold(d.Name, name) }); i >= 0 {
			picked = append(picked, b.Engine.Devices[i])
		} else {
			missing = append(missing, name)
		}
	}
	return picked, missing
}

// Offload returns the layers that a cell asks for, and why they cannot go to a GPU, if that is known before loading.
func (b *Build) Offload(spec matrix.Cell, machine devices.Inventory) (layers int, noGPU string) {
	layers, given := spec.Layers()
	if b.Engine == nil || b.Remote != nil {
		return layers, ""
	}
	gpus, missing := b.pick(spec.Options()["device"])
	complaint := ""
	if b.Engine.Complaint != "" {
		complaint = " (" + b.Engine.Complaint + ")"
	}
	switch {
	case len(missing) > 0:
		return layers, fmt.Sprintf("the build lists no device %s%s", missing[0], complaint)
	case layers == 0:
		return 0, ""
	case slices.ContainsFunc(gpus, isHardware):
		return layers, ""
	case len(gpus) > 0:
		return layers, b.RefuseSoftware(gpus)
	case given:
		return layers, fmt.Sprintf("%d layers were asked for on a GPU, and the build lists none%s", layers, complaint)
	}
	for _, backend := range b.Engine.Backends {
		if found := machine.HardwareFor(backend); len(found) > 0 {
			return layers, fmt.Sprintf(`this machine has a %s, and the build's %s backend lists no device%s; set device = "none" to run on the CPU`,
				found[0].Name, backend, complaint)
		}
	}
	return 0, ""
}

func isHardware(d engine.Device) bool { return !devices.IsSoftware(d.Description) }

// RefuseSoftware says why one of the devices does not count as a GPU, or returns "".
func (b *Build) RefuseSoftware(used []engine.Device) string {
	for _, d := range used {
		if !isHardware(d) && !b.AllowSoftware {
			return fmt.Sprintf("%s is %s, a software device; allow_software (--allow-software) lets it count as a GPU", d.Name, d.Description)
		}
	}
	return ""
}

// NumericSettings returns those of the settings that can change the build's numbers.
func (b *Build) NumericSettings(s engine.Settings) map[string]string {
	values := s.InForce()
	if len(b.GPUs(values["device"])) == 0 {
		values["device"] = "none"
	}
	for _, key := range []string{"ctx", "threads", "mmap", "direct_io", "load_mode", "lazy_mode", "poll", "prio", "cpu_mask", "cpu_strict", "numa"} {
		delete(values, key)
	}
	return values
}
