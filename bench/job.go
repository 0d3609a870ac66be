// Package bench runs the cells of a matrix on real engines and stores what it saw.
//
// [Prepare] asks each build what it can do. [Job.Run] then takes one model file
// at a time: it measures that file's cells on every build, asks the reference
// about them, and retests those that seem slower than the baseline.
//
// This package keeps the order of work, resuming and progress. The work itself is done
// by those under internal, of which judge alone turns evidence into findings.
package bench

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/past"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Options are the settings of a run that its plan does not hold.
type Options struct {
	// Out is the run's folder.
	Out string
	// Tool is llamaqual's name and version.
	Tool   string
	Strict bool
	// Resume goes on with the run in Out, if there is one.
	Resume bool
	// Shard, if not nil, runs only that part of the matrix. Its Plan is not read.
	Shard *results.Shard
	// NoWarmUp leaves out each cell's ragged request, and its checks with it.
	NoWarmUp bool
	// Echo, if not nil, gets a copy of the engines' logs.
	Echo io.Writer
	// Delay is a pause before each cell, for a GPU to cool.
	Delay time.Duration
	// Progress, if not nil, is told of each step.
	Progress func(Event)
}

// A Job is a matrix that is ready to run.
type Job struct {
	options Options
	set     *target.Set
	past    past.Past
}

// Prepare inspects the matrix's builds and checks what only they can tell. It
// stores nothing, and an error means that the plan must be corrected.
func Prepare(ctx context.Context, m *matrix.Matrix, options Options) (_ *Job, err error) {
	if m.Plan.Soak != nil && (options.Resume || options.Shard != nil) {
		return nil, errors.New("a soak cannot be resumed or sharded, as it speaks for one unbroken stretch on one machine; start a new one")
	}
	j := &Job{options: options}
	if j.past, err = past.Load(m, options.Out); err != nil {
		return nil, err
	}
	j.past.KeepLabels(m.Files)
	if j.set, err = target.NewSet(ctx, m, options.Shard, !options.NoWarmUp); err != nil {
		return nil, err
	}
	if shard := options.Shard; shard != nil {
		ids := make([]string, len(m.Cells))
		for i, spec := range m.Cells {
			ids[i] = spec.ID()
		}
		j.options.Shard = &results.Shard{Index: shard.Index, Count: shard.Count, Plan: cache.Key(ids)}
	}
	past.KeepEditions(j.set.Models, j.past.Last, j.past.Trusted)
	return j, preflight.Prober{Set: j.set}.FindMakers(ctx)
}

// Run runs the job and returns it as stored. If it was cut short, by ctx or by
// an error that is not an engine's, the run so far comes with that error.
// The run is nil if it could not begin, or may not be resumed.
func (j *Job) Run(ctx context.Context) (*results.Run, error) { return newRun(j).carryOut(ctx) }
