package evidence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// version tells these files from those without one, which hold findings in place of launches.
const version = 2

type file struct {
	Version int `json:"version"`
	*Cell
	// Unasked is only in unversioned files, which have one excuse for all that the reference left open.
	Unasked string `json:"unasked,omitempty"`
}

// Name returns the file of a cell's evidence, within the run's folder.
func Name(id string) string { return "cells/" + cache.Key(id)[:16] + ".json" }

// Write stores the evidence in a run's folder.
func (e *Cell) Write(folder results.Folder) error {
	data, err := json.Marshal(file{Version: version, Cell: e})
	if err != nil {
		return err
	}
	return folder.Replace(Name(e.Record.ID), data)
}

// Read returns the evidence of a cell of the run in dir.
func Read(dir, id string) (*Cell, error) {
	data, err := os.ReadFile(filepath.Join(dir, Name(id)))
	if err != nil {
		return nil, err
	}
	f := file{Cell: &Cell{}}
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, fmt.Errorf("%s: %w", Name(id), err)
	}
	if f.Version == 0 {
		f.upgrade(f.Unasked)
	}
	return f.Cell, nil
}

// upgrade gives an unversioned file the one launch that its findings speak for.
func (e *Cell) upgrade(unasked string) {
	e.Uncompared = cmp.Or(e.Uncompared, unasked)
	for _, x := range e.Exchanges {
		x.Unasked = unasked
	}
	e.Carried, e.Record.Findings = e.Record.Findings, nil
	if f := results.Worst(e.Carried); f.Check == string(Stuck) {
		e.Carried, e.Obstacle = nil, &Obstacle{Stuck, f.Detail}
		return
	}
	ran := !slices.ContainsFunc(e.Carried, func(f results.Finding) bool {
		return f.Verdict != results.Drift && f.Verdict != results.Slower && f.Verdict != results.Suspect
	})
	if ran {
		// A workload that ran out of memory left its request, and only a note.
		e.Exchanges = slices.DeleteFunc(e.Exchanges, func(x *check.Exchange) bool { return x.Reply == nil })
	}
	e.Launches = []*Launch{{Purpose: Measuring, Loaded: e.Record.Engine != nil, Done: ran, Requests: len(e.Exchanges)}}
	if e.Trace == nil {
		e.Untraced = "no log-probabilities were taken"
	}
	// Its workloads are made again if any is missing, as it does not say which were left out and why.
	e.Worked = e.Worked && !ran
}
