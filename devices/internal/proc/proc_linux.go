package proc

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// ReadMemory reports false once the process has ended.
func ReadMemory(pid int) (Memory, bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	field := func(key string) int64 {
		_, rest, _ := strings.Cut(string(status), "\n"+key+":")
		return int64(card.OrZero(card.Number(rest, 1024)))
	}
	m := Memory{field("VmRSS"), field("VmHWM")}
	return m, m.Now > 0
}

var mappedLibrary = regexp.MustCompile(`(?m)^\S+ ..x. \S+ \S+ \S+ +(/.*\.so(?:\.[^/\n]*)?(?: \(deleted\))?)$`)

// Libraries lists the shared libraries mapped in a process, maybe more than once.
func Libraries(pid int) ([]string, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, err
	}
	if len(maps) == 0 {
		return nil, os.ErrProcessDone
	}
	var paths []string
	for _, m := range mappedLibrary.FindAllStringSubmatch(string(maps), -1) {
		paths = append(paths, m[1])
	}
	return paths, nil
}

// SeesHostIDs reports whether process ids here are those that a GPU's driver
// uses. In a container they are not.
func SeesHostIDs() bool {
	const initial = "pid:[4026531836]" // fixed by the kernel
	namespace, err := os.Readlink("/proc/self/ns/pid")
	return err != nil || namespace == initial
}
