package soak

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/results"
)

// Sensors are what a soak needs of a [devices.Watcher].
type Sensors interface {
	Peek() devices.Usage
	Take() devices.Usage
	Stop() devices.Usage
}

// blindSeconds is how long a limit on temperature may go unwatched.
const blindSeconds = 10

// Watch starts reading GPUs. A test puts a card of its own here.
var Watch = func(gpus []devices.GPU) Sensors { return devices.Watch(gpus, 0) }

// watch reads the GPUs, and stops the whole round as soon as one is too hot, even in the middle of a request.
func (m *meter) watch(ctx context.Context, gpus []devices.GPU) {
	m.gpus, m.sensors, m.soak.MaxTempC = gpus, Watch(gpus), m.given()
	for _, g := range gpus {
		if m.given() == 0 && g.MaxTempC > 0 {
			m.soak.MaxTempC = min(cmp.Or(m.soak.MaxTempC, g.MaxTempC), g.MaxTempC)
		}
	}
	go func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			m.guard(m.sensors.Peek())
		}
	}()
}

// given returns the user's limit on temperature, or 0.
func (m *meter) given() float64 { return m.cell.Set.Matrix.Plan.Soak.MaxTemperature }

func (m *meter) guard(u devices.Usage) {
	for _, g := range u.GPUs {
		if limit := cmp.Or(m.given(), m.gpu(g.PCI).MaxTempC); limit > 0 && g.PeakTempC != nil && *g.PeakTempC >= limit {
			m.halt(Halt(fmt.Sprintf("%s reached %.0f °C, and the limit is %g", g.Name, *g.PeakTempC, limit)))
		}
	}
}

func (m *meter) gpu(pci string) devices.GPU {
	if i := slices.IndexFunc(m.gpus, func(g devices.GPU) bool { return g.PCI == pci }); i >= 0 {
		return m.gpus[i]
	}
	return devices.GPU{}
}

// readings returns those of the span so far, or of the one before if it has only just begun.
func (m *meter) readings() results.Readings {
	r := combine(m.sensors.Peek())
	if n := len(m.soak.Spans); n > 0 && r.TempC == nil && r.PowerW == nil {
		return m.soak.Spans[n-1].Readings
	}
	return r
}

func combine(u devices.Usage) (r results.Readings) {
	watts, metered := 0.0, 0
	for i, g := range u.GPUs {
		if i == 0 || g.PeakTempC != nil && (r.TempC == nil || *g.PeakTempC > *r.TempC) {
			r.TempC, r.CoreMHz, r.MemoryMHz = g.PeakTempC, g.MeanCoreMHz, g.MeanMemoryMHz
		}
		if r.Throttled = append(r.Throttled, g.Throttled...); g.MeanPowerW != nil {
			watts, metered = watts+*g.MeanPowerW, metered+1
		}
	}
	// With one GPU's power unknown, so is the whole.
	if metered > 0 && metered == len(u.GPUs) {
		r.PowerW = &watts
	}
	return r
}

// readGPUs gives a span that is ending what the sensors saw during it.
func (m *meter) readGPUs(s *results.Span, pids []int) {
	u := m.sensors.Take()
	m.guard(u)
	if s.Readings = combine(u); s.PowerW != nil {
		m.joules, m.metered = m.joules+*s.PowerW*s.Seconds, m.metered+s.Seconds
	}
	if s.TempC != nil {
		m.sensed = s.End()
	} else if m.given() > 0 && s.End() > m.sensed+blindSeconds {
		m.halt(Halt("no temperature could be read, so --max-temperature could not be kept"))
	}
	for _, g := range u.GPUs {
		if g.PeakMemoryBytes != nil {
			s.DeviceBytes, s.DeviceFree = s.DeviceBytes+*g.PeakMemoryBytes, s.DeviceFree+max(0, m.gpu(g.PCI).MemoryBytes-*g.PeakMemoryBytes)
		}
		others := len(slices.DeleteFunc(slices.Clone(g.OtherProcesses), func(pid int) bool { return slices.Contains(pids, pid) }))
		if m.contained && others == len(g.OtherProcesses) {
			others -= len(pids)
		}
		s.OtherProcesses = max(s.OtherProcesses, others)
	}
}
