package reference

import (
	"context"
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine/cache"
)

// Sweep runs the sweep for cells that share their settings, in turns with the reference, until the judge wants no further round.
// b is the build as it is to run. It returns the cell that stood in, or nil if there was none.
func (r *Reference) Sweep(ctx context.Context, b *target.Build, cells []*target.Cell) (on *target.Cell, err error) {
	return r.SweepTo(ctx, b, cells, math.MaxInt)
}

// SweepTo is Sweep with no prompt longer than reach.
func (r *Reference) SweepTo(ctx context.Context, b *target.Build, cells []*target.Cell, reach int) (on *target.Cell, err error) {
	longest := slices.MaxFunc(cells, func(a, b *target.Cell) int { return a.Reach() - b.Reach() })
	standIn, why, err := r.live.StandIn(longest.Model)
	if err != nil {
		return nil, err
	}
	whole := &evidence.Sweep{Omitted: why}
	if standIn != nil {
		on = longest.On(standIn, min(reach, longest.Reach()))
		if whole.Key, whole.Model = cache.Key(sweep.Edition, standIn.Hash), standIn.Builtin; standIn.Builtin == "" {
			whole.Layers, whole.Lacks = standIn.GGUF.Layers, longest.Model.TypesBeyond(standIn)
		}
	}
	for more := true; more; {
		if on != nil {
			if err := r.addRound(ctx, b, longest, on, whole); err != nil {
				return nil, err
			}
		}
		more = false
		for _, c := range cells {
			c.Seen.Sweep = whole.Within(min(reach, c.Reach()))
			more = more || judge.WantsRound(c.Seen, c.Rules)
		}
	}
	return on, nil
}

func (r *Reference) addRound(ctx context.Context, b *target.Build, c, on *target.Cell, whole *evidence.Sweep) error {
	r.live.Host.Say("sweeping batch sizes and lengths with %s on %s", on.Model, b.Name)
	launch := instance.Launch{Build: b, Model: on.Model, Settings: on.Sized(on.Need()), Purpose: evidence.Sweeping}
	if err := workload.AddRound(ctx, r.live.Host, launch, on, whole); err != nil {
		return err
	}
	return r.compareRound(ctx, c, on, whole)
}
