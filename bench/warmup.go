package bench

import (
	"cmp"
	"context"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

// The ragged request generates at most tracedTokens, or briefTokens where time counts or no answer is known.
const (
	tracedTokens = 48
	briefTokens  = 8
)

func raggedLength(s engine.Settings, n int) int {
	return recital.Ragged(n, min(s.Number("ubatch"), s.Number("batch")))
}

// raggedSpec describes the cell's ragged request, and says how much of it is read beforehand.
func (s *session) raggedSpec(c *cell) (spec recital.Spec, primed int) {
	length := raggedLength(s.settings, c.promptLength())
	switch {
	case c.Prompt == 0:
		return leadIn(c), c.Depth
	case s.job.matrix.Plan.Bench && c.Depth >= length && length > matrix.LeadIn:
		// The end of the depth prefix has to be read anyway, so it makes up most of the ragged batch.
		return leadIn(c), c.Depth + matrix.LeadIn - length
	}
	return recital.Spec{Depth: c.Depth, Length: length, Place: recital.Landmark}, c.Depth
}

// warmUp makes the cell's request of ragged length, which carries the log-probabilities.
func (s *session) warmUp(ctx context.Context, c *cell) error {
	spec, primed := s.raggedSpec(c)
	room := min(s.settings.Number("ctx"), s.job.matrix.Room(c.Cell)) - spec.Depth - spec.Length
	gen := min(tracedTokens, room)
	if s.job.matrix.Plan.Bench {
		gen = min(gen, briefTokens)
	}
	spec.Known = cmp.Or(spec.Known, gen)
	p, err := s.model.book.Prompt(ctx, s, spec)
	if err != nil {
		return err
	}
	p.Answer = p.Answer[:min(len(p.Answer), gen)]
	gen = cmp.Or(len(p.Answer), min(gen, briefTokens))
	x, err := s.recital(ctx, c, "ragged", p, gen)
	if err != nil {
		return err
	}
	x.Request.Odds, x.Primed = true, primed
	if err := s.askFor(ctx, c, x); err != nil || x.Visible() {
		return err
	}
	if len(p.Answer) == 0 {
		c.note("the prompt is too short to hold a passage, so its answer is not known")
		if c.tightly() || !x.HasAllTokens() {
			return nil // With nothing to copy, the probe's odds are all near ties.
		}
		p.Answer, room = x.Reply.Tokens, gen
	}
	if c.Script, err = s.writeScript(ctx, x.Request, p, room-gen); err != nil {
		return err
	}
	return s.traceCell(ctx, c, *x.Reply)
}
