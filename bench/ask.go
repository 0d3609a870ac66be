package bench

import (
	"context"
	"errors"
	"sync"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
)

// prime leaves exactly the first x.Primed tokens of the prompt in the engine's cache. The request then only
// extends the cache, which works on sliding-window and recurrent models too, though they cannot roll theirs back.
func (s *session) prime(ctx context.Context, x *check.Exchange) error {
	if x.Primed == 0 {
		return nil
	}
	x.Request.Cache = true
	_, err := s.Generate(ctx, x.Primer())
	return err
}

// ask makes an exchange's request, and notes what is wrong with the reply.
func (s *session) ask(ctx context.Context, x *check.Exchange) error {
	if err := s.prime(ctx, x); err != nil {
		return err
	}
	reply, err := s.Generate(ctx, x.Request)
	if err == nil && reply.Invalid != "" && x.Answer == "" && x.Request.Generate > 1 {
		reply, err = s.finishCharacter(ctx, x, reply)
	}
	if err != nil {
		return err
	}
	if x.Reply = &reply; x.Request.Messages != nil && !x.Request.Cache && reply.Read > 0 {
		x.Length = reply.Read
	}
	x.Symptoms = check.Symptoms(x, reply, s.model.GGUF)
	return nil
}

// finishCharacter asks for a few tokens more, in case the server refused the reply only for ending
// inside a character, as a healthy one in Chinese may. If that helps, the longer request becomes the exchange's.
func (s *session) finishCharacter(ctx context.Context, x *check.Exchange, refused engine.Reply) (engine.Reply, error) {
	longer := x.Request
	for range utf8.UTFMax - 1 {
		longer.Generate++
		if err := s.prime(ctx, x); err != nil {
			return refused, err
		}
		if reply, err := s.Generate(ctx, longer); err != nil || reply.Invalid == "" {
			x.Request = longer
			return reply, err
		}
	}
	return refused, nil
}

// askAtOnce makes the exchanges' requests side by side.
func (s *session) askAtOnce(ctx context.Context, all []*check.Exchange) error {
	errs := make([]error, len(all))
	var group sync.WaitGroup
	for i, x := range all {
		group.Go(func() { errs[i] = s.ask(ctx, x) })
	}
	group.Wait()
	return errors.Join(errs...)
}

// askFor asks as part of a cell's evidence.
func (s *session) askFor(ctx context.Context, c *cell, x *check.Exchange) error {
	c.Exchanges = append(c.Exchanges, x)
	return s.ask(ctx, x)
}

// recital returns the exchange for generating gen tokens after a prompt.
func (s *session) recital(ctx context.Context, c *cell, name string, p recital.Prompt, gen int) (x *check.Exchange, err error) {
	answer := p.Answer[:min(len(p.Answer), gen)]
	if c.model.mute() {
		answer = nil
	}
	x = &check.Exchange{Name: name, Request: engine.Request{Tokens: p.Tokens, Generate: gen},
		Length: len(p.Tokens), Known: len(answer), Exact: c.byConstruction()}
	if len(answer) > 0 {
		x.Answer, err = s.Detokenize(ctx, answer)
	}
	return x, err
}
