package main

import (
	"errors"

	"golang.org/x/sys/windows"
)

// readerLeft reports whether a write failed only because the pipe's reader has seen enough.
func readerLeft(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}
