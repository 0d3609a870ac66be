// Package workload makes every kind of request: a cell's timed ones, its ragged one and its
// trace, the extra workloads, and the probe's. It adds what came of them to the cell's evidence.
//
// Timed requests ask for no log-probabilities, which would cost a fifth of the speed, and nothing is checked, hashed or
// written while one runs. One during which llamaqual was paused is made again. A depth sweep fills the cache once, going
// upward. The end of the filling serves as a pp test's warm-up, and that test's last prompt as the start of the next filling.
//
// Several users start four times as fast as a prompt is read, so that prompts and generation share batches, and the last
// prompt is a quarter shorter than the first. A speculating cell gets one request on which an n-gram draft must be wrong. A
// reply with no known answer that the server refuses as invalid bytes is asked for again, up to three tokens longer, in case
// it only ended inside a character. A model that always thinks may spend a whole chat or image reply on that, so its answer
// is not due.
package workload

import (
	"cmp"
	"context"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
)

// An asker makes one cell's requests of one engine.
type asker struct {
	*instance.Server
	cell *target.Cell
}

// ask makes a request as part of the cell's evidence.
func (a asker) ask(ctx context.Context, x *check.Exchange) error {
	a.cell.Seen.Exchanges = append(a.cell.Seen.Exchanges, x)
	return a.Ask(ctx, x)
}

func (a asker) prompt(ctx context.Context, spec recital.Spec) (recital.Prompt, error) {
	return a.Model.Book.Prompt(ctx, a, spec)
}

func (a asker) exact() bool { return a.cell.Rules.Answer == judge.Exact }

// recital returns the exchange for generating gen tokens after a prompt.
func (a asker) recital(ctx context.Context, name string, p recital.Prompt, gen int) (x *check.Exchange, err error) {
	answer := p.Answer[:min(len(p.Answer), gen)]
	x = &check.Exchange{Name: name, Request: engine.Request{Tokens: p.Tokens, Generate: gen},
		Length: len(p.Tokens), Known: len(answer), AnswerTokens: answer, Exact: a.exact()}
	if len(answer) > 0 {
		x.Answer, err = a.Detokenize(ctx, answer)
	}
	if a.cell.Rules.Answer == judge.None {
		x.Hoped, x.Answer, x.AnswerTokens, x.Known = x.Answer, "", nil, 0
	}
	return x, err
}

// A Recital is one request of a chosen length, which carries log-probabilities.
type Recital struct {
	Name   string
	Length int
	Place  recital.Place
	Gen    int
	// Traced has a trace taken along its answer, and Batches has that go on past the answer.
	Traced, Batches bool
}

// Recite makes the request.
func (r Recital) Recite(ctx context.Context, s *instance.Server, c *target.Cell) error {
	a := asker{s, c}
	p, err := a.prompt(ctx, recital.Spec{Length: r.Length, Known: r.Gen, Place: r.Place})
	if err != nil {
		return err
	}
	x, err := a.recital(ctx, r.Name, p, cmp.Or(len(p.Answer), min(r.Gen, BriefTokens)))
	if err != nil {
		return err
	}
	x.Request.Odds = true
	if err := a.ask(ctx, x); err != nil || !r.Traced || x.Known == 0 || x.Visible() {
		return err
	}
	room := 0
	if r.Batches {
		room = s.Settings.Number("ctx") - r.Length - r.Gen
	}
	return a.writeAndTrace(ctx, x, p, room)
}

// Probe is what every build recites first. Its prompt is ragged, and long enough for a backend's large-batch kernels.
var Probe = Recital{Name: "probe", Length: 273, Place: recital.Early, Gen: 24}
