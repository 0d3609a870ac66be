package devices

import (
	"context"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/amd"
	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/nvidia"
	"github.com/llamaqual/llamaqual/devices/internal/proc"
	"github.com/llamaqual/llamaqual/devices/internal/sysfs"
	"github.com/llamaqual/llamaqual/devices/internal/wddm"
)

// stopLimit is how long Stop waits for a driver's last reading.
const stopLimit = time.Second

// Watcher samples GPUs and one process in the background.
type Watcher struct {
	pid      int
	start    time.Time
	cancel   context.CancelFunc
	samplers sync.WaitGroup
	stop     func() Usage

	mu      sync.Mutex
	tallies []*tally
	ram     ramTally
}

// Watch starts sampling these GPUs and the memory of process pid. It does not
// wait for any driver. The caller must call Stop.
func Watch(gpus []GPU, pid int) *Watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watcher{pid: pid, start: time.Now(), cancel: cancel}
	w.stop = sync.OnceValue(w.finish)
	var nvidias []string
	var others []card.Card
	for _, g := range gpus {
		if g.PCI != "" && w.tallyAt(g.PCI) != nil { // two of an engine's devices can be one card
			continue
		}
		w.tallies = append(w.tallies, &tally{gpu: g})
		switch {
		case g.PCI == "": // every source knows a card by its address
		case g.Vendor == card.NVIDIA:
			nvidias = append(nvidias, g.PCI)
		default:
			others = append(others, card.Card{PCI: g.PCI, Vendor: g.Vendor, Integrated: g.Integrated, PowerLimitW: g.PowerLimitW})
		}
	}
	w.readRAM() // now, so that all that happens after Watch returns counts
	w.samplers.Go(func() { card.Poll(ctx, w.readRAM) })
	if len(nvidias) > 0 {
		w.samplers.Go(func() { nvidia.Watch(ctx, nvidias, w.record) })
	}
	w.samplers.Go(func() { w.watchOthers(ctx, others) })
	return w
}

func (w *Watcher) watchOthers(ctx context.Context, cards []card.Card) {
	var withoutFiles []card.Card
	for _, c := range cards {
		if runtime.GOOS == "windows" {
			w.samplers.Go(func() { wddm.Watch(ctx, c, w.record) })
		} else if sensors, ok := sysfs.Open(os.DirFS("/"), c); ok {
			w.samplers.Go(func() { card.Poll(ctx, func() { w.record(c.PCI, sensors.Read()) }) })
		} else if c.Vendor == card.AMD {
			withoutFiles = append(withoutFiles, c)
		}
	}
	if len(withoutFiles) > 0 {
		amd.Glance(ctx, withoutFiles, w.record)
	}
}

func (w *Watcher) tallyAt(pci string) *tally {
	for _, t := range w.tallies {
		if t.gpu.PCI == pci {
			return t
		}
	}
	return nil
}

func (w *Watcher) record(pci string, r card.Reading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tallyAt(pci).add(time.Since(w.start), r)
}

func (w *Watcher) readRAM() {
	if m, ok := proc.ReadMemory(w.pid); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.ram.add(m)
	}
}

// Stop ends the watch and returns what it saw, within a second even if a driver
// hangs. Later calls return the same.
func (w *Watcher) Stop() Usage { return w.stop() }

func (w *Watcher) finish() Usage {
	ended := time.Now()
	w.cancel()
	done := make(chan struct{})
	go func() {
		w.samplers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(stopLimit):
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.usage(ended)
}

// Peek returns what has been seen so far.
func (w *Watcher) Peek() Usage {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.usage(time.Now())
}

// Take returns what has been seen so far, and starts afresh without waiting for any driver.
func (w *Watcher) Take() Usage {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	u := w.usage(now)
	w.start, w.ram = now, ramTally{}
	for _, t := range w.tallies {
		*t = tally{gpu: t.gpu}
	}
	return u
}

func (w *Watcher) usage(end time.Time) (u Usage) {
	if w.ram.peak > 0 {
		u.PeakRAMBytes = new(w.ram.peak)
	}
	for _, t := range w.tallies {
		g := t.usage(end.Sub(w.start))
		g.OtherProcesses = otherProcesses(t.processes, w.pid, proc.SeesHostIDs())
		u.GPUs = append(u.GPUs, g)
	}
	return u
}
