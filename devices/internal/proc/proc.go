// Package proc looks into another process.
package proc

// Memory is a process's resident memory in bytes.
type Memory struct {
	Now  int64
	Peak int64 // since it started; 0 where the system does not keep it
}
