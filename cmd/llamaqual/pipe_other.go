//go:build !windows

package main

import (
	"errors"
	"syscall"
)

// readerLeft reports whether a write failed only because the pipe's reader has seen enough.
func readerLeft(err error) bool { return errors.Is(err, syscall.EPIPE) }
