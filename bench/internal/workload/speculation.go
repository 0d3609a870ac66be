package workload

import (
	"context"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// freeTexts of so many tokens are written, each from a short piece of prose.
	freeTexts, freePrompt, freeGen = 3, 63, 96
	forkPrompt, forkAt             = 191, 20
)

// guess measures speculation on text that is no copy, and makes a request in which a draft from the prompt must be wrong.
func (a asker) guess(ctx context.Context) error {
	e, s := a.cell.Seen, &results.Speculation{}
	if a.Settings.Number("ctx") < target.GuessRoom {
		e.Note("the context is too small to measure speculation on free text")
		return nil
	}
	for _, x := range e.Exchanges {
		if x.Reply != nil && x.Request.Stream {
			s.RecitalDrafted, s.RecitalAccepted = s.RecitalDrafted+x.Reply.Drafted, s.RecitalAccepted+x.Reply.Accepted
		}
	}
	var speeds []float64
	for i := range freeTexts {
		tokens, err := a.Model.Book.Input(ctx, a, i, freePrompt)
		if err != nil {
			return err
		}
		x, err := a.askOpen(ctx, fmt.Sprint("free text ", i+1), tokens, freeGen)
		if err != nil {
			return err
		} else if r := x.Reply; r.GenerateMS > 0 {
			speeds, s.Drafted, s.Accepted = append(speeds, 1000*float64(r.Generated-1)/r.GenerateMS), s.Drafted+r.Drafted, s.Accepted+r.Accepted
		}
	}
	s.TG, e.Record.Speculation = results.Summarize(speeds), s
	if a.Settings.Speculation == "" {
		return nil
	}
	return a.fork(ctx)
}

// askOpen has no answer to hold the reply to. Without speculation there is nothing in it that the other requests do not check.
func (a asker) askOpen(ctx context.Context, name string, tokens []int, gen int) (*check.Exchange, error) {
	x := &check.Exchange{Name: name, Length: len(tokens), Open: a.Settings.Speculation != "", Request: engine.Request{Tokens: tokens, Generate: gen}}
	return x, a.ask(ctx, x)
}

// fork shows a passage three times, and last a copy that goes on otherwise. A model follows the most, and an n-gram draft the latest.
func (a asker) fork(ctx context.Context) error {
	p, err := a.prompt(ctx, recital.Spec{Length: forkPrompt, Known: TracedTokens, Seed: workloadSeed, Place: recital.Early})
	if err != nil || len(p.Answer) < 2*forkAt {
		return err
	}
	cue, err := a.Model.Book.Recue(ctx, a, p, 0, 0)
	if err != nil {
		return err
	}
	tokens := slices.Concat(p.Tokens, p.Answer, cue, p.Answer, cue, p.Answer[:forkAt], p.Answer[forkAt+9:], cue)
	if len(tokens)+len(p.Answer) > target.GuessRoom {
		return nil
	}
	_, err = a.askOpen(ctx, "wrong draft", tokens, len(p.Answer))
	return err
}
