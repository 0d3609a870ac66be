//go:build !windows

package host

import (
	"context"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
)

// CPU names the processor.
func CPU(ctx context.Context) string {
	processors, _ := cpu.InfoWithContext(ctx)
	if len(processors) == 0 {
		return ""
	}
	return strings.TrimSpace(processors[0].ModelName)
}
