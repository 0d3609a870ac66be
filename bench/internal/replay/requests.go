package replay

import (
	"cmp"
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// newRecital names a request that was written for a trial.
const newRecital = "recital"

// send makes the trial's requests, and stops at the first round that goes wrong.
func (a *attempt) send(ctx context.Context) error {
	if a.trial.Rounds > 1 && a.trial.Length == 0 && a.failing >= 0 && !together(a.request()) {
		earlier := slices.DeleteFunc(slices.Clone(a.origin.Seen.Exchanges[:a.failing]), func(x *check.Exchange) bool { return x.Workload != a.request().Workload })
		if err := a.replay(ctx, earlier...); err != nil {
			return err
		}
	}
	for range max(1, a.trial.Rounds) {
		before := len(a.cell.Seen.Exchanges)
		if err := a.sendRound(ctx); err != nil || slices.ContainsFunc(a.cell.Seen.Exchanges[before:], hasSymptoms) {
			return err
		}
	}
	return a.takeNumbers(ctx)
}

// together reports whether a request was made beside others. The first release marked none.
func together(x *check.Exchange) bool { return x.Crowd || x.Name == matrix.Concurrent }

func hasSymptoms(x *check.Exchange) bool { return len(x.Symptoms) > 0 }

func (a *attempt) sendRound(ctx context.Context) error {
	x := a.request()
	named := func(name string) []*check.Exchange {
		return slices.DeleteFunc(slices.Clone(a.origin.Seen.Exchanges), func(x *check.Exchange) bool { return x.Name != name })
	}
	switch {
	case a.trial.Workload:
		return workload.Named(x.Name).Run(ctx, a.server, a.cell, a.trial.Length)
	case a.trial.Length > 0 && x.Crowd && !x.Workload:
		crowd := workload.Crowd{Name: newRecital, Users: a.cell.Spec.Users(), Length: a.trial.Length, Gen: x.Request.Generate}
		_, err := crowd.Ask(ctx, a.server, a.cell, false)
		return err
	case a.trial.Length > 0 || a.failing < 0:
		return a.recital(cmp.Or(a.trial.Length, a.origin.Length())).Recite(ctx, a.server, a.cell)
	case workload.Named(x.Name) != nil && workload.Named(x.Name).Saves:
		return workload.Named(x.Name).Run(ctx, a.server, a.cell, named(workload.SetAside)[0].Length)
	case x.Name == check.InBatch:
		return a.replay(ctx, a.origin.Seen.Exchanges[:a.failing+1]...)
	case together(x):
		return a.replayAtOnce(ctx, named(x.Name))
	case x.Workload && x.Request.Cache:
		return a.replay(ctx, append(named(workload.FirstTurn), x)...)
	}
	return a.replay(ctx, x)
}

// again adds a stored exchange to the cell, without what came of it.
func (a *attempt) again(stored *check.Exchange) *check.Exchange {
	x := *stored
	x.Reply, x.Symptoms, x.Opinion, x.Unasked = nil, nil, nil, ""
	a.cell.Seen.Exchanges = append(a.cell.Seen.Exchanges, &x)
	return &x
}

func (a *attempt) replay(ctx context.Context, stored ...*check.Exchange) error {
	for _, x := range stored {
		if err := a.server.Ask(ctx, a.again(x)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) replayAtOnce(ctx context.Context, stored []*check.Exchange) error {
	for i, x := range stored {
		stored[i] = a.again(x)
	}
	return a.server.AskAtOnce(ctx, stored)
}

// recital describes a new request of the given length, like the failing one.
func (a *attempt) recital(length int) workload.Recital {
	x, room := a.request(), a.launch.Settings.Number("ctx")-length
	r := workload.Recital{Name: newRecital, Length: length, Place: workload.PlaceOf(&a.origin.Seen.Record, x), Traced: a.trial.Numbers,
		Gen: max(1, min(room, max(workload.TracedTokens, min(x.Request.Generate, 2*workload.ExtraGen))))}
	if a.trial.Brief {
		r.Gen = min(r.Gen, workload.BriefTokens)
	} else if a.finding.Request == workload.Probe.Name {
		r.Gen = workload.Probe.Gen
	}
	r.Batches = !a.trial.Brief
	return r
}

// takeNumbers traces the cell's ragged request, if the trial wants numbers and has none yet.
func (a *attempt) takeNumbers(ctx context.Context) error {
	e, stored := a.cell.Seen, a.origin.Seen
	// An engine that failed after its last reply did so while being traced.
	inTrace := (a.finding.Verdict == results.Crash || a.finding.Verdict == results.Hang) && a.request().Reply != nil && a.trial.Length == 0
	switch {
	case !a.trial.Numbers && !inTrace, e.Trace != nil, a.cell.Spec.Case != nil, a.cell.Spec.Vectors() != "", a.trial.Length > 0 && !a.trial.Workload:
		return nil
	case stored.Scripted() == nil:
		return workload.WarmUp(ctx, a.server, a.cell)
	case a.request() != stored.Scripted():
		if err := a.replay(ctx, stored.Scripted()); err != nil {
			return err
		}
	}
	return workload.TraceCell(ctx, a.server, a.cell, stored.Script, *e.Exchanges[len(e.Exchanges)-1].Reply)
}
