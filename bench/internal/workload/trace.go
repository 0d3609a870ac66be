package workload

import (
	"context"
	"errors"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
)

// batchLengths are odd, and long enough for a backend to use its matrix kernels. With TracedTokens they come to [target.TraceRoom].
var batchLengths = []int{33, 35, 37, 39}

// writeAndTrace traces the cell along the answer to an exchange's prompt, and as many batches as there is room for.
func (a asker) writeAndTrace(ctx context.Context, x *check.Exchange, p recital.Prompt, room int) error {
	script := &evidence.Script{Request: x.Request, Answer: p.Answer}
	for i, n := range batchLengths {
		// Each cue must end before the answer did, or the probe has seen two ways on from it.
		if a.cell.Set.Profile.Brief || i+1 >= len(p.Answer) || room < 1 {
			break
		}
		batch, err := a.Model.Book.Recue(ctx, a, p, i+1, n)
		if err != nil {
			return err
		} else if room -= len(batch); room > 0 {
			script.Batches = append(script.Batches, batch)
		}
	}
	return TraceCell(ctx, a.Server, a.cell, script, *x.Reply)
}

// TraceCell takes the cell's trace along a script, given the engine's free reply to its request.
func TraceCell(ctx context.Context, s *instance.Server, c *target.Cell, script *evidence.Script, free engine.Reply) (err error) {
	t, e := &tracer{Server: s}, c.Seen
	e.Script = script
	if e.Trace, err = t.trace(ctx, script, free); t.spoilt != nil {
		t.spoilt.Exact = asker{s, c}.exact()
		e.Exchanges = append(e.Exchanges, t.spoilt)
	}
	return err
}

// Trace returns an engine's trace along a script, given its free reply to the script's request.
func Trace(ctx context.Context, s *instance.Server, script *evidence.Script, free engine.Reply) (*check.Trace, error) {
	return (&tracer{Server: s}).trace(ctx, script, free)
}

// Follow leads an engine along another's reply to a request, past each near tie, to the first token that it finds unlikely.
func Follow(ctx context.Context, s *instance.Server, request engine.Request, tokens []int, free engine.Reply) (departure *check.Departure, err error) {
	prompt := request.Tokens
	if request.Messages != nil {
		text, err := s.ApplyTemplate(ctx, request.Messages, request.Think)
		if err != nil {
			return nil, err
		}
		if prompt, err = s.Tokenize(ctx, text, true, true); err != nil {
			return nil, err
		}
	}
	_, err = (&tracer{Server: s}).force(ctx, prompt, tokens, free, func(i int, step engine.Step) bool {
		departure = judge.Depart(i, step, tokens[i])
		return departure != nil
	})
	return departure, err
}

// Surprise returns how unlikely an engine finds a token after others, in nats. That is unknown if the token is half a character.
func Surprise(ctx context.Context, s *instance.Server, before []int, token int) (nats float64, known bool, err error) {
	x := nextToken(before)
	x.Request.Force = []int{token}
	if err := s.Ask(ctx, x); err != nil {
		return 0, false, err
	} else if x.Reply.NaN {
		return 0, false, errors.New("the engine's probabilities are not numbers")
	}
	return -x.Reply.Forced, len(x.Reply.Steps) == 1 && x.Reply.Steps[0].Token == token, nil
}

// nextToken asks for the odds after tokens, most of which the engine has read already.
func nextToken(tokens []int) *check.Exchange {
	return &check.Exchange{Name: "traced", Request: engine.Request{Tokens: tokens, Generate: 1, Cache: true, Odds: true}, Length: len(tokens)}
}

// A tracer leads an engine along given tokens, and takes its odds on the way.
type tracer struct {
	*instance.Server
	// spoilt is the first request whose odds were not numbers.
	spoilt *check.Exchange
}

func (t *tracer) trace(ctx context.Context, sc *evidence.Script, free engine.Reply) (*check.Trace, error) {
	steps, err := t.force(ctx, sc.Request.Tokens, sc.Answer, free, nil)
	if err != nil {
		return nil, err
	}
	trace := &check.Trace{Prompt: steps[:1:1], Gen: steps[1:]}
	trace.FourBits = t.RoundsToFourBits()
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
		// A token that speculation guessed comes without odds.
		if agreed = agreed && i < min(len(free.Steps), len(free.Tokens)) && free.Steps[i].Token == free.Tokens[i] && (free.NaN || len(free.Steps[i].Top) > 0); agreed {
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
	x := nextToken(tokens)
	if err := t.Ask(ctx, x); err != nil {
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
