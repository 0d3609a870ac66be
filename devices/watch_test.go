package devices

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/proc"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func TestPeakRAMIsThatOfTheWatchAlone(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS keeps no peak, so a brief one can be missed")
	}
	const size = 128 << 20
	w := Watch(nil, os.Getpid())
	runtime.KeepAlive(bytes.Repeat([]byte{1}, size))
	during := *w.Stop().PeakRAMBytes
	debug.FreeOSMemory()
	after := *Watch(nil, os.Getpid()).Stop().PeakRAMBytes
	if during < size || after > during-size/2 {
		t.Errorf("peak %d while holding %d bytes, and %d afterwards", during, size, after)
	}
}

func TestAPeakBetweenReadingsCounts(t *testing.T) {
	var ram ramTally
	ram.add(proc.Memory{Now: 10, Peak: 50})
	ram.add(proc.Memory{Now: 20, Peak: 50})
	testkit.Equal(t, ram.peak, 20)
	ram.add(proc.Memory{Now: 10, Peak: 60})
	testkit.Equal(t, ram.peak, 60)
}

func TestWhatCannotBeReadIsUnknown(t *testing.T) {
	gone := GPU{Name: "gone", Vendor: "AMD", PCI: "ffff:ff:00.0"}
	w := Watch([]GPU{{Name: "llvmpipe", Software: true}, gone, gone}, 1<<30)
	want := Usage{GPUs: []GPUUsage{{Name: "llvmpipe"}, {Name: "gone", PCI: gone.PCI}}}
	testkit.Equal(t, w.Stop(), want)
	testkit.Equal(t, w.Stop(), want)
}

func TestEnergy(t *testing.T) {
	var sampled, counted tally
	for i, watts := range []float64{100, 300, 200} {
		at := time.Duration(i) * 5 * time.Second
		sampled.add(at, card.Reading{PowerW: &watts})
		sampled.add(at, card.Reading{})
		counted.add(at, card.Reading{PowerW: &watts, EnergyJ: new(7000 + 1250*float64(i))})
	}
	testkit.Equal(t, sampled.usage(10*time.Second), GPUUsage{MeanPowerW: new(200.0), PeakPowerW: new(300.0), Joules: new(2000.0)})
	testkit.Equal(t, counted.usage(10*time.Second), GPUUsage{MeanPowerW: new(250.0), PeakPowerW: new(300.0), Joules: new(2500.0)})
	// The card stopped answering after a sixth of the watch.
	testkit.Equal(t, counted.usage(time.Minute).Joules, nil)
}

func TestTheEngineIsNoOtherProcess(t *testing.T) {
	testkit.Equal(t, otherProcesses([]int{9, 5, 7}, 5, true), []int{7, 9})
	testkit.Equal(t, otherProcesses([]int{9}, 5, true), []int{9})
	testkit.Equal(t, otherProcesses([]int{9}, 5, false), nil)
}

func BenchmarkWatch(b *testing.B) {
	for b.Loop() {
		Watch(nil, os.Getpid()).Stop()
	}
}

func TestTakeStartsAWatchAfresh(t *testing.T) {
	gpu := GPU{Vendor: "Intel", PCI: "ffff:ff:00.0"}
	w := Watch([]GPU{gpu}, 0)
	defer w.Stop()
	w.record(gpu.PCI, card.Reading{TempC: new(80.0)})
	testkit.Equal(t, *w.Peek().GPUs[0].PeakTempC, 80)
	testkit.Equal(t, *w.Take().GPUs[0].PeakTempC, 80)
	w.record(gpu.PCI, card.Reading{TempC: new(60.0)})
	testkit.Equal(t, *w.Take().GPUs[0].PeakTempC, 60)
}
