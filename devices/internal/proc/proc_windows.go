package proc

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// ReadMemory reports false once the process has ended.
func ReadMemory(pid int) (Memory, bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Memory{}, false
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing was written
	var counters struct {              // PROCESS_MEMORY_COUNTERS
		size, _                    uint32
		peakWorkingSet, workingSet uintptr
		_                          [6]uintptr
	}
	counters.size = uint32(unsafe.Sizeof(counters))
	ok, _, _ := getProcessMemoryInfo.Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), uintptr(counters.size))
	return Memory{int64(counters.workingSet), int64(counters.peakWorkingSet)}, ok != 0 && counters.workingSet > 0
}

// Libraries lists the modules of a process, less its program.
func Libraries(pid int) ([]string, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPMODULE, uint32(pid))
	// This error means that a module was loading at that moment.
	for tries := 0; errors.Is(err, windows.ERROR_BAD_LENGTH) && tries < 10; tries++ {
		snapshot, err = windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPMODULE, uint32(pid))
	}
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // nothing was written
	module := windows.ModuleEntry32{Size: uint32(windows.SizeofModuleEntry32)}
	if err := windows.Module32First(snapshot, &module); err != nil { // the program
		return nil, err
	}
	var paths []string
	for windows.Module32Next(snapshot, &module) == nil {
		paths = append(paths, windows.UTF16ToString(module.ExePath[:]))
	}
	return paths, nil
}

// SeesHostIDs reports whether process ids here are those that a GPU's driver uses.
func SeesHostIDs() bool { return true }
