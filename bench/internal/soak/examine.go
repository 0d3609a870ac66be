package soak

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/judge/endurance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// tries is how often a request is made again, so that two passing errors in a row do not look like a lasting one.
	tries = 3
	// maxFaults say enough about any device.
	maxFaults = 200
)

// sound makes a request, examines any wrong answer, and returns a right one.
func (l *lane) sound(ctx context.Context, u *unit, d *drill) (*check.Exchange, error) {
	defer func() { l.rested = false }()
	x, err := l.ask(ctx, u, d)
	switch {
	case outOfMemory(err) && !l.meter.running() && u != l.heavy[0]:
		return nil, errFull // A backend takes some of its memory only with the first request.
	case err != nil:
		return nil, l.fail(u, l.describe(u, d, nil), err)
	case endurance.Strays(x, d.first, u.limit):
		return l.examine(ctx, u, d, x)
	}
	d.confirmed = d.first != nil
	return x, l.tick(false)
}

func (l *lane) ask(ctx context.Context, u *unit, d *drill) (*check.Exchange, error) {
	x := new(*d.blank)
	if err := u.Ask(ctx, x); err != nil {
		return nil, err
	}
	if l.meter.count(x.Reply); u != l.light {
		l.meter.time(u, x.Reply, d == u.drills[prompt])
	}
	return x, nil
}

// examine asks again at once, and then after a reload, to learn what kind of fault gave a wrong answer.
func (l *lane) examine(ctx context.Context, u *unit, d *drill, wrong *check.Exchange) (*check.Exchange, error) {
	fault := l.describe(u, d, wrong)
	x, right, err := l.retry(ctx, u, d)
	if fault.Again = !right; err == nil && !right {
		if err = l.reload(ctx, u); err == nil {
			x, right, err = l.retry(ctx, u, d)
		}
		fault.AfterReload = !right
	}
	if err != nil {
		return nil, l.fail(u, fault, err)
	}
	if !right && d.first != nil && !d.confirmed && !endurance.Strays(x, wrong, u.limit) {
		// Two processes agree against an answer that came only once, so that was the wrong one.
		fault.Again, fault.AfterReload, fault.Excerpt, fault.Expected = false, false, fault.Expected, fault.Excerpt
		d.first, right = x, true
	}
	switch l.record(fault); {
	case !right:
		l.soak.Stopped = "a fresh process was wrong too"
		return nil, errOver
	case len(l.soak.Faults) >= maxFaults:
		l.soak.Stopped = fmt.Sprintf("there had been %d faults", maxFaults)
		return nil, errOver
	}
	l.Show(l.cell)
	return x, l.tick(len(l.soak.Faults) <= tries)
}

func (l *lane) retry(ctx context.Context, u *unit, d *drill) (x *check.Exchange, right bool, err error) {
	for i := 0; i < tries && err == nil && !right; i++ {
		if x, err = l.ask(ctx, u, d); err == nil {
			right = !endurance.Strays(x, d.first, u.limit)
		}
	}
	return x, right, err
}

// describe notes the moment of a fault, and how its answer differs if it had one.
func (l *lane) describe(u *unit, d *drill, x *check.Exchange) results.SoakFault {
	f := results.SoakFault{Time: time.Now().UTC(), Seconds: l.meter.elapsed().Seconds(), Age: u.Load().Seconds, Model: u.of.Model.Name,
		Request: d.blank.Name, AfterIdle: l.rested, NeverRight: !l.meter.running() && (u == l.light || u == l.heavy[0]), Readings: l.meter.readings()}
	if x == nil {
		return f
	}
	change, expected := check.Change{Token: x.RightTokens() + 1, InText: true}, x.Answer
	if d.first != nil {
		change, expected = check.Changed(d.first.Reply, x.Reply), d.first.Reply.Text
	}
	if f.Token, f.Distance, f.InText = change.Token, change.Distance, change.InText; f.InText {
		f.Excerpt, f.Expected = check.Clip(x.Reply.Text), check.Clip(expected)
		if len(x.Symptoms) > 0 && x.Symptoms[0].Excerpt != "" {
			f.Excerpt, f.Expected = x.Symptoms[0].Excerpt, cmp.Or(x.Symptoms[0].Expected, f.Expected)
		}
	}
	return f
}

// fail puts on record that a request got no answer. A wrong answer before it is kept, even if the cause is an interruption.
func (l *lane) fail(u *unit, fault results.SoakFault, err error) error {
	if fault.Unsettled = true; fault.Token > 0 || target.AsFailure(err) != nil {
		l.record(fault)
	}
	if target.AsFailure(err) == nil {
		return err
	}
	return l.admit(u, func() error { return err })
}

func (l *lane) record(fault results.SoakFault) {
	l.soak.Faults = append(l.soak.Faults, fault)
	l.meter.span.Faults++
}

// tick ends the span if it is due. The cell is stored often at first, and at least every five minutes, as a bad card can take the machine down.
func (l *lane) tick(urgent bool) error {
	if !l.meter.turn(l.pids()) && !urgent {
		return nil
	}
	if l.Show(l.cell); !urgent && l.soak.Seconds < l.saved+min(max(10, l.saved/20), 300) {
		return nil
	}
	l.saved = l.soak.Seconds
	l.meter.sum()
	return l.Save(l.cell)
}
