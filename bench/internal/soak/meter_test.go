package soak

import (
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

// A steadyCard reads the same at all times.
type steadyCard devices.GPUUsage

func (c steadyCard) Peek() devices.Usage {
	return devices.Usage{GPUs: []devices.GPUUsage{devices.GPUUsage(c)}}
}
func (c steadyCard) Take() devices.Usage { return c.Peek() }
func (c steadyCard) Stop() devices.Usage { return c.Peek() }

func plannedCell(seconds float64) *target.Cell {
	return &target.Cell{Set: &target.Set{Matrix: &matrix.Matrix{Plan: &matrix.Plan{Soak: &matrix.Soak{}}}}, Seen: &evidence.Cell{Measured: true,
		Launches: []*evidence.Launch{{Purpose: evidence.Measuring, Loaded: true, Done: true}},
		Record:   results.Cell{ID: "gpu/soak", Build: "gpu", Soak: &results.Soak{Planned: seconds, Passes: 1, Spread: new(0.0)}}}}
}

// storeADay has a lane keep and store 24 hours by a clock of its own, with a fault in each.
func storeADay(t testing.TB) (dir string) {
	dir = t.TempDir()
	store, err := results.Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	c, now := plannedCell(24*3600), time.Duration(0)
	l := &lane{rig: rig{cell: c, soak: c.Seen.Record.Soak, meter: newMeter(c, func(error) {}, &sync.Map{}), Round: Round{Show: func(*target.Cell) {}, Save: func(c *target.Cell) error {
		return store.Append(judge.Cell(c.Seen, c.Rules, judge.Peers{}))
	}}}}
	l.meter.sensors = steadyCard{MeanPowerW: new(250.0), PeakTempC: new(71.0), MeanCoreMHz: new(2505.123), MeanMemoryMHz: new(10501.456), PeakMemoryBytes: new(int64(20e9))}
	l.meter.start(func() time.Duration { return now })
	for n := 1; now < 24*time.Hour && err == nil; n++ {
		now += 10 * time.Second
		reply := &engine.Reply{Read: 4900, ReadMS: 5000 + float64(n%7), Generated: 100, GenerateMS: 5000}
		l.meter.count(reply)
		if l.meter.time(nil, reply, n%2 == 0); n%360 == 0 {
			l.record(results.SoakFault{Seconds: now.Seconds(), Token: 1, Readings: l.meter.readings()})
		}
		err = l.tick(false)
	}
	if err != nil || l.close(t.Context(), nil) != nil || c.Seen.Write(store.Folder) != nil ||
		store.SaveManifest(results.Manifest{Format: results.Format, Finished: time.Now(), Builds: []results.Build{{Name: "gpu"}}}) != nil {
		t.Fatal("the run was not stored", err)
	}
	return dir
}

func TestADaysSoakStaysSmall(t *testing.T) {
	dir, bytes := storeADay(t), int64(0)
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error { bytes += info.Size(); return nil })
	run, err := results.Open(dir)
	if t.Logf("%.1f MB", float64(bytes)/1e6); err != nil || bytes > 10e6 {
		t.Fatal(bytes, err)
	}
	c, faults := run.Cells[0], 0
	for _, s := range c.Soak.Spans {
		faults += s.Faults
	}
	// 500 tokens a second at 250 W.
	if len(c.Soak.Spans) != maxSpans || faults != 24 || c.Soak.Spans[maxSpans-1].End() != 24*3600 || math.Abs(*c.Usage.TokensPerJoule-2) > 0.01 {
		t.Errorf("%d spans with %d faults, and %v tokens a joule", len(c.Soak.Spans), faults, *c.Usage.TokensPerJoule)
	}
}

func BenchmarkReportOfADay(b *testing.B) {
	dir := storeADay(b)
	for b.Loop() {
		run, err := results.Open(dir)
		if err != nil || report.Write(io.Discard, run, "html") != nil {
			b.Fatal(err)
		}
	}
}

func TestTheCardsOwnLimitHoldsUnlessAnotherIsGiven(t *testing.T) {
	for _, c := range []struct {
		own, given float64
		halts      bool
	}{{0, 0, false}, {90, 0, true}, {91, 0, false}, {80, 95, false}, {95, 80, true}} {
		cell, halted := plannedCell(60), false
		cell.Set.Matrix.Plan.Soak.MaxTemperature = c.given
		m := &meter{cell: cell, halt: func(error) { halted = true }, gpus: []devices.GPU{{PCI: "a", MaxTempC: c.own}}}
		if m.guard(steadyCard{PCI: "a", PeakTempC: new(90.0)}.Peek()); halted != c.halts {
			t.Errorf("%+v: halted is %v at 90 °C", c, halted)
		}
	}
}

func TestOurOwnEnginesAreNoOtherProcesses(t *testing.T) {
	for want, lists := range [][][]int{{nil, {7}, {7, 8}, {107, 108}}, {{7, 8, 9}, {7, 9}, {107, 108, 109}, {9}}} {
		for _, listed := range lists {
			var span results.Span
			if (&meter{cell: plannedCell(60), contained: len(listed) > 0 && listed[0] > 100, sensors: steadyCard{OtherProcesses: listed}}).readGPUs(&span, []int{7, 8}); span.OtherProcesses != want {
				t.Errorf("%v has %d others, want %d", listed, span.OtherProcesses, want)
			}
		}
	}
}

func TestALimitThatNoSensorKeepsStopsTheLoad(t *testing.T) {
	c, halted := plannedCell(60), false
	c.Set.Matrix.Plan.Soak.MaxTemperature = 80
	m := &meter{cell: c, halt: func(error) { halted = true }, sensors: steadyCard{}}
	for _, start := range []float64{0, 2 * blindSeconds} {
		if m.readGPUs(&results.Span{Start: start, Seconds: 1}, nil); halted != (start > 0) {
			t.Errorf("after %v s, halted is %v", start, halted)
		}
	}
}
