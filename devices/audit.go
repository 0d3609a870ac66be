package devices

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/kmsg"
	"github.com/llamaqual/llamaqual/devices/internal/nvidia"
	"github.com/llamaqual/llamaqual/devices/internal/sysfs"
)

// The names of the counters in a [Health].
const (
	MemoryCorrected   = card.MemoryCorrected
	MemoryUncorrected = card.MemoryUncorrected
	Retired           = card.Retired
	RetirePending     = card.RetirePending
	RetireFailed      = card.RetireFailed
	Replays           = card.Replays
	BusCorrected      = card.BusCorrected
	BusUncorrected    = card.BusUncorrected
	Lost              = card.Lost
	Resets            = card.Resets
)

// HostMemory is the name of the Health that is the machine's own, and no GPU's.
const HostMemory = "the machine's memory"

// Health is what one card's counters of errors said over a span of time.
type Health struct {
	Name    string  `json:"name"`
	PCI     string  `json:"pci,omitempty"`
	Seconds float64 `json:"seconds"`
	// Before has each counter that could be read at the start, and Rise those that rose.
	Before map[string]int64 `json:"before,omitempty"`
	Rise   map[string]int64 `json:"rise,omitempty"`
	Xids   []int            `json:"xids,omitempty"`
	// The best PCIe link that was seen, and the most that card and slot allow.
	Width         int `json:"link_width,omitempty"`
	Generation    int `json:"link_generation,omitempty"`
	MaxWidth      int `json:"max_link_width,omitempty"`
	MaxGeneration int `json:"max_link_generation,omitempty"`
}

// auditLimit is how long a driver is waited for. What it has not said by then is unknown.
const auditLimit = 3 * time.Second

// An Audit follows the counters of errors of some GPUs, and of the machine's memory.
type Audit struct {
	root   fs.FS
	gpus   []GPU
	log    io.Closer
	nvml   *nvidia.Counters
	cancel context.CancelFunc

	mu sync.Mutex
	// spans holds what has been seen since began, by PCI address. The machine's own has none.
	spans map[string]*Health
	began time.Time
}

// StartAudit takes the first readings. The caller must call Close.
func StartAudit(gpus []GPU) *Audit {
	a := startAudit(os.DirFS("/"), gpus)
	if len(a.gpus) > 0 {
		if a.log = kmsg.Follow(func(e kmsg.Event) { a.hear(e.PCI, e.Xid) }); a.log != nil {
			a.expectResets()
		}
	}
	return a
}

func startAudit(root fs.FS, gpus []GPU) *Audit {
	ctx, cancel := context.WithCancel(context.Background())
	a := &Audit{root: root, cancel: cancel, began: time.Now(), spans: map[string]*Health{"": {Name: HostMemory}}}
	var nvidias []string
	for _, g := range gpus {
		if !g.Software && a.spans[g.PCI] == nil {
			a.gpus, a.spans[g.PCI] = append(a.gpus, g), &Health{Name: g.Name, PCI: g.PCI}
			if g.Vendor == card.NVIDIA {
				nvidias = append(nvidias, g.PCI)
			}
		}
	}
	if nvidias != nil {
		a.nvml = within(func(ctx context.Context) *nvidia.Counters { return nvidia.OpenCounters(ctx, nvidias) })
	}
	counts := within(a.read)
	for pci, h := range a.spans {
		h.Before = counts[pci]
	}
	if len(a.gpus) > 0 {
		go card.Poll(ctx, a.watchLinks)
	}
	return a
}

// within returns what ask does, or nothing if that takes too long, since a call into a driver cannot be interrupted.
func within[T any](ask func(context.Context) T) (answer T) {
	ctx, cancel := context.WithTimeout(context.Background(), auditLimit)
	defer cancel()
	done := make(chan T, 1)
	go func() { done <- ask(ctx) }()
	select {
	case answer = <-done:
	case <-ctx.Done():
	}
	return answer
}

func (a *Audit) read(ctx context.Context) map[string]card.Counts {
	all := map[string]card.Counts{"": sysfs.HostCounts(a.root)}
	for _, g := range a.gpus {
		if all[g.PCI] = sysfs.Counts(a.root, g.PCI); a.nvml != nil {
			maps.Copy(all[g.PCI], a.nvml.Read(ctx, g.PCI))
		}
	}
	if a.nvml != nil {
		a.nvml.Xids(ctx, a.hear)
	}
	return all
}

// expectResets records that amdgpu's resets can be seen.
func (a *Audit) expectResets() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, g := range a.gpus {
		if h := a.spans[g.PCI]; g.Vendor == card.AMD && h.Before != nil {
			h.Before[Resets] = 0
		}
	}
}

// hear takes an Xid, or a reset if that is 0.
func (a *Audit) hear(pci string, xid int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch h := a.spans[pci]; {
	case h == nil || pci == "":
	case xid == 0:
		h.rose(Resets, 1)
	case !slices.Contains(h.Xids, xid): // NVML and the kernel's log both tell of it.
		h.Xids = append(h.Xids, xid)
	}
}

func (h *Health) rose(counter string, by int64) {
	if h.Rise == nil {
		h.Rise = map[string]int64{}
	}
	h.Rise[counter] += by
}

// watchLinks keeps the best that it sees, since an idle card slows its link to save power.
func (a *Audit) watchLinks() {
	for _, g := range a.gpus {
		if g.Integrated {
			continue
		}
		l := sysfs.ReadLink(a.root, g.PCI)
		a.mu.Lock()
		h := a.spans[g.PCI]
		h.Width, h.Generation, h.MaxWidth, h.MaxGeneration = max(h.Width, l.Width), max(h.Generation, l.Generation), l.MaxWidth, l.MaxGeneration
		a.mu.Unlock()
	}
}

// Take returns what was seen since the start or the last call, of the given GPUs and the machine's memory.
// One of which nothing could be read is left out.
func (a *Audit) Take(gpus []GPU) (seen []Health) {
	counts := within(a.read)
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, pci := range slices.Sorted(maps.Keys(a.spans)) {
		h := a.spans[pci]
		a.spans[pci] = h.close(counts[pci], time.Since(a.began))
		wanted := pci == "" || slices.ContainsFunc(gpus, func(g GPU) bool { return g.PCI == pci })
		if wanted && len(h.Before)+len(h.Rise)+len(h.Xids)+h.Width > 0 {
			seen = append(seen, *h)
		}
	}
	a.began = time.Now()
	return seen
}

// close ends a span at the given counts, and returns the next. A counter that falls has been reset, and one that was unknown has not risen.
func (h *Health) close(now card.Counts, elapsed time.Duration) *Health {
	next := &Health{Name: h.Name, PCI: h.PCI, Before: map[string]int64{}}
	maps.Copy(next.Before, h.Before)
	maps.Copy(next.Before, now)
	for name, count := range now {
		if before, known := h.Before[name]; count > before && (known || name == Lost) {
			h.rose(name, count-before)
		}
	}
	h.Seconds = elapsed.Seconds()
	return next
}

// Close ends the audit.
func (a *Audit) Close() {
	if a.cancel(); a.log != nil {
		a.log.Close()
	}
	if a.nvml != nil {
		within(func(ctx context.Context) bool { a.nvml.Close(ctx); return true })
	}
}
