package devices

import (
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/proc"
)

// series sums up the readings of one sensor.
type series struct {
	count                  int
	sum, most, first, last float64
	from, to               time.Duration
}

func (s *series) add(at time.Duration, value *float64) {
	if value == nil {
		return
	}
	if s.count == 0 {
		s.first, s.most, s.from = *value, *value, at
	}
	s.count++
	s.sum += *value
	s.most, s.last, s.to = max(s.most, *value), *value, at
}

func (s *series) mean() *float64 {
	if s.count == 0 {
		return nil
	}
	return new(s.sum / float64(s.count))
}

func (s *series) peak() *float64 {
	if s.count == 0 {
		return nil
	}
	return new(s.most)
}

// spans reports whether the readings cover enough of the watch to stand for all of it.
func (s *series) spans(elapsed time.Duration) bool {
	return s.count > 1 && s.to > s.from && s.to-s.from >= elapsed*3/4
}

// tally sums up the readings of one GPU.
type tally struct {
	gpu                                              GPU
	memory, busy, power, energy, temp, core, memFreq series
	throttled                                        []string
	processes                                        []int
}

func (t *tally) add(at time.Duration, r card.Reading) {
	t.memory.add(at, r.MemoryBytes)
	t.busy.add(at, r.BusyPercent)
	t.power.add(at, r.PowerW)
	t.energy.add(at, r.EnergyJ)
	t.temp.add(at, r.TempC)
	t.core.add(at, r.CoreMHz)
	t.memFreq.add(at, r.MemoryMHz)
	t.throttled = appendNew(t.throttled, r.Throttled...)
	t.processes = appendNew(t.processes, r.Processes...)
}

func (t *tally) usage(elapsed time.Duration) GPUUsage {
	u := GPUUsage{
		Name: t.gpu.Name, PCI: t.gpu.PCI, MeanBusyPercent: t.busy.mean(),
		MeanPowerW: t.power.mean(), PeakPowerW: t.power.peak(), PeakTempC: t.temp.peak(),
		MeanCoreMHz: t.core.mean(), MeanMemoryMHz: t.memFreq.mean(),
		Throttled: slices.Sorted(slices.Values(t.throttled)),
	}
	if bytes := t.memory.peak(); bytes != nil {
		u.PeakMemoryBytes = new(int64(*bytes))
	}
	// The card's own counter misses nothing between readings, so it comes first.
	if e := t.energy; e.spans(elapsed) && e.last > e.first {
		watts := (e.last - e.first) / (e.to - e.from).Seconds()
		u.MeanPowerW, u.Joules = &watts, new(watts*elapsed.Seconds())
	} else if t.power.spans(elapsed) && t.power.sum > 0 {
		u.Joules = new(*u.MeanPowerW * elapsed.Seconds())
	}
	return u
}

// otherProcesses leaves the engine out of a GPU's processes. In a container the
// driver may list it under an id unknown here, and then a lone process is taken to be it.
func otherProcesses(listed []int, engine int, seesHostIDs bool) []int {
	if !seesHostIDs && len(listed) == 1 {
		return nil
	}
	var others []int
	for _, pid := range listed {
		if pid != engine {
			others = append(others, pid)
		}
	}
	slices.Sort(others)
	return others
}

// ramTally finds a process's peak memory during the watch. The system's own peak
// covers the process's whole life, so it counts only if it rose meanwhile; then
// it also catches what happened between readings.
type ramTally struct{ peak, earlierPeak int64 }

func (t *ramTally) add(m proc.Memory) {
	if t.peak == 0 {
		t.earlierPeak = m.Peak
	}
	t.peak = max(t.peak, m.Now)
	if m.Peak > t.earlierPeak {
		t.peak = max(t.peak, m.Peak)
	}
}
