// Package past reads the stored runs that a plan names as its baseline and its reference.
package past

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

// A Past is the earlier runs that tonight's is compared with.
type Past struct {
	// Baselines are those for speed, oldest first, and Last the latest of them.
	Baselines []*results.Run
	Last      *Run
	// Trusted is the one for output.
	Trusted *Run
	// passedOver are the qualified runs since Last that have none of tonight's cells, oldest first.
	passedOver []*results.Run
}

// Load reads the runs that the plan names. own is the folder of tonight's, which is never among them.
func Load(m *matrix.Matrix, own string) (p Past, err error) {
	if p.Baselines, p.passedOver, err = storedRuns(m, m.BaselineRun, own); err != nil {
		return p, fmt.Errorf("baseline: %w", err)
	}
	trusted := p.Baselines
	if m.ReferenceRun == nil || m.BaselineRun == nil || *m.ReferenceRun != *m.BaselineRun {
		if trusted, _, err = storedRuns(m, m.ReferenceRun, own); err != nil {
			return p, fmt.Errorf("reference: %w", err)
		}
	}
	if n := len(p.Baselines); n > 0 {
		// A folder of runs is read without their drift, and the last one's is a yardstick.
		last, err := results.Open(p.Baselines[n-1].Dir)
		if err != nil {
			return p, fmt.Errorf("baseline: %w", err)
		}
		p.Last = Index(last, len(m.Builds))
	}
	if n := len(trusted); n > 0 {
		p.Trusted = Index(trusted[n-1], len(m.Builds))
	}
	return p, nil
}

// storedRuns returns the one run that is named, or those whole and qualified runs of a folder that have a cell
// of the plan's, oldest first. Other jobs store their runs in the same folder, and must not displace last night's.
func storedRuns(m *matrix.Matrix, named *matrix.StoredRun, own string) (runs, passedOver []*results.Run, err error) {
	if named == nil {
		return nil, nil, nil
	} else if !named.Last {
		run, err := results.Open(named.Dir)
		return []*results.Run{run}, nil, err
	}
	all, _, err := history.Scan(named.Dir)
	ownDir, _ := os.Stat(own)
	for _, run := range all {
		switch dir, _ := os.Stat(run.Dir); {
		case run.Verdict != results.Qualified || run.Shard != nil || run.IsSoak() || os.SameFile(ownDir, dir):
		case Index(run, len(m.Builds)).hasAny(m.Cells):
			runs, passedOver = append(runs, run), nil
		default:
			passedOver = append(passedOver, run)
		}
	}
	return runs, passedOver, err
}

// Carrier returns the latest evidence of the workloads for this cell's build, file and settings, or nil.
// Workloads do not depend on lengths, so a run from before those were changed still shows what the build could do.
func (p Past) Carrier(c *target.Cell, builds int) *evidence.Cell {
	for _, run := range slices.Backward(p.passedOver) {
		if e := Index(run, builds).Carrier(c); e != nil {
			return e
		}
	}
	if p.Last == nil {
		return nil
	}
	return p.Last.Carrier(c)
}

// A Run is a stored run whose cells can be found by tonight's.
type Run struct {
	*results.Run
	cells map[string]*results.Cell
	// builds is the number of tonight's builds.
	builds int
}

// Index prepares a run to be paired with one of so many builds.
func Index(run *results.Run, builds int) *Run {
	r := &Run{run, make(map[string]*results.Cell, len(run.Cells)), builds}
	for i := range run.Cells {
		r.cells[run.Cells[i].ID] = &run.Cells[i]
	}
	return r
}

// Counterpart returns the cell that stands for one of tonight's, or nil.
func (r *Run) Counterpart(c matrix.Cell) *results.Cell {
	return r.cells[history.Counterpart(r.Run, c.Build.Name, r.builds)+"/"+c.Key()]
}

// hasAny reports whether one of the cells has a counterpart, or will have once [Past.KeepLabels] has named its file.
func (r *Run) hasAny(cells []matrix.Cell) bool {
	return slices.ContainsFunc(cells, func(c matrix.Cell) bool {
		relabelled := c
		relabelled.File = new(*c.File)
		Past{Last: r}.KeepLabels([]*matrix.ModelFile{relabelled.File})
		return r.Counterpart(c) != nil || r.Counterpart(relabelled) != nil
	})
}

// Trusts reports whether the cell's counterpart ran the same model, and wrote nothing that even a weak model would not.
func (r *Run) Trusts(c *target.Cell) bool {
	then := r.Counterpart(c.Spec)
	if then == nil || c.Model.Builtin == "" && slices.ContainsFunc(r.Builds, func(b results.Build) bool {
		return b.Name == then.Build && !c.Build.SameModelAs(b.Stack.Args, b.Stack.Env)
	}) {
		return false
	}
	return then.SpeedCounts() && !slices.ContainsFunc(then.Findings, func(f results.Finding) bool { return results.NeverHealthy(f.Check) })
}

// Carrier returns the evidence of the cell that ran the workloads for this one's build, file and settings, or nil.
func (r *Run) Carrier(c *target.Cell) *evidence.Cell {
	build, own := history.Counterpart(r.Run, c.Build.Name, r.builds), &c.Seen.Record
	for i := range r.Cells {
		then := &r.Cells[i]
		if then.Build != build || then.Model != own.Model || then.Quant != own.Quant || !maps.Equal(then.Settings, own.Settings) {
			continue
		}
		if e, err := evidence.Read(r.Dir, then.ID); err == nil && slices.ContainsFunc(e.Exchanges, func(x *check.Exchange) bool { return x.Workload }) {
			return e
		}
	}
	return nil
}

// Evidence returns that of the cell's counterpart, or nil: a run may have been archived without it.
func (r *Run) Evidence(c *target.Cell) (e *evidence.Cell) {
	if then := r.Counterpart(c.Spec); then != nil {
		e, _ = evidence.Read(r.Dir, then.ID)
	}
	return e
}

// HasFile reports whether the run had the very same model file.
func (r *Run) HasFile(m *target.Model) bool {
	return slices.ContainsFunc(r.Models, func(then results.Model) bool {
		return then.Name == m.Name && then.Quant == m.Quant && then.SHA256 == m.Hash
	})
}
