// Package bench runs the cells of a matrix on real engines and stores what it saw.
//
// [Prepare] asks each build what it can do. [Job.Run] then takes one model file
// at a time: it measures that file's cells on every build, asks the reference
// about them, and retests those that seem slower than the baseline. The findings
// on a cell's text are derived anew from its evidence each time it is stored.
package bench

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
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
	matrix  *matrix.Matrix
	options Options
	machine devices.Inventory
	// probe is the model that every build runs first.
	probe  *model
	builds []*build
	models []*model
	cells  []*cell

	// baselines are the earlier runs that speeds are held to, oldest first, and trusted the one whose output is.
	baselines []*results.Run
	trusted   *results.Run

	// folder takes the logs. It is that of store, or of a triage, which has no store.
	folder   results.Folder
	store    *results.Store
	journal  journal
	manifest results.Manifest
	meter    meter
}

// Prepare inspects the matrix's builds and checks what only they can tell. It
// stores nothing, and an error means that the plan must be corrected.
func Prepare(ctx context.Context, m *matrix.Matrix, options Options) (*Job, error) {
	j := &Job{matrix: m, options: options, meter: meter{report: options.Progress}}
	machine := make(chan devices.Inventory, 1)
	go func() { machine <- devices.Discover(ctx) }()
	probe, err := engine.Probe()
	if err != nil {
		return nil, err
	}
	j.probe = &model{ModelFile: &matrix.ModelFile{Name: "probe", Quant: probe.Quant, GGUF: probe, Builtin: "probe"}}
	for _, spec := range m.Builds {
		b, err := inspect(ctx, spec, probe, m.Timeout)
		if err != nil {
			return nil, err
		}
		j.builds = append(j.builds, b)
	}
	j.machine = <-machine
	if err := j.takeCells(); err != nil {
		return nil, err
	}
	if err := j.loadPast(); err != nil {
		return nil, err
	}
	return j, j.checkQuants(ctx)
}

// takeCells sets up the job's own share of the matrix.
func (j *Job) takeCells() (err error) {
	specs := j.matrix.Cells
	if shard := j.options.Shard; shard != nil {
		if specs, err = j.matrix.Shard(shard.Index, shard.Count); err != nil {
			return err
		}
		ids := make([]string, len(j.matrix.Cells))
		for i, spec := range j.matrix.Cells {
			ids[i] = spec.ID()
		}
		j.options.Shard = &results.Shard{Index: shard.Index, Count: shard.Count, Plan: cache.Key(ids)}
	}
	for _, file := range j.matrix.Files {
		if slices.ContainsFunc(specs, func(spec matrix.Cell) bool { return spec.File == file }) {
			j.models = append(j.models, &model{ModelFile: file})
		}
	}
	for _, spec := range specs {
		j.cells = append(j.cells, j.newCell(spec))
	}
	return nil
}

// buildOf returns nil for a nil spec.
func (j *Job) buildOf(spec *matrix.Build) *build {
	if i := slices.Index(j.matrix.Builds, spec); i >= 0 {
		return j.builds[i]
	}
	return nil
}

// cellsOf returns the cells of a build and a model file, where nil means any.
func (j *Job) cellsOf(b *build, m *model) []*cell {
	var cells []*cell
	for _, c := range j.cells {
		if (b == nil || c.build == b) && (m == nil || c.model == m) {
			cells = append(cells, c)
		}
	}
	return cells
}
