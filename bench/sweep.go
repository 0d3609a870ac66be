package bench

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
)

// sweep runs one build's sweeps: one for each group of cells that share their settings.
func (f *fileRun) sweep(ctx context.Context, b *target.Build) error {
	due := slices.DeleteFunc(slices.Clone(f.byBuild[b]), func(c *target.Cell) bool { return !f.swept(c) || !judge.WantsSweep(c.Seen, c.Rules) })
	for _, l := range target.SweepLoads(due) {
		on, err := f.sweepLoad(ctx, l)
		if err != nil {
			return err
		}
		for _, c := range l {
			if err := f.keepSweep(c, on); err != nil {
				return err
			}
		}
		if on != nil && on.Seen.Last().Loaded && on.Seen.Last().Failure != nil {
			if err := f.recheck(ctx, on); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fileRun) sweepLoad(ctx context.Context, l target.Load) (on *target.Cell, err error) {
	obstacle := l[0].Obstacle()
	if obstacle == nil {
		return f.reference.Sweep(ctx, l[0].Build, l)
	}
	for _, c := range l {
		if c.Rules.SliceOnly {
			c.Seen.Obstacle = obstacle
		} else {
			c.Seen.Sweep = &evidence.Sweep{Omitted: "it was " + obstacle.Detail}
		}
	}
	return nil, nil
}

func (f *fileRun) keepSweep(c, on *target.Cell) error {
	if !c.Rules.SliceOnly {
		return f.save(c)
	}
	if on != nil {
		c.Seen.Record.Engine = on.Seen.Record.Engine
	}
	return f.finish(c)
}
