package bench

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A storedReference answers from an earlier run's evidence. Where that has no
// answer, as for a new cell, the build's own CPU stands in.
type storedReference struct {
	*liveReference
	run   *results.Run
	cells map[string]*results.Cell
}

func (j *Job) referenceFor(m *model) reference {
	live := &liveReference{job: j, model: m, budget: j.matrix.ReferenceBudget, refused: map[string]error{}}
	if j.trusted == nil || !slices.ContainsFunc(j.trusted.Models, func(then results.Model) bool {
		return then.Name == m.Name && then.Quant == m.Quant && then.SHA256 == m.hash
	}) {
		return live
	}
	return &storedReference{live, j.trusted, cellsByID(j.trusted)}
}

// earlier returns the cell's counterpart, unless its own output was in doubt.
func (r *storedReference) earlier(c *cell) *results.Cell {
	if then := r.cells[r.job.counterpartID(r.run, c.Cell)]; then != nil && then.SpeedCounts() && then.Verdict != results.Suspect {
		return then
	}
	return nil
}

func (r *storedReference) evidence(c *cell) (e evidence) {
	if then := r.earlier(c); then != nil {
		e, _ = readEvidence(r.run.Dir, then.ID) // A run may have been archived without it.
	}
	return e
}

func (r *storedReference) trace(ctx context.Context, c *cell) (*check.Trace, string, error) {
	if e := r.evidence(c); e.Trace != nil && cache.Key(e.Script) == cache.Key(c.Script) {
		return e.Trace, "run " + filepath.Base(r.run.Dir), nil
	}
	return r.liveReference.trace(ctx, c)
}

func (r *storedReference) opinion(ctx context.Context, c *cell, x *check.Exchange) (*check.Opinion, error) {
	exchanges, request := r.evidence(c).Exchanges, cache.Key(x.Request)
	i := slices.IndexFunc(exchanges, func(then *check.Exchange) bool { return then.Reply != nil && cache.Key(then.Request) == request })
	if i < 0 {
		return r.liveReference.opinion(ctx, c, x)
	}
	stored := check.Consider(x, *exchanges[i].Reply, c.model.GGUF)
	if len(x.Symptoms) == 0 || !stored.Undecided(x) {
		return stored, nil
	}
	// Only a running engine can tell a near tie from a fault, and only if it does not share the fault.
	live, err := r.liveReference.opinion(ctx, c, x)
	var why excuse
	if x.Visible() && (errors.As(err, &why) || err == nil && len(live.Symptoms) > 0) {
		stored.Final = true
		return stored, nil
	}
	if err == nil {
		live.RightBefore = len(stored.Symptoms) == 0
	}
	return live, err
}
