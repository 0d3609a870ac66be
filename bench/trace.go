package bench

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
)

// A script is a run of tokens that the build and the reference are both made
// to follow. It is the known answer, so neither side's output shapes the other's request.
type script struct {
	Request engine.Request `json:"request"`
	Answer  []int          `json:"answer"`
	// Batches follow the answer, and each ends at a place where the next token is known again.
	Batches [][]int `json:"batches,omitempty"`
}

// scripted returns the exchange that the cell's script starts from.
func (c *cell) scripted() *check.Exchange {
	return c.Exchanges[max(0, slices.IndexFunc(c.Exchanges, func(x *check.Exchange) bool { return slices.Equal(x.Request.Tokens, c.Script.Request.Tokens) }))]
}

// batchLengths are odd, and long enough for a backend to use its matrix kernels.
var batchLengths = []int{33, 35, 37, 39}

// traceRoom is the most context that the ragged request and its trace take beyond the prompt.
const traceRoom = tracedTokens + 33 + 35 + 37 + 39

func (s *session) writeScript(ctx context.Context, request engine.Request, p recital.Prompt, room int) (*script, error) {
	sc := &script{Request: request, Answer: p.Answer}
	for i, n := range batchLengths {
		// Each cue must end before the answer did, or the probe has seen two ways on from it.
		if s.job.matrix.Plan.Bench || i+1 >= len(p.Answer) || room < 1 {
			break
		}
		batch, err := s.model.book.Recue(ctx, s, p, i+1, n)
		if room -= len(batch); err != nil || room < 1 {
			return sc, err
		}
		sc.Batches = append(sc.Batches, batch)
	}
	return sc, nil
}

// A tracer leads an engine along given tokens, and takes its odds on the way.
type tracer struct {
	*session
	// spoilt is the first request whose odds were not numbers.
	spoilt *check.Exchange
}

// traceCell takes the cell's trace, given the engine's free reply to its script's request.
func (s *session) traceCell(ctx context.Context, c *cell, free engine.Reply) (err error) {
	t := &tracer{session: s}
	if c.Trace, err = t.trace(ctx, c.Script, free); t.spoilt != nil {
		t.spoilt.Exact = c.byConstruction()
		c.Exchanges = append(c.Exchanges, t.spoilt)
	}
	return err
}

func (t *tracer) trace(ctx context.Context, sc *script, free engine.Reply) (*check.Trace, error) {
	steps, err := t.force(ctx, sc.Request.Tokens, sc.Answer, free, nil)
	if err != nil {
		return nil, err
	}
	trace := &check.Trace{Prompt: steps[:1:1], Gen: steps[1:]}
	tokens := slices.Concat(sc.Request.Tokens, sc.Answer)
	for _, batch := range sc.Batches {
		tokens = slices.Concat(tokens, batch)
		step, err := t.next(ctx, tokens, len(batch))
		if err != nil {
			return nil, err
		}
		trace.Prompt = append(trace.Prompt, step)
	}
	return trace, nil
}

// force returns the engine's odds at each of the wanted tokens. Its free reply
// serves until that parts from them; from there it is fed one token at a time.
// stop, if not nil, can end this early.
func (t *tracer) force(ctx context.Context, prompt, want []int, free engine.Reply, stop func(int, engine.Step) bool) ([]engine.Step, error) {
	var steps []engine.Step
	for i, agreed := 0, true; i < len(want); i++ {
		var step engine.Step
		if agreed = agreed && i < min(len(free.Steps), len(free.Tokens)) && free.Steps[i].Token == free.Tokens[i]; agreed {
			step, agreed = free.Steps[i], free.Tokens[i] == want[i]
		} else {
			var err error
			if step, err = t.next(ctx, slices.Concat(prompt, want[:i]), 1); err != nil {
				return nil, err
			}
		}
		if steps = append(steps, step); stop != nil && stop(i, step) {
			break
		}
	}
	return steps, nil
}

// next returns the odds after the tokens, of which the last few are fresh. They are unknown if the likeliest token is half a character.
func (t *tracer) next(ctx context.Context, tokens []int, fresh int) (engine.Step, error) {
	x := &check.Exchange{Name: "traced", Request: engine.Request{Tokens: tokens, Generate: 1, Cache: true, Odds: true}, Length: len(tokens)}
	if err := t.ask(ctx, x); err != nil {
		return engine.Step{}, err
	}
	if x.Reply.NaN && t.spoilt == nil {
		t.spoilt, x.Primed = x, len(tokens)-fresh
	}
	if len(x.Reply.Steps) == 0 {
		return engine.Step{}, nil
	}
	return x.Reply.Steps[0], nil
}
