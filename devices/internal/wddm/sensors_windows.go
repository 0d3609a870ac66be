package wddm

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

var (
	gdi = windows.NewLazySystemDLL("gdi32.dll")
	pdh = windows.NewLazySystemDLL("pdh.dll")
)

// call reports whether this Windows has the function and it returned success.
//
//go:uintptrescapes
func call(dll *windows.LazyDLL, name string, args ...uintptr) bool {
	proc := dll.NewProc(name)
	if proc.Find() != nil {
		return false
	}
	status, _, _ := proc.Call(args...)
	return uint32(status) == 0
}

// These mirror D3DKMT_ADAPTERINFO and D3DKMT_ADAPTER_PERFDATA of d3dkmthk.h.
type (
	adapterInfo struct {
		handle uint32
		luid   windows.LUID
		_      [2]uint32
	}
	perfData struct {
		_           [2]uint32
		memoryHz    uint64
		_           [4]uint64
		_           [2]uint32 // the fan, and power as a share of an unknown limit
		deciCelsius uint32
		_           uint32
	}
)

// Values of KMTQUERYADAPTERINFOTYPE.
const (
	queryAddress  = 6
	queryPerfData = 62
)

func query[T any](a adapterInfo, kind uint32) (T, bool) {
	answer := new(T)
	request := struct {
		handle, kind uint32
		answer       *T
		size         uint32
	}{a.handle, kind, answer, uint32(unsafe.Sizeof(*answer))}
	ok := call(gdi, "D3DKMTQueryAdapterInfo", uintptr(unsafe.Pointer(&request)))
	runtime.KeepAlive(answer)
	return *answer, ok
}

// Watch reports a card's committed memory, temperature and memory clock until ctx ends.
func Watch(ctx context.Context, c card.Card, report card.Report) {
	adapters := new([64]adapterInfo)
	request := struct {
		count    uint32
		adapters *[64]adapterInfo
	}{uint32(len(adapters)), adapters}
	if !call(gdi, "D3DKMTEnumAdapters2", uintptr(unsafe.Pointer(&request))) {
		return
	}
	watched := false
	for _, a := range adapters[:min(int(request.count), len(adapters))] {
		at, ok := query[[3]uint32](a, queryAddress)
		if ok && !watched && strings.HasSuffix(c.PCI, strings.TrimPrefix(card.PCI(0, at[0], at[1], at[2]), "0000")) {
			watched = true
			poll(ctx, a, func(r card.Reading) { report(c.PCI, r) })
		}
		call(gdi, "D3DKMTCloseAdapter", uintptr(unsafe.Pointer(&a.handle)))
	}
}

func poll(ctx context.Context, a adapterInfo, report func(card.Reading)) {
	// "Dedicated Usage" would miss most of a model on an APU.
	memory := openCounter(fmt.Sprintf(`\GPU Adapter Memory(luid_0x%08X_0x%08X_phys_0)\Total Committed`, uint32(a.luid.HighPart), a.luid.LowPart))
	defer memory.close()
	card.Poll(ctx, func() {
		r := card.Reading{MemoryBytes: memory.read()}
		if perf, ok := query[perfData](a, queryPerfData); ok {
			r.TempC, r.MemoryMHz = sensor(float64(perf.deciCelsius)/10), sensor(float64(perf.memoryHz)/1e6)
		}
		report(r)
	})
}

// sensor gives nil for zero, which is how a driver says that it has none.
func sensor(value float64) *float64 {
	if value == 0 {
		return nil
	}
	return &value
}

// counter is a performance counter; one that did not open reads as unknown.
type counter struct{ query, handle uintptr }

func openCounter(path string) *counter {
	c := &counter{}
	if call(pdh, "PdhOpenQueryW", 0, 0, uintptr(unsafe.Pointer(&c.query))) {
		call(pdh, "PdhAddEnglishCounterW", c.query, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(path))), 0, uintptr(unsafe.Pointer(&c.handle)))
	}
	return c
}

func (c *counter) read() *float64 {
	const asDouble, newData = 0x200, 1
	var value struct {
		status, _ uint32
		number    float64
	}
	if c.handle == 0 || !call(pdh, "PdhCollectQueryData", c.query) ||
		!call(pdh, "PdhGetFormattedCounterValue", c.handle, asDouble, 0, uintptr(unsafe.Pointer(&value))) || value.status > newData {
		return nil
	}
	return &value.number
}

func (c *counter) close() {
	if c.query != 0 {
		call(pdh, "PdhCloseQuery", c.query)
	}
}
