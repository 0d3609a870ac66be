package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A build is one build of the plan, with what the run has learnt of it.
type build struct {
	*matrix.Build
	// engine is nil if the program would not start at all; dead then says why.
	engine *engine.Engine
	dead   error

	record results.Build
	// probed is the cell in which it first ran the probe, and probedCPU the same with device "none".
	probed, probedCPU *cell
	// plainProbe is set if it declines the probe with its cells' settings.
	plainProbe bool
	// stuck is why its remaining cells are not run.
	stuck string
}

func inspect(ctx context.Context, spec *matrix.Build, trial *gguf.Model, timeout time.Duration) (*build, error) {
	b := &build{Build: spec, record: results.Build{Name: spec.Name}}
	var err error
	if b.engine, err = engine.Inspect(ctx, spec.Build, trial, timeout); asFailure(err) != nil {
		b.dead = err
	} else if err != nil {
		return nil, fmt.Errorf("build %s: %w", spec.Name, err)
	}
	return b, nil
}

// asFailure returns err if it is the engine's doing, and nil if it is ours or the machine's.
func asFailure(err error) *engine.Failure {
	var failure *engine.Failure
	errors.As(err, &failure)
	return failure
}

// gpus returns the listed devices that a -dev value picks, and the names in it that are not listed.
func (b *build) gpus(choice string) (picked []engine.Device, missing []string) {
	switch {
	case b.engine == nil || choice == "none":
		return nil, nil
	case choice == "" || choice == "auto":
		return b.engine.Devices, nil
	}
	for name := range strings.SplitSeq(choice, ",") {
		if i := slices.IndexFunc(b.engine.Devices, func(d engine.Device) bool { return strings.EqualFold(d.Name, name) }); i >= 0 {
			picked = append(picked, b.engine.Devices[i])
		} else {
			missing = append(missing, name)
		}
	}
	return picked, missing
}

// offload returns the layers that a cell asks for, and why they cannot go to a GPU, if that is known before loading.
func (j *Job) offload(b *build, spec matrix.Cell) (layers int, fallback string) {
	layers, given := spec.Layers()
	if b.engine == nil {
		return layers, ""
	}
	gpus, missing := b.gpus(spec.Options()["device"])
	complaint := ""
	if b.engine.Complaint != "" {
		complaint = " (" + b.engine.Complaint + ")"
	}
	switch {
	case len(missing) > 0:
		return layers, fmt.Sprintf("the build lists no device %s%s", missing[0], complaint)
	case layers == 0:
		return 0, ""
	case len(gpus) > 0:
		if !slices.ContainsFunc(gpus, isHardware) {
			return layers, b.refuseSoftware(gpus)
		}
		return layers, ""
	case given:
		return layers, fmt.Sprintf("%d layers were asked for on a GPU, and the build lists none%s", layers, complaint)
	}
	for _, backend := range b.engine.Backends {
		if found := j.machine.HardwareFor(backend); len(found) > 0 {
			return layers, fmt.Sprintf(`this machine has a %s, and the build's %s backend lists no device%s; set device = "none" to run on the CPU`,
				found[0].Name, backend, complaint)
		}
	}
	return 0, ""
}

func isHardware(d engine.Device) bool { return !devices.IsSoftware(d.Description) }

// refuseSoftware says why one of the devices does not count as a GPU, or returns "".
func (b *build) refuseSoftware(used []engine.Device) string {
	for _, d := range used {
		if !isHardware(d) && !b.AllowSoftware {
			return fmt.Sprintf("%s is %s, a software device; allow_software (--allow-software) lets it count as a GPU", d.Name, d.Description)
		}
	}
	return ""
}

// failed turns the engine's failure during a step into a finding.
func failed(f *engine.Failure, step string, length int) results.Finding {
	verdicts := map[engine.Kind]results.Verdict{
		engine.Crash: results.Crash, engine.Hang: results.Hang,
		engine.OutOfMemory: results.Skipped, engine.Declined: results.Skipped,
	}
	finding := results.Finding{Check: string(f.Kind), Verdict: cmp.Or(verdicts[f.Kind], results.Error), Detail: f.Cause, LogTail: f.Tail}
	if step != "" {
		finding.Request, finding.Length = step, length
		finding.Detail += fmt.Sprintf(" (%s request, %d-token prompt)", step, length)
	}
	return finding
}
