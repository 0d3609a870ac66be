//go:build linux && cgo

package nvidia

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

const mockAt = "0000:01:00.0"

// geforce answers as a card with no ECC does.
func geforce() *mock.Device {
	var bus nvml.PciInfo
	for i, c := range "00000000:01:00.0" {
		bus.BusId[i] = int8(c)
	}
	const none = nvml.ERROR_NOT_SUPPORTED
	return &mock.Device{
		GetPciInfoFunc:                   func() (nvml.PciInfo, nvml.Return) { return bus, nvml.SUCCESS },
		RegisterEventsFunc:               func(uint64, nvml.EventSet) nvml.Return { return nvml.SUCCESS },
		GetPcieReplayCounterFunc:         func() (int, nvml.Return) { return 3, nvml.SUCCESS },
		GetTotalEccErrorsFunc:            func(nvml.MemoryErrorType, nvml.EccCounterType) (uint64, nvml.Return) { return 0, none },
		GetRemappedRowsFunc:              func() (int, int, bool, bool, nvml.Return) { return 0, 0, false, false, none },
		GetRetiredPagesFunc:              func(nvml.PageRetirementCause) ([]uint64, nvml.Return) { return nil, none },
		GetRetiredPagesPendingStatusFunc: func() (nvml.EnableState, nvml.Return) { return 0, none },
	}
}

func openMock(t *testing.T, d *mock.Device, missing string, events ...nvml.EventData) *Counters {
	set := &mock.EventSet{FreeFunc: func() nvml.Return { return nvml.SUCCESS }, WaitFunc: func(uint32) (event nvml.EventData, _ nvml.Return) {
		if len(events) == 0 {
			return event, nvml.ERROR_TIMEOUT
		}
		event, events = events[0], events[1:]
		return event, nvml.SUCCESS
	}}
	started = &library{has: func(symbol string) bool { return symbol != missing }, Interface: &mock.Interface{
		DeviceGetCountFunc:         func() (int, nvml.Return) { return 1, nvml.SUCCESS },
		DeviceGetHandleByIndexFunc: func(int) (nvml.Device, nvml.Return) { return d, nvml.SUCCESS },
		EventSetCreateFunc:         func() (nvml.EventSet, nvml.Return) { return set, nvml.SUCCESS },
	}}
	t.Cleanup(func() { started = nil })
	return OpenCounters(t.Context(), []string{mockAt})
}

func TestCountersThatACardLacksAreUnknown(t *testing.T) {
	d := geforce()
	testkit.Equal(t, openMock(t, d, "").Read(t.Context(), mockAt), card.Counts{card.Replays: 3})

	d.GetRetiredPagesFunc = func(nvml.PageRetirementCause) ([]uint64, nvml.Return) { return []uint64{1, 2}, nvml.SUCCESS }
	d.GetRetiredPagesPendingStatusFunc = func() (nvml.EnableState, nvml.Return) { return nvml.FEATURE_ENABLED, nvml.SUCCESS }
	d.GetRemappedRowsFunc = nil // Calling it would panic, as one that the driver lacks would.
	testkit.Equal(t, openMock(t, d, "nvmlDeviceGetRemappedRows").Read(t.Context(), mockAt), card.Counts{card.Replays: 3, card.Retired: 4, card.RetirePending: 1})

	d.GetRemappedRowsFunc = func() (int, int, bool, bool, nvml.Return) { return 1, 2, false, true, nvml.SUCCESS }
	d.GetTotalEccErrorsFunc = func(kind nvml.MemoryErrorType, span nvml.EccCounterType) (uint64, nvml.Return) {
		return map[nvml.MemoryErrorType]uint64{nvml.MEMORY_ERROR_TYPE_CORRECTED: 9}[kind] * uint64(span), nvml.SUCCESS
	}
	c := openMock(t, d, "")
	testkit.Equal(t, c.Read(t.Context(), mockAt),
		card.Counts{card.Replays: 3, card.Retired: 3, card.RetirePending: 0, card.RetireFailed: 1, card.MemoryCorrected: 9, card.MemoryUncorrected: 0})

	d.GetPciInfoFunc = func() (nvml.PciInfo, nvml.Return) { return nvml.PciInfo{}, nvml.ERROR_GPU_IS_LOST }
	testkit.Equal(t, c.Read(t.Context(), mockAt), card.Counts{card.Lost: 1})
}

func TestXidsGoToTheirOwnCardOnce(t *testing.T) {
	d := geforce()
	c := openMock(t, d, "", nvml.EventData{Device: d, EventData: 79}, nvml.EventData{Device: geforce(), EventData: 48})
	heard := map[string][]int{}
	for range 2 {
		c.Xids(t.Context(), func(pci string, xid int) { heard[pci] = append(heard[pci], xid) })
	}
	c.Close(t.Context())
	testkit.Equal(t, heard, map[string][]int{mockAt: {79}})
}
