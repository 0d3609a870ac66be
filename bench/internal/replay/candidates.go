package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

// findHistory checks what there is to bisect, before any experiment.
func (r *runner) findHistory(m *matrix.Matrix, names []string) (err error) {
	if len(names) == 1 {
		return errors.New("--builds needs at least two builds, the oldest first")
	}
	for _, name := range names {
		c := triage.Candidate{Name: name}
		if !slices.ContainsFunc(m.Builds, func(b *matrix.Build) bool { return b.Name == name }) {
			if c.Server, err = engine.FindServer(name); err != nil {
				return fmt.Errorf("--builds: %w", err)
			}
		}
		r.history = append(r.history, c)
	}
	return nil
}

// A lineage is what decides which releases can stand in for a cell's build.
type lineage struct {
	build   *target.Build
	backend string
}

// candidates returns the builds to bisect for a cell, oldest first. Releases are only listed here, and fetched when they are tried.
func (r *runner) candidates(ctx context.Context, c *target.Cell) ([]triage.Candidate, error) {
	if r.span == nil {
		return r.history, nil
	}
	of := lineage{c.Build, "cpu"}
	if gpus := c.GPUs(); len(gpus) > 0 {
		of.backend = triage.Backend(gpus[0].Name)
	}
	if r.releases[of] != nil {
		return r.releases[of], nil
	}
	found, err := r.plan.Releases(ctx, *r.span, c.Build.Name, of.backend, releaseNumber(c.Build))
	if err != nil {
		return nil, fmt.Errorf("--releases: %w", err)
	}
	var all []triage.Candidate
	for _, tag := range found.Tags {
		all = append(all, triage.Candidate{Name: tag, Of: found})
	}
	if r.span.High == 0 && r.plan.ReleaseOf(c.Build.Name) == "" {
		all = append(all, triage.Candidate{Name: c.Build.Name})
	}
	r.releases[of] = all
	return all, nil
}

// releaseNumber returns 0 for a fork, whose numbers are not those of llama.cpp's releases.
func releaseNumber(b *target.Build) int {
	if b.Engine == nil || b.Fork() != "" {
		return 0
	}
	return triage.StatedNumber(b.Engine.Version)
}
