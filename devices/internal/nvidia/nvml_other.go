//go:build !linux || !cgo

package nvidia

import (
	"context"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// NVML is absent from this build.
func NVML(context.Context) ([]card.Card, error) {
	return nil, card.Absent("needs a Linux build of llamaqual with cgo")
}

func watchNVML(context.Context, []string, card.Report) bool { return false }

// Counters need NVML.
type Counters struct{}

// OpenCounters returns nil in this build.
func OpenCounters(context.Context, []string) *Counters { return nil }

// Read returns nil.
func (*Counters) Read(context.Context, string) card.Counts { return nil }

// Xids reports none.
func (*Counters) Xids(context.Context, func(pci string, xid int)) {}

// Close does nothing.
func (*Counters) Close(context.Context) {}
