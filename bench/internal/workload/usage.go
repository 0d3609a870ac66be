package workload

import (
	"fmt"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/results"
)

// recordUsage stores the telemetry of a span in which holders GPUs read and made the given number of tokens.
func recordUsage(c *target.Cell, seen devices.Usage, holders, tokens int) {
	usage := &results.Usage{PeakRAMBytes: seen.PeakRAMBytes}
	joules, metered := 0.0, 0
	for _, gpu := range seen.GPUs {
		usage.GPUs = append(usage.GPUs, results.GPUUsage(gpu))
		if gpu.Joules != nil {
			joules, metered = joules+*gpu.Joules, metered+1
		}
		if len(gpu.Throttled) > 0 {
			c.Seen.Note(fmt.Sprintf("%s was throttled (%s)", gpu.Name, strings.Join(gpu.Throttled, ", ")))
		}
		// A few milliseconds of work can fall between the driver's readings.
		if busy := gpu.MeanBusyPercent; busy != nil && *busy == 0 && c.Model.Builtin == "" {
			c.Seen.Note(fmt.Sprintf("%s holds weights and read as idle; make sure that it did the work", gpu.Name))
		}
		if len(gpu.OtherProcesses) > 0 {
			c.Seen.Note(fmt.Sprintf("%s was shared with another process", gpu.Name))
		}
	}
	// With one GPU's energy unknown, so is the whole.
	if joules > 0 && metered == holders {
		usage.TokensPerJoule = new(float64(tokens) / joules)
	}
	c.Seen.Record.Usage = usage
}
