// Package soak keeps devices under load, and repeats a few requests to see whether their answers ever change.
//
// The ballast is random Q8_0 matrices around the probe's circuit, so the right text is known and every request reads all the
// weights. A GPU larger than the file gets several engines, which take turns. The CPU and the devices that use the host's
// memory share one budget: by default half of the available memory, plus most of what the firmware set aside for the GPU.
// The CPU and software devices get at most 512 MiB for each core, so that a pass takes seconds. What an engine needs beside
// its weights is an estimate.
//
// A cycle lasts up to 47 seconds. Long prompts strain compute and power, generation strains memory, and the probe lets
// clocks rise and makes enough requests for a rare fault to show. An idle spell, now and then long enough for the card to
// fall asleep, ends with a sudden start on all GPUs. The split across GPUs tests the links, and is left out if one has
// failed by itself.
//
// The first answers are checked against the known text or the reference, and asked for twice more to learn whether the stack
// repeats itself. Copies are held to each other, since a bit that is stuck from the start never changes an answer. A
// device's soak ends early at a crash, a hang, a fault that outlasts a reload, its 200th fault, or a leak that is about to
// fill the machine's memory.
package soak

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Rounds puts together the cells that can run at once, as they share no device. Those of several GPUs come last.
func Rounds(cells []*target.Cell) (rounds [][]*target.Cell) {
	cells = slices.Clone(cells)
	slices.SortStableFunc(cells, func(a, b *target.Cell) int { return len(devicesOf(a)) - len(devicesOf(b)) })
	for _, c := range cells {
		i := slices.IndexFunc(rounds, func(round []*target.Cell) bool {
			return len(devicesOf(round[0])) == len(devicesOf(c)) && !slices.ContainsFunc(round, func(other *target.Cell) bool { return Overlap(c, other) })
		})
		if i < 0 {
			i, rounds = len(rounds), append(rounds, nil)
		}
		rounds[i] = append(rounds[i], c)
	}
	return rounds
}

// devicesOf returns a cell's GPUs as its build's stack has them, or else the processor.
func devicesOf(c *target.Cell) (used []results.Device) {
	for _, gpu := range c.GPUs() {
		if i := slices.IndexFunc(c.Build.Record.Stack.Devices, func(d results.Device) bool { return d.Name == gpu.Name }); i >= 0 && c.NGL > 0 {
			used = append(used, c.Build.Record.Stack.Devices[i])
		}
	}
	if used == nil {
		return []results.Device{{Name: "CPU", Description: c.Set.Machine.Host.CPU, PCI: "none"}}
	}
	return used
}

// Overlap reports whether two cells may have a device in common.
func Overlap(a, b *target.Cell) bool {
	// Where each sees one CUDA card alone, both call it CUDA0.
	if x, y := a.Build.Env[matrix.CUDAVisible], b.Build.Env[matrix.CUDAVisible]; x != y && x != "" && y != "" && !strings.Contains(x+y, ",") {
		return false
	}
	return slices.ContainsFunc(devicesOf(a), func(x results.Device) bool {
		return slices.ContainsFunc(devicesOf(b), func(y results.Device) bool {
			if x.PCI != "" && y.PCI != "" || x.Name == "CPU" || y.Name == "CPU" {
				return x.PCI == y.PCI
			}
			// Two backends number the same cards differently.
			return x.Name == y.Name || engine.BackendOf(x.Name) != engine.BackendOf(y.Name)
		})
	})
}

// A Round is the soaking of some cells side by side.
type Round struct {
	Host *instance.Host
	// Show is told of each step of a cell's soak, and Save of those after which it is to be stored.
	// Each is called while nothing changes that cell, and may be called for another meanwhile.
	Show func(*target.Cell)
	Save func(*target.Cell) error
}

// A Halt is why llamaqual stopped the load before its time. It ends the sentence "the load was stopped, as ...".
type Halt string

func (h Halt) Error() string { return string(h) }

// Run loads the cells' engines, and then starts them all on one clock. The error is a Halt if no more load may follow.
func (r Round) Run(ctx context.Context, cells []*target.Cell) error {
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	var loading, all sync.WaitGroup
	loading.Add(len(cells))
	start := sync.OnceValue(func() awake.Watch { loading.Wait(); return awake.Start() })
	errs, ours := make([]error, len(cells)), &sync.Map{}
	for i, c := range cells {
		all.Go(func() {
			l := &lane{rig: rig{Round: r, cell: c, soak: c.Seen.Record.Soak, halt: halt, ours: ours}}
			l.soak.Beside = len(cells) - 1
			err := l.load(ctx)
			if loading.Done(); err == nil {
				l.meter.start(start().Elapsed)
				err = l.run(ctx)
			}
			if errs[i] = l.close(ctx, err); errs[i] != nil {
				halt(errs[i])
			}
		})
	}
	all.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return errors.Join(errs...)
}
