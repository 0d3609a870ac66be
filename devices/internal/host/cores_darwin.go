package host

import "golang.org/x/sys/unix"

// performanceCores leaves out Apple's efficiency cores, as llama.cpp does:
// the other threads would wait for them.
func performanceCores() int {
	cores, _ := unix.SysctlUint32("hw.perflevel0.physicalcpu")
	return int(cores)
}
