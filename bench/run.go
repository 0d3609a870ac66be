package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// Run runs the job and returns it as stored. If it was cut short, by ctx or by
// an error that is not an engine's, the run so far comes with that error.
// The run is nil if it could not begin, or may not be resumed.
func (j *Job) Run(ctx context.Context) (*results.Run, error) {
	earlier, err := j.begin()
	if err == nil {
		err = j.runAll(ctx, earlier)
	}
	if j.store == nil {
		return nil, err
	}
	err = errors.Join(err, j.journal.close(), j.store.Close())
	if errors.Is(err, errChanged) {
		return nil, err
	}
	run, unreadable := results.Open(j.options.Out)
	return run, cmp.Or(err, unreadable)
}

// begin stores the plan and every cell as not run, so that a run which goes no
// further is still whole. It returns the run that is being resumed, if any.
func (j *Job) begin() (earlier *results.Run, err error) {
	host, _ := os.Hostname() // Without it, the run only cannot be compared by host.
	j.manifest = results.Manifest{
		Format: results.Format, Tool: j.options.Tool, Started: time.Now().UTC(), Host: host,
		Slower: j.matrix.Slower, Strict: j.options.Strict, Shard: j.options.Shard,
	}
	if j.manifest.Plan, err = json.Marshal(j.matrix.Plan.Redacted()); err != nil {
		return nil, err
	}
	if j.matrix.Baseline != nil {
		j.manifest.Baseline = j.matrix.Baseline.Name
	}
	j.notePast()
	if j.options.Resume {
		j.store, earlier, err = results.Reopen(j.options.Out)
	} else {
		j.store, err = results.Create(j.options.Out)
	}
	if err != nil {
		return nil, err
	}
	if j.folder = j.store.Folder; earlier != nil {
		return earlier, j.resume(earlier)
	}
	j.journal.open(j.store, j.options.Out)
	waiting := make([]results.Cell, len(j.cells))
	for i, c := range j.cells {
		waiting[i] = c.result()
	}
	if err := j.store.Append(waiting...); err != nil {
		return nil, err
	}
	return nil, j.saveManifest()
}

func (j *Job) saveManifest() error {
	j.manifest.Builds, j.manifest.Models = nil, nil
	for _, b := range j.builds {
		j.manifest.Builds = append(j.manifest.Builds, b.record)
	}
	for _, m := range j.models {
		j.manifest.Models = append(j.manifest.Models, m.describe())
	}
	return j.store.SaveManifest(j.manifest)
}

func (j *Job) runAll(ctx context.Context, earlier *results.Run) error {
	j.startMeter()
	j.meter.doing("reading the models")
	for _, m := range append(slices.Clone(j.models), j.probe) {
		if err := j.readyModel(ctx, m); err != nil {
			return err
		}
	}
	for _, b := range j.builds {
		if err := j.preflight(ctx, b); err != nil {
			return err
		}
	}
	if err := j.checkStacks(earlier); err != nil {
		return err
	}
	for _, m := range j.models {
		if err := j.saveManifest(); err != nil {
			return err
		}
		if err := j.measureModel(ctx, m); err != nil {
			return err
		}
		if err := j.judgeModel(ctx, m); err != nil {
			return err
		}
	}
	j.noteIdleWaivers()
	if j.manifest.Finished.IsZero() {
		j.manifest.Finished = time.Now().UTC()
	}
	return j.saveManifest()
}

func unmeasured(cells []*cell) []*cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return c.Measured })
}

func (j *Job) measureModel(ctx context.Context, m *model) error {
	for _, b := range j.builds {
		cells := j.cellsOf(b, m)
		waiting := unmeasured(cells)
		for _, l := range j.loads(waiting) {
			if err := j.runLoad(ctx, l); err != nil {
				return err
			}
		}
		if err := j.runWorkloads(ctx, cells); err != nil {
			return err
		}
		j.meter.done += j.extraCost(waiting)
	}
	return nil
}

// judgeModel settles the cells of one model file, once no engine under test is running.
func (j *Job) judgeModel(ctx context.Context, m *model) error {
	all := j.cellsOf(nil, m)
	cells := slices.DeleteFunc(slices.Clone(all), func(c *cell) bool { return !c.Record.Pending })
	r := j.referenceFor(m)
	if err := j.consult(ctx, r, cells); err != nil {
		return err
	}
	races, contenders := j.screen(all), 0
	for _, race := range races {
		contenders += len(race.retests)
	}
	for _, race := range races {
		if err := j.retest(ctx, race, contenders); err != nil {
			return err
		}
		// A retest's output is checked like any other.
		if err := j.consult(ctx, r, []*cell{race.baseline, race.cell}); err != nil {
			return err
		}
	}
	if err := j.holdToPast(ctx, r, cells); err != nil {
		return err
	}
	judgeSilence(all)
	for _, c := range cells {
		c.Record.Pending = false
		if err := j.save(c); err != nil {
			return err
		}
	}
	for _, c := range all {
		c.Record = c.result()
		c.Exchanges, c.Script, c.Trace = nil, nil, nil // They are on disk, and a long run must not grow.
	}
	return nil
}
