package reference

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine/cache"
)

// A stored run answers from its evidence. Where that has no answer, as for a new cell, the build's own CPU stands in.

func (r *Reference) earlier(c *target.Cell) *evidence.Cell {
	if r.stored == nil || !r.stored.Trusts(c) {
		return &evidence.Cell{}
	}
	return cmp.Or(r.stored.Evidence(c), &evidence.Cell{})
}

func (r *Reference) trace(ctx context.Context, c *target.Cell) (*evidence.Reference, error) {
	if e := r.earlier(c); hasTrace(e, c) {
		e.Trace.Wrong = e.Scripted() != nil && len(e.Scripted().Symptoms) > 0
		return &evidence.Reference{Name: "run " + filepath.Base(r.stored.Dir), Trace: e.Trace}, nil
	}
	return r.live.trace(ctx, c)
}

func hasTrace(e *evidence.Cell, c *target.Cell) bool {
	return e.Trace != nil && cache.Key(e.Script) == cache.Key(c.Seen.Script)
}

// noise is handed on from night to night, since a stored run is there to spare the CPU the whole model.
func (r *Reference) noise(ctx context.Context, c *target.Cell) (*float64, error) {
	switch e := r.earlier(c); {
	case !hasTrace(e, c):
		return r.live.noise(ctx, c)
	case e.Noise == nil:
		return nil, Unavailable("the stored run has none")
	default:
		return e.Noise, nil
	}
}

func (r *Reference) opinion(ctx context.Context, c *target.Cell, x *check.Exchange) (*check.Opinion, error) {
	exchanges, request := r.earlier(c).Exchanges, cache.Key(x.Request)
	i := slices.IndexFunc(exchanges, func(then *check.Exchange) bool { return then.Reply != nil && cache.Key(then.Request) == request })
	if i < 0 {
		return r.live.opinion(ctx, c, x)
	}
	stored := judge.Consider(x, *exchanges[i].Reply, c.Model.GGUF)
	if !judge.Undecided(x, stored) {
		return stored, nil
	}
	// Only a running engine can tell a near tie from a fault.
	live, err := r.live.opinion(ctx, c, x)
	var why Unavailable
	switch {
	case (err == nil || errors.As(err, &why)) && judge.Overrules(x, stored, live):
		stored.Final = true
		return stored, nil
	case err != nil || live.Departure != nil:
		return live, err
	case !judge.CanFollow(x, &stored.Reply):
		live.RightBefore = len(stored.Symptoms) == 0
		return live, nil
	}
	// The build's own CPU may share its fault, and then finds the trusted reply unlikely.
	if live.Disowned, err = r.live.follow(ctx, c, x, stored.Reply.Tokens, live.Reply); err != nil {
		return nil, err
	} else if live.Disowned != nil {
		live.Reply, live.Symptoms = stored.Reply, stored.Symptoms
	}
	return live, nil
}
