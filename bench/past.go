package bench

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

// confirmingRounds is the number of fresh processes in which a cell that seems slower than a stored baseline is timed again.
const confirmingRounds = 4

// loadPast reads the stored runs that the plan names as its baseline and its reference.
func (j *Job) loadPast() (err error) {
	if j.baselines, err = j.storedRuns(j.matrix.BaselineRun); err != nil {
		return fmt.Errorf("baseline: %w", err)
	}
	trusted := j.baselines
	if reference, baseline := j.matrix.ReferenceRun, j.matrix.BaselineRun; reference == nil || baseline == nil || *reference != *baseline {
		if trusted, err = j.storedRuns(reference); err != nil {
			return fmt.Errorf("reference: %w", err)
		}
	}
	if len(trusted) > 0 {
		j.trusted = trusted[len(trusted)-1]
	}
	if len(j.baselines) > 0 {
		ran := cellsByID(j.baselines[len(j.baselines)-1])
		for _, c := range j.cells {
			then := ran[j.counterpartID(j.baselines[len(j.baselines)-1], c.Cell)]
			c.Record.BaselineRan = then != nil && then.SpeedCounts()
		}
	}
	return nil
}

// storedRuns returns the one run that is named, or the whole and qualified runs of a folder, oldest first.
func (j *Job) storedRuns(named *matrix.StoredRun) ([]*results.Run, error) {
	if named == nil {
		return nil, nil
	} else if !named.Last {
		run, err := results.Open(named.Dir)
		return []*results.Run{run}, err
	}
	runs, _, err := history.Scan(named.Dir)
	if len(runs) == 0 {
		return nil, err
	}
	own, _ := os.Stat(j.options.Out)
	return slices.DeleteFunc(runs, func(run *results.Run) bool {
		dir, _ := os.Stat(run.Dir)
		return run.Verdict != results.Qualified || run.Shard != nil || os.SameFile(own, dir)
	}), nil
}

func (j *Job) counterpartID(run *results.Run, c matrix.Cell) string {
	return history.Counterpart(run, c.Build.Name, len(j.builds)) + "/" + c.Key()
}

func cellsByID(run *results.Run) map[string]*results.Cell {
	cells := make(map[string]*results.Cell, len(run.Cells))
	for i := range run.Cells {
		cells[run.Cells[i].ID] = &run.Cells[i]
	}
	return cells
}

// notePast records which run is the baseline, and the cells that it had and this plan lacks.
func (j *Job) notePast() {
	if len(j.baselines) == 0 {
		if j.matrix.BaselineRun != nil {
			j.note("There is no qualified run in %s yet, so speeds were held to no baseline.", j.matrix.BaselineRun.Dir)
		}
		return
	}
	last := j.baselines[len(j.baselines)-1]
	j.manifest.BaselineRun = last.Dir
	dropped := cellsByID(last)
	for _, spec := range j.matrix.Cells {
		delete(dropped, j.counterpartID(last, spec))
	}
	var ids []string
	for _, c := range last.Cells {
		if dropped[c.ID] != nil {
			ids = append(ids, c.ID)
		}
	}
	if n := len(ids); n > 0 {
		if n > 5 {
			ids = append(ids[:5], "...")
		}
		j.note("The baseline had cells that this run lacks (%d): %s", n, strings.Join(ids, ", "))
	}
	if added := countFunc(j.cells, func(c *cell) bool { return !c.Record.BaselineRan }); added > 0 {
		j.note("The baseline has no speed for %d of the cells, so theirs was held to none.", added)
	}
}

// holdToPast judges the cells' speeds against the stored baseline. That cannot
// be run again, but this side can, so that one bad moment tonight rejects nothing.
func (j *Job) holdToPast(ctx context.Context, r reference, cells []*cell) error {
	judge := func(tonight *results.Cell) ([]results.Finding, []string) {
		return history.JudgeSpeed(j.baselines, tonight, len(j.builds), j.matrix.Slower, 2*len(j.matrix.Cells))
	}
	for _, c := range cells {
		if len(j.baselines) == 0 || !c.speedCounts() {
			continue
		}
		findings, notes := judge(new(c.result()))
		if len(findings) > 0 {
			if err := j.timeAgain(ctx, c); err != nil {
				return err
			}
			if err := j.consult(ctx, r, []*cell{c}); err != nil {
				return err
			}
			findings, notes = judge(new(c.result()))
		}
		c.Record.Findings, c.Record.Notes = append(c.Record.Findings, findings...), append(c.Record.Notes, notes...)
	}
	return nil
}

// timeAgain replaces the cell's samples with the medians of several fresh processes.
func (j *Job) timeAgain(ctx context.Context, c *cell) error {
	j.meter.doing("timing %s again, as it seems slower than the baseline", c.Record.ID)
	speeds := map[string][]float64{}
	for range confirmingRounds {
		trial, err := j.timeAfresh(ctx, c)
		if err != nil || len(trial.Record.Findings) > 0 {
			return err
		}
		for _, metric := range metrics {
			if s := trial.Record.Speed(metric); s != nil {
				speeds[metric] = append(speeds[metric], s.Median)
			}
		}
	}
	if len(speeds) > 0 {
		c.Record.PP, c.Record.TG = results.Summarize(speeds["pp"]), results.Summarize(speeds["tg"])
		c.note("it seemed slower than the baseline, so these speeds are from %d fresh processes", confirmingRounds)
	}
	return nil
}
