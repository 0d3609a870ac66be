package workload

import (
	"context"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/matrix"
)

// maxRetimes is how often a request is made again because llamaqual was paused during it.
const maxRetimes = 2

// Measure makes all of a cell's own requests.
func Measure(ctx context.Context, s *instance.Server, c *target.Cell) error {
	a, e := asker{s, c}, c.Seen
	if asked, got := s.Settings.InForce()["flash_attn"], s.Record.Options["flash_attn"]; asked != got && c.Build.Remote == nil {
		e.Note(fmt.Sprintf("flash_attn = %s was asked for, and the engine made it %s", asked, got))
	}
	if own := c.Spec.Case; own != nil {
		return a.ask(ctx, &check.Exchange{Name: "case", Expect: own.Expect, Own: true,
			Request: engine.Request{Messages: own.Messages, Generate: c.Spec.Gen, Think: true}})
	}
	a.recordMethod()
	if s.Plain() || c.Spec.Vectors() != "" {
		if err := a.warmOtherwise(ctx); err != nil {
			return err
		}
	} else if !c.Set.Profile.WarmUp {
		e.Note("there was no warm-up, so no ragged length and no log-probabilities were checked")
	} else if err := WarmUp(ctx, s, c); err != nil {
		return err
	}
	watch := devices.Watch(s.GPUs(), s.Pid())
	t, err := a.time(ctx, c.Set.Matrix.Repetitions, c.Set.Matrix.Precision)
	recordUsage(c, watch.Stop(), len(s.Placement.Holders()), t.tokens)
	if t.record(c); err == nil {
		e.Dropped = t.dropped
	}
	if c.Set.Profile.Brief {
		a.noteDifferences()
	}
	if err == nil && s.Busy(ctx) {
		e.Note("the server had other clients, whose work may be in these speeds")
	}
	if err == nil && c.Spec.OnSpeculationAxis() {
		return a.guess(ctx)
	}
	return err
}

// warmOtherwise warms up an engine that gives no odds.
func (a asker) warmOtherwise(ctx context.Context) error {
	if !a.Plain() {
		return a.batchVectors(ctx)
	}
	a.cell.Seen.Note("no numeric check: the server gives no log-probabilities")
	x, err := a.plainRecital(ctx, "ragged", a.cell.Spec.Prompt, TracedTokens, 0)
	if err != nil {
		return err
	}
	return a.ask(ctx, x)
}

// askTimed makes the i-th round of timed requests, and makes it again if llamaqual was paused meanwhile, as the engine's clock ran on.
func (a asker) askTimed(ctx context.Context, i int) ([]*check.Exchange, error) {
	for retimes := 0; ; retimes++ {
		watch := awake.Start()
		if round, err := a.askRound(ctx, i); err != nil || !watch.Paused() || retimes == maxRetimes {
			return round, err
		}
	}
}

func (a asker) askRound(ctx context.Context, i int) ([]*check.Exchange, error) {
	if a.cell.Spec.Users() > 1 {
		return a.crowd(i).Ask(ctx, a.Server, a.cell, false)
	}
	x, err := a.timedRequest(ctx, i)
	if err != nil {
		return nil, err
	}
	return []*check.Exchange{x}, a.ask(ctx, x)
}

// time makes up to n timed rounds, and fewer once the speeds are known to within precision.
func (a asker) time(ctx context.Context, n int, precision float64) (t timings, err error) {
	for i := 0; i < n && !t.within(precision); i++ {
		t.loads = append(t.loads, a.Load())
		round, err := a.askTimed(ctx, i)
		if err != nil {
			return t, err
		}
		t.addRound(a.cell.Spec, round)
	}
	return t, nil
}

// Retime returns the cell's median speeds over up to n more requests, by metric. It first warms the engine
// up, and keeps it at work until it has been through the given load: a card can be quick until it is hot.
func Retime(ctx context.Context, s *instance.Server, c *target.Cell, n int, load evidence.Load) (map[string]float64, error) {
	a, before := asker{s, c}, len(c.Seen.Exchanges)
	defer a.forgetRepeats(before)
	if err := a.bear(ctx, load); err != nil {
		return nil, err
	}
	t, err := a.time(ctx, n, 0)
	return t.medians(), err
}

func (a asker) bear(ctx context.Context, load evidence.Load) error {
	// Short requests make up the number, and the cell's own the time.
	short := Recital{Name: "retest", Length: matrix.LeadIn, Place: recital.Early, Gen: 2}
	for a.Load().Requests < load.Requests-1 && !a.Plain() && a.Settings.Vectors == "" {
		if err := short.Recite(ctx, a.Server, a.cell); err != nil {
			return err
		}
		// So short an answer tells nothing of a trained model.
		if e := a.cell.Seen; !a.exact() {
			e.Exchanges = e.Exchanges[:len(e.Exchanges)-1]
		}
	}
	for i := 0; i == 0 || a.Load().Seconds < load.Seconds; i++ {
		if _, err := a.askTimed(ctx, i%a.cell.Set.Matrix.Repetitions); err != nil {
			return err
		}
	}
	return nil
}

// forgetRepeats drops the exchanges from the given one on that add nothing: those that were right, or went wrong as one before did.
func (a asker) forgetRepeats(from int) {
	e := a.cell.Seen
	made := e.Exchanges[from:]
	e.Exchanges = e.Exchanges[:from:from]
	for _, x := range made {
		same := func(seen *check.Exchange) bool {
			return seen.Name == x.Name && seen.Reply != nil && seen.Reply.Text == x.Reply.Text && len(seen.Symptoms) == len(x.Symptoms)
		}
		if x.Reply == nil || (len(x.Symptoms) > 0 || x.Slipped()) && !slices.ContainsFunc(e.Exchanges, same) {
			e.Exchanges = append(e.Exchanges, x)
		}
	}
}
