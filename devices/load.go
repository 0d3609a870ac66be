package devices

import (
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/llamaqual/llamaqual/devices/internal/host"
	"github.com/llamaqual/llamaqual/devices/internal/proc"
)

// AvailableBytes returns how much of the machine's memory this program could still take without swapping, or 0 if that is unknown.
func AvailableBytes() int64 { return host.AvailableBytes() }

// ResidentBytes returns how much of the machine's memory a process holds, or 0 if that is unknown.
func ResidentBytes(pid int) int64 {
	m, _ := proc.ReadMemory(pid)
	return m.Now
}

// BusySeconds returns the time for which the machine's processors have worked, or have been taken from it by its hypervisor.
func BusySeconds() (seconds float64, known bool) {
	all, err := cpu.Times(false)
	if err != nil || len(all) == 0 {
		return 0, false
	}
	t := all[0]
	return t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal, true
}

// ProcessSeconds returns the processors' time that a process has had, or 0 if that is unknown.
func ProcessSeconds(pid int) float64 {
	t, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0
	}
	return t.User + t.System
}

// SeesHostIDs reports whether process ids here are those that a GPU's driver lists. In a container they are not.
func SeesHostIDs() bool { return proc.SeesHostIDs() }
