package workload

import (
	"cmp"
	"context"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

// The ragged request generates at most TracedTokens, or BriefTokens where time counts or no answer is known.
const (
	TracedTokens = 48
	BriefTokens  = 8
)

func raggedLength(s engine.Settings, n int) int {
	return recital.Ragged(n, min(s.Number("ubatch"), s.Number("batch")))
}

// raggedSpec describes the cell's ragged request, and says how much of it is read beforehand.
func (a asker) raggedSpec() (spec recital.Spec, primed int) {
	c := a.cell.Spec
	length := raggedLength(a.Settings, a.cell.Length()-c.Depth)
	switch {
	case c.Prompt == 0 && a.cell.Timing() == 0:
		return leadIn(a.cell), c.Depth
	case c.Prompt == 0:
		// The end of the depth makes the batch a large one. A small one can take the CPU as long as generating its tokens would.
		spec = leadIn(a.cell)
		return spec, max(0, spec.Depth+spec.Length-recital.LargeBatch)
	case a.cell.Set.Profile.Brief && c.Depth >= length && length > matrix.LeadIn:
		// The end of the depth prefix has to be read anyway, so it makes up most of the ragged batch.
		return cueAt(c.Depth), c.Depth + matrix.LeadIn - length
	}
	return recital.Spec{Depth: c.Depth, Length: length, Place: recital.Landmark}, c.Depth
}

// WarmUp makes the cell's request of ragged length, which carries the log-probabilities.
func WarmUp(ctx context.Context, s *instance.Server, c *target.Cell) error {
	a, e := asker{s, c}, c.Seen
	e.Script, e.Trace, e.Untraced = nil, nil, ""
	spec, primed := a.raggedSpec()
	room := min(s.Settings.Number("ctx"), c.Room()) - spec.Depth - spec.Length
	gen := min(TracedTokens, room)
	if c.Set.Profile.Brief {
		gen = min(gen, BriefTokens)
	}
	spec.Known = cmp.Or(spec.Known, gen)
	p, err := a.prompt(ctx, spec)
	if err != nil {
		return err
	}
	p.Answer = p.Answer[:min(len(p.Answer), gen)]
	gen = cmp.Or(len(p.Answer), min(gen, BriefTokens))
	x, err := a.recital(ctx, "ragged", p, gen)
	if err != nil {
		return err
	}
	x.Request.Odds, x.Primed = true, primed
	if err := a.ask(ctx, x); err != nil {
		return err
	} else if x.Visible() && (x.Exact || !check.Stalls(x.Symptoms)) {
		e.Untraced = "the ragged request's output is visibly bad"
		return nil
	}
	if len(p.Answer) == 0 {
		e.Note("the prompt is too short to hold a passage, so its answer is not known")
		// With nothing to copy, the probe's odds are all near ties.
		if c.Rules.Limits.Tight || !check.HasAllTokens(x.Reply) {
			e.Untraced = "the prompt is too short"
			return nil
		}
		p.Answer, room = x.Reply.Tokens, gen
	}
	return a.writeAndTrace(ctx, x, p, room-gen)
}
