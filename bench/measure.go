package bench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
)

func unmeasured(cells []*target.Cell) []*target.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *target.Cell) bool { return c.Seen.Measured })
}

// measure runs one build's cells, and then its workloads. The cell of a slice has only its sweep.
func (f *fileRun) measure(ctx context.Context, b *target.Build) error {
	waiting := unmeasured(f.byBuild[b])
	for _, l := range target.Loads(slices.DeleteFunc(slices.Clone(waiting), func(c *target.Cell) bool { return c.Rules.SliceOnly })) {
		for ; len(l) > 0; l = unmeasured(l) {
			if err := f.serve(ctx, l); err != nil {
				return err
			}
		}
	}
	err := f.runWorkloads(ctx, b)
	f.progress.done += extraCost(waiting)
	return err
}

// serve starts one engine and measures cells on it until one fails, since faults can stick. It finishes at least one cell.
func (f *fileRun) serve(ctx context.Context, l target.Load) error {
	first := l[0]
	if first.Seen.Obstacle = first.Obstacle(); first.Seen.Obstacle != nil {
		return f.finish(first)
	}
	f.progress.doing("loading %s on %s", first.Model, first.Build.Name)
	launch := instance.For(first, evidence.Measuring, l.Settings())
	s, err := f.prober.Host.Open(ctx, launch)
	if target.AsFailure(err) != nil {
		return f.failLoad(ctx, l, launch, err)
	} else if err != nil {
		return err
	}
	stopped, err := f.measureOn(ctx, s, l)
	switch s.Close(); {
	case err != nil || stopped == nil:
		return err
	case !stopped.Seen.Measured:
		return f.serve(ctx, target.Load{stopped})
	}
	return f.recheck(ctx, stopped)
}

// measureOn returns the cell after which the engine is of no more use, if any. That is left
// unfinished if it ran out of memory in a context that was sized for a longer one.
func (f *fileRun) measureOn(ctx context.Context, s *instance.Server, l target.Load) (*target.Cell, error) {
	for _, c := range l {
		f.progress.doing("%s", c.ID())
		if err := pause(ctx, f.delay); err != nil {
			return nil, err
		}
		if err := s.Serve(c.Seen, func(s *instance.Server) error { return workload.Measure(ctx, s, c) }); err != nil {
			return nil, err
		}
		failure := c.Seen.Last().Failure
		if failure != nil && failure.Kind == engine.OutOfMemory && c.Ctx() < s.Record.Ctx {
			return c, nil
		}
		if err := f.finish(c); err != nil || failure != nil || judge.LooksFailed(c.Seen.Exchanges) {
			return c, err
		}
	}
	return nil, nil
}

// failLoad charges a failed load to the cells that it says something of.
func (f *fileRun) failLoad(ctx context.Context, l target.Load, launch instance.Launch, failure error) error {
	switch longest := l.Longest(); target.AsFailure(failure).Kind {
	case engine.OutOfMemory:
		// The shorter cells may fit.
		l = slices.DeleteFunc(slices.Clone(l), func(c *target.Cell) bool { return c.Ctx() < longest.Ctx() })
	case engine.Crash, engine.Hang:
		// The size of the context may be what did it, and one failure costs one cell.
		l = target.Load{longest}
	}
	for _, c := range l {
		if err := cmp.Or(launch.Failed(c.Seen, failure), f.finish(c)); err != nil {
			return err
		}
	}
	return f.recheck(ctx, l[0])
}

// recheck looks whether the cell's last process has left the device stuck. One that only lacked room has not.
func (f *fileRun) recheck(ctx context.Context, c *target.Cell) error {
	if c.Seen.Last().Refused() {
		return nil
	}
	return f.prober.Recheck(ctx, c)
}

// finish stores a cell whose own requests are over.
func (f *fileRun) finish(c *target.Cell) error {
	c.Seen.Measured, c.Seen.Exempt = true, f.reference.Exempt(c)
	f.moveWorkloads(c)
	if err := f.save(c); err != nil {
		return err
	}
	f.progress.finished(c, f.ledger.results[c])
	return nil
}

func (f *fileRun) runWorkloads(ctx context.Context, b *target.Build) (err error) {
	c := f.carriers[b]
	if c == nil || c.Seen.Worked || len(f.set.Matrix.Workloads) == 0 {
		return nil
	}
	if c.Seen.Own().Done {
		err = workload.RunExtras(ctx, f.prober.Host, c, func() error {
			if c.Seen.Last().Failure == nil {
				return nil
			}
			return f.recheck(ctx, c)
		})
	} else {
		c.Seen.Note("the extra workloads were not run, as the engine had already failed")
	}
	if err != nil {
		return err
	}
	c.Seen.Worked = true
	return f.save(c)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
