// Package nvidia reads NVIDIA GPUs through NVML and nvidia-smi.
package nvidia

import (
	"context"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Watch reports on the GPUs at these addresses until ctx ends.
func Watch(ctx context.Context, pcis []string, report card.Report) {
	if !watchNVML(ctx, pcis, report) {
		watchSMI(ctx, pcis, report)
	}
}

// throttling names the clock event bits that cost speed. The others (application
// and display clocks, sync boost, board and reliability limits) are set on
// healthy cards, and an idle card has no speed to lose.
func throttling(bits uint64) []string {
	const idle = 0x1
	if bits&idle != 0 {
		return nil
	}
	var reasons []string
	for _, r := range []struct {
		mask uint64
		name string
	}{{0x4, card.PowerLimit}, {0x8, "hardware slowdown"}, {0x20 | 0x40, card.Thermal}, {0x80, "power brake"}} {
		if bits&r.mask != 0 {
			reasons = append(reasons, r.name)
		}
	}
	return reasons
}
