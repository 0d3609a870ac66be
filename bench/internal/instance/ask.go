package instance

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
)

// prime leaves exactly the first x.Primed tokens of the prompt in the engine's cache. The request then only
// extends the cache, which works on sliding-window and recurrent models too, though they cannot roll theirs back.
func (s *Server) prime(ctx context.Context, x *check.Exchange) error {
	if x.Primed == 0 {
		return nil
	}
	x.Request.Cache = true
	reply, err := s.Generate(ctx, x.Primer())
	x.PrimedMS = reply.ReadMS
	return err
}

// generate makes an exchange's request, in steps if it asks for that.
func (s *Server) generate(ctx context.Context, x *check.Exchange) (reply engine.Reply, err error) {
	if !x.Stepped {
		return s.Generate(ctx, x.Request)
	}
	err = s.journaled(x.Request, func() (err error) {
		reply, x.StepMS, err = s.GenerateInSteps(ctx, x.Request, x.Primed)
		return err
	})
	return reply, err
}

// Ask makes an exchange's request, and notes what is wrong with the reply.
func (s *Server) Ask(ctx context.Context, x *check.Exchange) error {
	if err := s.prime(ctx, x); err != nil {
		return err
	}
	reply, err := s.generate(ctx, x)
	if err == nil && reply.Invalid != "" && x.Answer == "" && x.Request.Generate > 1 && x.Request.Tool == nil {
		reply, err = s.finishCharacter(ctx, x, reply)
	}
	if err != nil {
		return err
	}
	if s.Model.GGUF.Tokens == nil && len(reply.Tokens) > 1 && strings.TrimSpace(reply.Text) == "" {
		// With no vocabulary, only the server can spell the tokens that print as nothing.
		if reply.Text, err = s.Detokenize(ctx, reply.Tokens); err != nil {
			return err
		}
	}
	if x.Reply = &reply; x.Request.Messages != nil && !x.Request.Cache && reply.Read > 0 {
		x.Length = reply.Read
	}
	x.Symptoms = check.Symptoms(x, reply, s.Model.GGUF)
	if x.Request.Stream && !s.Plain() && (!x.Exact || len(reply.Tokens) == 0) && reply.Invalid == "" && !check.HasAllTokens(&reply) && (len(x.Symptoms) > 0 || x.Slipped()) {
		return s.recoverTokens(ctx, x)
	}
	return nil
}

// recoverTokens asks again without streaming, which drops the tokens that end inside a character. The reference must be led along them all.
func (s *Server) recoverTokens(ctx context.Context, x *check.Exchange) error {
	whole := x.Request
	whole.Stream = false
	if err := s.prime(ctx, x); err != nil {
		return err
	}
	again, err := s.Generate(ctx, whole)
	if err == nil && again.Text == x.Reply.Text {
		// Reserved tokens show in no text, and a fork's stream may have named no token at all.
		x.Reply.Tokens = again.Tokens
		x.Symptoms = check.Symptoms(x, *x.Reply, s.Model.GGUF)
	}
	return err
}

// finishCharacter asks for a few tokens more, in case the server refused the reply only for ending
// inside a character, as a healthy one in Chinese may. If that helps, the longer request becomes the exchange's.
func (s *Server) finishCharacter(ctx context.Context, x *check.Exchange, refused engine.Reply) (engine.Reply, error) {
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

// AskAtOnce makes the exchanges' requests side by side.
func (s *Server) AskAtOnce(ctx context.Context, all []*check.Exchange) error {
	errs := make([]error, len(all))
	var group sync.WaitGroup
	for i, x := range all {
		x.Crowd = true
		group.Go(func() {
			time.Sleep(time.Duration(x.DelayMS * float64(time.Millisecond)))
			errs[i] = s.Ask(ctx, x)
		})
	}
	group.Wait()
	check.NameCrosstalk(all)
	return errors.Join(errs...)
}
