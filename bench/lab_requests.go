package bench

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// send makes the trial's requests, and stops at the first round that goes wrong.
func (a *attempt) send(ctx context.Context) error {
	if a.trial.Rounds > 1 && a.trial.Length == 0 && a.failing >= 0 && a.request().Name != matrix.Concurrent {
		earlier := slices.DeleteFunc(slices.Clone(a.origin.Exchanges[:a.failing]), func(x *check.Exchange) bool { return x.Workload != a.request().Workload })
		if err := a.replay(ctx, earlier...); err != nil {
			return err
		}
	}
	for range max(1, a.trial.Rounds) {
		a.round = len(a.cell.Exchanges)
		if err := a.sendRound(ctx); err != nil || slices.ContainsFunc(a.cell.Exchanges[a.round:], hasSymptoms) {
			return err
		}
	}
	return a.takeNumbers(ctx)
}

func hasSymptoms(x *check.Exchange) bool { return len(x.Symptoms) > 0 }

func (a *attempt) sendRound(ctx context.Context) error {
	x := a.request()
	named := func(name string) []*check.Exchange {
		return slices.DeleteFunc(slices.Clone(a.origin.Exchanges), func(x *check.Exchange) bool { return x.Name != name })
	}
	switch {
	case a.trial.Workload:
		w := &workload{session: a.session, cell: a.cell, length: a.trial.Length, room: a.matrix.Room(a.cell.Cell)}
		return w.step(x.Name)(ctx)
	case a.trial.Length > 0 || a.failing < 0:
		return a.recite(ctx, cmp.Or(a.trial.Length, a.origin.length()))
	case x.Name == matrix.Concurrent:
		return a.replayAtOnce(ctx, named(x.Name))
	case x.Workload && x.Request.Cache:
		return a.replay(ctx, append(named("first turn"), x)...)
	}
	return a.replay(ctx, x)
}

// again adds a stored exchange to the cell, without what came of it.
func (a *attempt) again(stored *check.Exchange) *check.Exchange {
	x := *stored
	x.Reply, x.Symptoms, x.Opinion = nil, nil, nil
	a.cell.Exchanges = append(a.cell.Exchanges, &x)
	return &x
}

func (a *attempt) replay(ctx context.Context, stored ...*check.Exchange) error {
	for _, x := range stored {
		if err := a.session.ask(ctx, a.again(x)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) replayAtOnce(ctx context.Context, stored []*check.Exchange) error {
	for i, x := range stored {
		stored[i] = a.again(x)
	}
	return a.session.askAtOnce(ctx, stored)
}

// place returns where the failing request had its passage, which can decide whether a fault shows.
func (a *attempt) place() recital.Place {
	number, timed := strings.CutPrefix(a.request().Name, timedName)
	if n, _ := strconv.Atoi(number); timed && n > 0 {
		return recital.Places[(n-1)%len(recital.Places)]
	}
	return recital.Early
}

// recite asks for a new recital of the given length.
func (a *attempt) recite(ctx context.Context, length int) error {
	s, c := a.session, a.cell
	room := a.launched.Number("ctx") - length
	gen := max(1, min(room, max(tracedTokens, min(a.request().Request.Generate, 2*workloadGen))))
	if a.trial.Brief {
		gen, room = min(gen, briefTokens), 0
	} else if a.finding.Request == "probe" {
		gen = preflightGen
	}
	p, err := c.model.book.Prompt(ctx, s, recital.Spec{Length: length, Known: gen, Place: a.place()})
	if err != nil {
		return err
	}
	x, err := s.recital(ctx, c, "recital", p, cmp.Or(len(p.Answer), min(gen, briefTokens)))
	if err != nil {
		return err
	}
	x.Request.Odds, a.answers[x] = true, p.Answer
	if err := s.askFor(ctx, c, x); err != nil || !a.trial.Numbers || x.Known == 0 || x.Visible() {
		return err
	}
	if c.Script, err = s.writeScript(ctx, x.Request, p, room-gen); err == nil {
		err = s.traceCell(ctx, c, *x.Reply)
	}
	return err
}

// takeNumbers traces the cell's ragged request, if the trial wants numbers and has none yet.
func (a *attempt) takeNumbers(ctx context.Context) error {
	c := a.cell
	// An engine that failed after its last reply did so while being traced.
	x := a.request()
	inTrace := (a.finding.Verdict == results.Crash || a.finding.Verdict == results.Hang) && x.Reply != nil && a.trial.Length == 0
	switch {
	case !a.trial.Numbers && !inTrace, c.Trace != nil, c.Case != nil, a.trial.Length > 0 && !a.trial.Workload:
		return nil
	case a.origin.Script == nil:
		return a.session.warmUp(ctx, c)
	case a.failing != 0:
		if err := a.replay(ctx, a.origin.Exchanges[0]); err != nil {
			return err
		}
	}
	c.Script = a.origin.Script
	return a.session.traceCell(ctx, c, *c.Exchanges[len(c.Exchanges)-1].Reply)
}
