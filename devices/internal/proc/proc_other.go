//go:build !linux && !windows

package proc

import (
	"errors"

	"github.com/shirou/gopsutil/v4/process"
)

// ReadMemory reports false once the process has ended.
func ReadMemory(pid int) (Memory, bool) {
	info, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return Memory{}, false
	}
	return Memory{Now: int64(info.RSS)}, info.RSS > 0
}

// Libraries is unsupported here.
func Libraries(int) ([]string, error) { return nil, errors.ErrUnsupported }

// SeesHostIDs reports whether process ids here are those that a GPU's driver uses.
func SeesHostIDs() bool { return true }
