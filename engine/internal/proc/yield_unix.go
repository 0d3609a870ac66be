//go:build unix

package proc

import "syscall"

// Yield gives a child and its descendants the lowest priority. If that fails, they only compete for the processor as any program does.
func Yield(pid int) {
	// Linux would apply a process's priority to its first thread alone, and each child has a group to itself.
	if group, err := syscall.Getpgid(pid); err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, group, 19)
	}
}
