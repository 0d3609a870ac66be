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
