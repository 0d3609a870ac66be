package bench

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/matrix"
)

// MakeSelftest asks a plan's builds for their devices and quants, and makes the plan their selftest:
// that of its slices if it has any, and else that of the built-in models.
func MakeSelftest(ctx context.Context, m *matrix.Matrix, full bool) error {
	gpus, err := plannedGPUs(ctx, m)
	if err != nil {
		return err
	}
	offers := make([]matrix.Offer, len(m.Builds))
	for i, spec := range m.Builds {
		for _, gpu := range gpus[i] {
			offers[i].Devices = append(offers[i].Devices, gpu.Name)
		}
		// Without llama-quantize there is still F16.
		offers[i].Quants, _ = spec.Quants(ctx)
	}
	if slices.ContainsFunc(m.Plan.Models, func(spec matrix.ModelSpec) bool { return spec.Slice }) {
		m.MakeSliceTest(offers, full)
	} else {
		m.Plan.MakeSelftest(offers, full)
	}
	return ctx.Err()
}
