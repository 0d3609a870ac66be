package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A deputy is the build and settings that stand as the reference for a cell.
type deputy struct {
	build    *build
	settings engine.Settings
}

func (r *liveReference) deputy(c *cell) deputy {
	j := r.job
	own := j.settings(c)
	d := deputy{build: j.buildOf(j.matrix.Reference), settings: engine.Settings{Model: c.model.GGUF, Options: map[string]string{}}}
	var gpus []engine.Device
	if d.build == nil {
		d.build = c.build
	} else {
		gpus, _ = d.build.gpus(d.build.Options["device"])
	}
	if len(gpus) > 0 {
		// A GPU holds the model only if it is split as the cell's is.
		maps.Copy(d.settings.Options, c.Settings)
		delete(d.settings.Options, "ngl")
		d.settings.NGL, _ = c.Layers()
	}
	d.settings.Options["threads"] = own.Options["threads"]
	maps.Copy(d.settings.Options, d.build.Options)
	if len(gpus) == 0 {
		maps.Copy(d.settings.Options, engine.OnCPU())
	}
	for _, key := range []string{"cache_type_k", "cache_type_v"} {
		d.settings.Options[key] = own.InForce()[key]
	}
	delete(d.settings.Options, "ctx")
	return d
}

func (r *liveReference) name(c *cell) string {
	d := r.deputy(c)
	if d.build.Build != r.job.matrix.Reference {
		return d.build.Name + " on the CPU"
	}
	return d.build.Name
}

// arithmetic returns the settings that can change an engine's numbers.
func arithmetic(b *build, s engine.Settings) map[string]string {
	values := s.InForce()
	if gpus, _ := b.gpus(values["device"]); len(gpus) == 0 {
		values["device"] = "none"
	}
	for _, key := range []string{"ctx", "threads", "mmap", "direct_io", "poll", "prio", "cpu_mask", "cpu_strict", "numa"} {
		delete(values, key)
	}
	return values
}

// identity is the cache's key for everything but the request.
func (r *liveReference) identity(d deputy) string {
	stack := d.build.record.Stack
	stack.Models, stack.MemoryBytes, stack.Devices = nil, 0, slices.Clone(stack.Devices)
	for i := range stack.Devices {
		stack.Devices[i].MemoryBytes = 0
	}
	return cache.Key(stack, arithmetic(d.build, d.settings), r.model.hash, r.model.projectorHash)
}

// onTheCPU starts the detail of a finding from the probe that vets a build as its own reference. Triage goes by it.
const onTheCPU = "on the CPU, "

// vet makes sure that the deputy has passed the probe, on the device that it is to use.
func (r *liveReference) vet(ctx context.Context, d deputy) (err error) {
	b, probed := d.build, d.build.probed
	if d.settings.Options["device"] == "none" {
		if b.probedCPU == nil {
			r.close()
			if b.probedCPU, err = r.job.runProbe(ctx, r.job.newProbeCell(b, engine.OnCPU()), nil); err != nil {
				return err
			}
			for _, f := range probeFindings(b.probedCPU) {
				f.Detail = onTheCPU + f.Detail
				b.addFindings([]results.Finding{f})
			}
		}
		probed = b.probedCPU
	}
	if len(probeFindings(probed)) > 0 || b.stuck != "" && probed != b.probedCPU {
		return excuse(fmt.Sprintf("the reference (%s) failed the probe", b.Name))
	}
	return nil
}
