package bench

import (
	"context"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/matrix"
)

// MakeSelftest asks a plan's builds for their devices and quants, and makes the plan their selftest.
func MakeSelftest(ctx context.Context, m *matrix.Matrix, full bool) error {
	offers := make([]matrix.Offer, len(m.Builds))
	for i, spec := range m.Builds {
		b, err := target.Inspect(ctx, spec, m.Files[0].GGUF, m.Timeout)
		if err != nil {
			return err
		}
		for _, gpu := range b.GPUs(spec.Options["device"]) {
			offers[i].Devices = append(offers[i].Devices, gpu.Name)
		}
		// Without llama-quantize there is still F16.
		offers[i].Quants, _ = spec.Quants(ctx)
	}
	m.Plan.MakeSelftest(offers, full)
	return ctx.Err()
}
