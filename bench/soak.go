package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/soak"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// MakeSoak asks a plan's builds for their devices and free memory, and makes the plan their soak.
func MakeSoak(ctx context.Context, m *matrix.Matrix, order matrix.SoakOrder) error {
	gpus, err := plannedGPUs(ctx, m)
	if err != nil {
		return err
	}
	machine := devices.Discover(ctx)
	site := matrix.Site{Rooms: make([][]matrix.Room, len(m.Builds)), Available: devices.AvailableBytes(), Cores: machine.Host.Cores}
	for i, spec := range m.Builds {
		for _, gpu := range gpus[i] {
			site.Rooms[i] = append(site.Rooms[i], roomOf(gpu, machine))
		}
		if order.MaxTemperature > 0 {
			if err := checkSensors(spec.Name, gpus[i], machine); err != nil {
				return err
			}
		}
	}
	return errors.Join(m.MakeSoak(order, site), ctx.Err())
}

func roomOf(d engine.Device, machine devices.Inventory) matrix.Room {
	r := matrix.Room{Name: d.Name, Free: d.FreeBytes, Software: devices.IsSoftware(d.Description)}
	// No probe calls Apple's GPUs or NVIDIA's GB10 integrated.
	r.Shared = r.Software || strings.HasPrefix(d.Description, "Apple") || strings.Contains(d.Description, "GB10")
	for _, g := range machine.Named(d.Description) {
		if r.Shared = r.Shared || g.Integrated; g.Integrated && g.GTTBytes > 0 {
			r.Own = g.MemoryBytes
		}
	}
	return r
}

// checkSensors refuses a limit on temperature that could not be kept.
func checkSensors(build string, gpus []engine.Device, machine devices.Inventory) error {
	refuse := func(what string) error {
		return fmt.Errorf("--max-temperature needs a sensor, and llamaqual can read none of %s; leave the flag out", what)
	}
	if len(gpus) == 0 {
		return refuse("the processor, on which " + build + " runs")
	}
	for _, gpu := range gpus {
		watch := devices.Watch(machine.Named(gpu.Description), 0)
		blind := func() bool {
			seen := watch.Peek().GPUs
			return len(seen) == 0 || slices.ContainsFunc(seen, func(g devices.GPUUsage) bool { return g.PeakTempC == nil })
		}
		// A vendor's tool takes a moment to start.
		for wait := 0; wait < 30 && blind() && !devices.IsSoftware(gpu.Description); wait++ {
			time.Sleep(100 * time.Millisecond)
		}
		if watch.Stop(); blind() {
			return refuse(gpu.Name + " (" + gpu.Description + ")")
		}
	}
	return nil
}

// soak keeps the file's cells under load, as many at once as have devices of their own.
func (f *fileRun) soak(ctx context.Context) error {
	var mu sync.Mutex
	round := soak.Round{Host: f.prober.Host,
		Show: func(c *target.Cell) { f.progress.soaking(f.judge(c)) },
		Save: func(c *target.Cell) error {
			mu.Lock()
			defer mu.Unlock()
			return f.save(c)
		}}
	for _, cells := range soak.Rounds(f.cells) {
		for _, c := range cells {
			c.Seen.Obstacle = f.failedAlone(c)
		}
		if err := round.Run(ctx, cells); err != nil {
			return err
		}
		for _, c := range cells {
			if err := f.finish(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// failedAlone keeps the links between GPUs from being blamed for what one of them does by itself.
func (f *fileRun) failedAlone(c *target.Cell) *evidence.Obstacle {
	for _, other := range f.cells {
		v := f.ledger.results[other].Verdict
		if len(c.GPUs()) > 1 && len(other.GPUs()) == 1 && other.Build.Server == c.Build.Server && soak.Overlap(c, other) && v.Rejects() && v != results.Slower {
			return &evidence.Obstacle{Kind: evidence.Needless, Detail: "the GPUs were not run together, as " + other.Build.Name + " had failed by itself"}
		}
	}
	return nil
}
