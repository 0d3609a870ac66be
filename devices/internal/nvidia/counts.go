//go:build linux && cgo

package nvidia

import (
	"context"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Counters reads the counters of errors of some GPUs, and hears their Xids.
type Counters struct {
	handles map[string]nvml.Device
	// events is nil if Xids cannot be heard.
	events nvml.EventSet
}

// OpenCounters returns nil if NVML knows none of the GPUs at these addresses. The caller must close it.
func OpenCounters(ctx context.Context, pcis []string) *Counters {
	c := &Counters{}
	_ = withNVML(ctx, func(l *library) error {
		c.handles = l.handles(pcis)
		c.listen(l)
		return nil
	})
	if len(c.handles) == 0 {
		return nil
	}
	return c
}

func (c *Counters) listen(l *library) {
	if len(c.handles) == 0 || !l.has("nvmlDeviceRegisterEvents") || !l.has("nvmlEventSetWait_v2") || !l.has("nvmlEventSetFree") {
		return
	}
	if set, ok := ask(l, "nvmlEventSetCreate", l.EventSetCreate); ok {
		c.events = set
		for _, d := range c.handles {
			_ = d.RegisterEvents(nvml.EventTypeXidCriticalError, set) // The kernel's log may tell of its Xids instead.
		}
	}
}

// Read returns a GPU's counters, or nil.
func (c *Counters) Read(ctx context.Context, pci string) (counts card.Counts) {
	if d := c.handles[pci]; d != nil {
		_ = withNVML(ctx, func(l *library) error { counts = l.counts(d); return nil })
	}
	return counts
}

func (l *library) counts(d nvml.Device) card.Counts {
	counts := card.Counts{}
	if _, ret := d.GetPciInfo(); ret == nvml.ERROR_GPU_IS_LOST {
		return card.Counts{card.Lost: 1}
	}
	// The counts since the driver was loaded would start again between engines on a machine with no display.
	for name, kind := range map[string]nvml.MemoryErrorType{card.MemoryCorrected: nvml.MEMORY_ERROR_TYPE_CORRECTED, card.MemoryUncorrected: nvml.MEMORY_ERROR_TYPE_UNCORRECTED} {
		counts.Add(name, number(l, "nvmlDeviceGetTotalEccErrors", 1, func() (uint64, nvml.Return) { return d.GetTotalEccErrors(kind, nvml.AGGREGATE_ECC) }))
	}
	if n, ok := ask(l, "nvmlDeviceGetPcieReplayCounter", d.GetPcieReplayCounter); ok {
		counts[card.Replays] = int64(n)
	}
	l.addRetired(counts, d)
	return counts
}

// addRetired counts rows from Ampere on, and pages before.
func (l *library) addRetired(counts card.Counts, d nvml.Device) {
	flag := map[bool]int64{true: 1}
	if l.has("nvmlDeviceGetRemappedRows") {
		if corrected, uncorrected, pending, failed, ret := d.GetRemappedRows(); ret == nvml.SUCCESS {
			counts[card.Retired], counts[card.RetirePending], counts[card.RetireFailed] = int64(corrected+uncorrected), flag[pending], flag[failed]
			return
		}
	}
	for _, cause := range []nvml.PageRetirementCause{nvml.PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS, nvml.PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR} {
		if pages, ok := ask(l, "nvmlDeviceGetRetiredPages", func() ([]uint64, nvml.Return) { return d.GetRetiredPages(cause) }); ok {
			counts[card.Retired] += int64(len(pages))
		}
	}
	if state, ok := ask(l, "nvmlDeviceGetRetiredPagesPendingStatus", d.GetRetiredPagesPendingStatus); ok {
		counts[card.RetirePending] = flag[state == nvml.FEATURE_ENABLED]
	}
}

// maxXids bounds one reading, since a failing card can raise them without end.
const maxXids = 1000

// Xids reports those that came since it was last called.
func (c *Counters) Xids(ctx context.Context, report func(pci string, xid int)) {
	_ = withNVML(ctx, func(*library) error { c.drain(report); return nil })
}

func (c *Counters) drain(report func(pci string, xid int)) {
	for i := 0; i < maxXids && c.events != nil; i++ {
		event, ret := c.events.Wait(0)
		if ret != nvml.SUCCESS {
			return
		}
		for pci, d := range c.handles {
			if d == event.Device {
				report(pci, int(event.EventData))
			}
		}
	}
}

// Close stops hearing Xids.
func (c *Counters) Close(ctx context.Context) {
	_ = withNVML(ctx, func(*library) error {
		if c.events != nil {
			_, c.events = c.events.Free(), nil
		}
		return nil
	})
}
