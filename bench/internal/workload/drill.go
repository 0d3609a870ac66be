package workload

import (
	"cmp"
	"context"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
)

// Drills returns the two requests that a soak repeats: a long prompt with a brief reply, and a prompt that just holds a reply of gen tokens.
func Drills(ctx context.Context, s *instance.Server, c *target.Cell, length, gen int) (drills []*check.Exchange, err error) {
	const briefReply, aroundPassage = 4, 41
	a := asker{s, c}
	for i, d := range []struct {
		name        string
		length, gen int
	}{{"prompt", length, briefReply}, {"generation", min(length, gen+aroundPassage), gen}} {
		if !a.exact() {
			// A trained model needs its chat frame, and more than a few tokens to show whether it recites.
			d.length, d.gen = min(length, 2*d.length), max(d.gen, BriefTokens)
		}
		p, err := a.prompt(ctx, recital.Spec{Length: d.length, Known: d.gen, Seed: workloadSeed + i, Place: recital.Early})
		if err != nil {
			return nil, err
		}
		x, err := a.recital(ctx, d.name, p, cmp.Or(len(p.Answer), d.gen))
		if err != nil {
			return nil, err
		}
		x.Request.Odds, drills = true, append(drills, x)
	}
	return drills, nil
}
