//go:build !darwin

package host

func performanceCores() int { return 0 }
