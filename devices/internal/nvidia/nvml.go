//go:build linux && cgo

package nvidia

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

const libraryName = "libnvidia-ml.so.1"

// library is NVML, started once and never shut down, since starting it can take
// seconds. Calling a function that the driver lacks kills the process, so every
// call is guarded by has.
type library struct {
	nvml.Interface
	has func(symbol string) bool
}

var (
	// turn admits one caller, so a driver that hangs holds one thread, not one a cell.
	turn    = make(chan struct{}, 1)
	started *library
)

func withNVML(ctx context.Context, use func(*library) error) error {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if started == nil {
		lib, err := start()
		if err != nil {
			return err
		}
		started = lib
	}
	return use(started)
}

func start() (*library, error) {
	symbols := dl.New(libraryName, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	lib := &library{nvml.New(), func(symbol string) bool { return symbols.Lookup(symbol) == nil }}
	if err := symbols.Open(); err != nil {
		return nil, card.Absent(err.Error())
	}
	for _, name := range []string{"nvmlInit_v2", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetPciInfo_v3"} {
		if !lib.has(name) {
			return nil, fmt.Errorf("%s lacks %s", libraryName, name)
		}
	}
	return lib, check(lib.Init())
}

// check has its own words because NVML's come from one more function that may be missing.
func check(ret nvml.Return) error {
	switch ret {
	case nvml.SUCCESS:
		return nil
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return errors.New("the NVIDIA driver is not loaded")
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return errors.New("the NVIDIA library and kernel module differ in version; reboot after a driver update")
	case nvml.ERROR_NO_PERMISSION:
		return errors.New("no permission to use the GPU")
	case nvml.ERROR_GPU_IS_LOST:
		return errors.New("the GPU is lost: it has fallen off the bus or needs a reset")
	}
	return fmt.Errorf("NVML error %d", int32(ret))
}

// ask calls one NVML function if the driver has it.
func ask[T any](l *library, symbol string, call func() (T, nvml.Return)) (value T, ok bool) {
	if l.has(symbol) {
		if v, ret := call(); ret == nvml.SUCCESS {
			return v, true
		}
	}
	return value, false
}

func number[T uint32 | uint64](l *library, symbol string, scale float64, call func() (T, nvml.Return)) *float64 {
	if v, ok := ask(l, symbol, call); ok {
		return new(float64(v) * scale)
	}
	return nil
}

// NVML lists the GPUs. With an error it still returns those that answered.
func NVML(ctx context.Context) (cards []card.Card, err error) {
	err = withNVML(ctx, func(l *library) error {
		return l.each(func(d nvml.Device, pci string, id uint32) { cards = append(cards, l.describe(d, pci, id)) })
	})
	return cards, err
}

func (l *library) each(visit func(d nvml.Device, pci string, deviceID uint32)) error {
	count, ret := l.DeviceGetCount()
	if err := check(ret); err != nil {
		return err
	}
	var faults []string
	for i := range count {
		var bus nvml.PciInfo
		d, ret := l.DeviceGetHandleByIndex(i)
		if ret == nvml.SUCCESS {
			bus, ret = d.GetPciInfo()
		}
		switch {
		case ret == nvml.SUCCESS:
			visit(d, busAddress(bus), bus.PciDeviceId>>16)
		case ret == nvml.ERROR_NOT_SUPPORTED && d != nil: // a GPU that is not on a PCI bus
			visit(d, "", 0)
		default:
			faults = append(faults, fmt.Sprintf("GPU %d: %v", i, check(ret)))
		}
	}
	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "; "))
	}
	return nil
}

// busAddress reads the text form, because only it has the PCI function.
func busAddress(bus nvml.PciInfo) string {
	var text []byte
	for _, c := range bus.BusId {
		if c == 0 {
			break
		}
		text = append(text, byte(c))
	}
	return card.ParsePCI(string(text))
}

func (l *library) describe(d nvml.Device, pci string, deviceID uint32) card.Card {
	c := card.Card{Vendor: card.NVIDIA, PCI: pci, DeviceID: deviceID}
	c.Name, _ = ask(l, "nvmlDeviceGetName", d.GetName)
	c.Driver, _ = ask(l, "nvmlSystemGetDriverVersion", l.SystemGetDriverVersion)
	if v, ok := ask(l, "nvmlSystemGetCudaDriverVersion", l.SystemGetCudaDriverVersion); ok {
		c.Runtime = fmt.Sprintf("CUDA %d.%d", v/1000, v%1000/10)
	}
	c.Arch, _ = ask(l, "nvmlDeviceGetCudaComputeCapability", func() (string, nvml.Return) {
		major, minor, ret := d.GetCudaComputeCapability()
		return fmt.Sprintf("%d.%d", major, minor), ret
	})
	total, _, _ := l.memory(d)
	c.MemoryBytes = int64(total)
	c.PowerLimitW = card.OrZero(number(l, "nvmlDeviceGetPowerManagementLimit", 1e-3, d.GetPowerManagementLimit))
	c.MaxTempC = card.OrZero(number(l, "nvmlDeviceGetTemperatureThreshold", 1, func() (uint32, nvml.Return) {
		return d.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)
	}))
	return c
}

// memory prefers version 2, whose used figure leaves out what the driver reserves.
func (l *library) memory(d nvml.Device) (total, used uint64, ok bool) {
	if m, ok := ask(l, "nvmlDeviceGetMemoryInfo_v2", d.GetMemoryInfo_v2); ok {
		return m.Total, m.Used, true
	}
	m, ok := ask(l, "nvmlDeviceGetMemoryInfo", d.GetMemoryInfo)
	return m.Total, m.Used, ok
}

// handles returns those of the GPUs at these addresses that answer. One that is lost does not stop the watch of the others.
func (l *library) handles(pcis []string) map[string]nvml.Device {
	handles := map[string]nvml.Device{}
	_ = l.each(func(d nvml.Device, pci string, _ uint32) {
		if slices.Contains(pcis, pci) {
			handles[pci] = d
		}
	})
	return handles
}

// watchNVML reports whether NVML could be used.
func watchNVML(ctx context.Context, pcis []string, report card.Report) bool {
	var handles map[string]nvml.Device
	_ = withNVML(ctx, func(l *library) error { handles = l.handles(pcis); return nil })
	if len(handles) == 0 {
		return false
	}
	card.Poll(ctx, func() {
		// The last reading is taken after ctx has ended, so the wait has its own limit.
		wait, cancel := context.WithTimeout(context.WithoutCancel(ctx), card.Interval)
		defer cancel()
		_ = withNVML(wait, func(l *library) error {
			for pci, d := range handles {
				report(pci, l.read(d))
			}
			return nil
		})
	})
	return true
}

func (l *library) read(d nvml.Device) card.Reading {
	clock := func(kind nvml.ClockType) *float64 {
		return number(l, "nvmlDeviceGetClockInfo", 1, func() (uint32, nvml.Return) { return d.GetClockInfo(kind) })
	}
	r := card.Reading{
		PowerW:    number(l, "nvmlDeviceGetPowerUsage", 1e-3, d.GetPowerUsage),
		EnergyJ:   number(l, "nvmlDeviceGetTotalEnergyConsumption", 1e-3, d.GetTotalEnergyConsumption),
		TempC:     l.temperature(d),
		CoreMHz:   clock(nvml.CLOCK_SM),
		MemoryMHz: clock(nvml.CLOCK_MEM),
	}
	if _, used, ok := l.memory(d); ok {
		r.MemoryBytes = new(float64(used))
	}
	if rates, ok := ask(l, "nvmlDeviceGetUtilizationRates", d.GetUtilizationRates); ok {
		r.BusyPercent = new(float64(rates.Gpu))
	}
	bits, ok := ask(l, "nvmlDeviceGetCurrentClocksEventReasons", d.GetCurrentClocksEventReasons)
	if !ok {
		bits, _ = ask(l, "nvmlDeviceGetCurrentClocksThrottleReasons", d.GetCurrentClocksThrottleReasons)
	}
	r.Throttled = throttling(bits)
	// go-nvml calls the newest version that the driver has.
	for _, version := range []string{"_v3", "_v2", ""} {
		if processes, ok := ask(l, "nvmlDeviceGetComputeRunningProcesses"+version, d.GetComputeRunningProcesses); ok {
			for _, p := range processes {
				r.Processes = append(r.Processes, int(p.Pid))
			}
			break
		}
	}
	return r
}

func (l *library) temperature(d nvml.Device) *float64 {
	if t, ok := ask(l, "nvmlDeviceGetTemperatureV", d.GetTemperatureV().V1); ok {
		return new(float64(t.Temperature))
	}
	return number(l, "nvmlDeviceGetTemperature", 1, func() (uint32, nvml.Return) { return d.GetTemperature(nvml.TEMPERATURE_GPU) })
}
