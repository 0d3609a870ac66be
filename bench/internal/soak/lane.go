package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A lane is the soak of one cell. Its engines take turns.
type lane struct {
	Round
	cell  *target.Cell
	soak  *results.Soak
	meter *meter
	halt  context.CancelCauseFunc
	// heavy are the copies of the cell's model. light, if not nil, has the probe: a rare fault shows in its many tokens and requests.
	heavy []*unit
	light *unit
	// rested is set from an idle spell until the next request.
	rested bool
	// saved is how far into the soak it was last stored.
	saved float64
}

// A unit is one engine, with the requests that it repeats.
type unit struct {
	*instance.Server
	// of is the cell whose model and rules it has.
	of     *target.Cell
	drills []*drill
	// limit is the change that counts.
	limit  float64
	passes int
}

// A drill is one of those requests. first is nil until it has had an answer that seems right, and confirmed is set once that has come again.
type drill struct {
	blank, first *check.Exchange
	confirmed    bool
}

// errOver ends a lane whose evidence already says why.
var errOver = errors.New("the soak cannot go on")

// The probe's requests take a GPU a few hundredths of a second.
const lightPrompt, lightGen = 161, 96

func (l *lane) units() []*unit {
	if l.light == nil {
		return l.heavy
	}
	return append([]*unit{l.light}, l.heavy...)
}

// load starts and warms all the engines.
func (l *lane) load(ctx context.Context) error {
	c := l.cell
	for _, d := range devicesOf(c) {
		l.soak.Devices = append(l.soak.Devices, cmp.Or(d.Description, d.Name))
	}
	l.meter, c.Seen.Measured = newMeter(c, l.halt), true
	if c.Seen.Obstacle = cmp.Or(c.Seen.Obstacle, c.Obstacle()); c.Seen.Obstacle != nil {
		return errOver
	}
	for i := range c.Spec.Soak.Copies {
		l.Host.Say("loading %s on %s (%d of %d)", c.Model, c.Build.Name, i+1, c.Spec.Soak.Copies)
		u, err := l.add(ctx, c, c.Spec.Prompt, c.Spec.Gen)
		if err != nil {
			return err
		} else if u == nil {
			c.Seen.Note(fmt.Sprintf("only %d of the %d copies of the model fitted", i, c.Spec.Soak.Copies))
			break
		}
		l.soak.Copies, l.soak.Bytes = l.soak.Copies+1, l.soak.Bytes+c.Model.GGUF.Bytes
	}
	u, err := l.add(ctx, c.Build.Probed, lightPrompt, lightGen)
	if u == nil && err == nil {
		c.Seen.Note("the probe did not fit beside the model, so far fewer tokens were checked")
	}
	return err
}

// add starts one more engine. It returns nil if there are others, and this one does not fit.
func (l *lane) add(ctx context.Context, of *target.Cell, length, gen int) (*unit, error) {
	u := &unit{of: of}
	err := l.open(ctx, u)
	if f := target.AsFailure(err); f != nil && f.Kind == engine.OutOfMemory && len(l.heavy) > 0 {
		return nil, nil
	} else if err != nil {
		return nil, cmp.Or(l.launch(of).Failed(l.cell.Seen, err), errOver)
	}
	if of == l.cell {
		l.heavy = append(l.heavy, u)
	} else {
		l.light = u
	}
	if err := l.admit(u, func() error { return l.prepare(ctx, u, length, gen) }); err != nil {
		return u, err
	}
	// The first answers are not kept, as a driver compiles its kernels and captures its graphs during them.
	for _, d := range u.drills {
		if _, err := l.sound(ctx, u, d); err != nil {
			return u, err
		}
	}
	return u, nil
}

func (l *lane) launch(of *target.Cell) instance.Launch {
	launch := instance.For(of, evidence.Measuring, of.Sized(max(of.Need(), lightPrompt+lightGen)))
	launch.Endless = true
	return launch
}

func (l *lane) open(ctx context.Context, u *unit) error {
	s, err := l.Host.Open(ctx, l.launch(u.of))
	if err == nil {
		u.Server = s
	}
	return err
}

// admit puts an engine, and what work does with it, on the cell's record. It returns errOver if the engine failed or is misplaced.
func (l *lane) admit(u *unit, work func() error) error {
	e := l.cell.Seen
	err := u.Serve(e, func(*instance.Server) error { return work() })
	if e.Record.Engine = new(l.heavy[0].Record); err == nil && !e.Last().Done {
		return errOver
	}
	return err
}

// prepare writes an engine's requests. The first engine of a trained model also gives the trace that is held to the reference.
func (l *lane) prepare(ctx context.Context, u *unit, length, gen int) error {
	if u == l.heavy[0] {
		l.meter.watch(ctx, u.GPUs())
	}
	return l.Host.WithBook(func() error {
		if u == l.heavy[0] && l.cell.Rules.WarmUp {
			if err := workload.WarmUp(ctx, u.Server, l.cell); err != nil {
				return err
			}
		}
		blanks, err := workload.Drills(ctx, u.Server, u.of, length, gen)
		for _, x := range blanks {
			u.drills = append(u.drills, &drill{blank: x})
		}
		return err
	})
}

// reload gives a unit a fresh process.
func (l *lane) reload(ctx context.Context, u *unit) error {
	defer l.meter.aside()()
	l.meter.span.Reloads++
	u.Close()
	if err := l.open(ctx, u); err != nil {
		return cmp.Or(l.launch(u.of).Failed(l.cell.Seen, err), errOver)
	}
	return l.admit(u, func() error { return nil })
}

// close stops the engines and stores the cell. It returns what is no finding of the soak.
func (l *lane) close(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	switch halt, halted := errors.AsType[Halt](err); {
	case halted:
		l.soak.Stopped = string(halt)
	case errors.Is(err, errOver):
		l.soak.Stopped, err = cmp.Or(l.soak.Stopped, "the engine could not go on"), nil
	case err != nil:
		l.soak.Stopped = "the run was interrupted"
	default:
		l.soak.Done = true
	}
	l.meter.finish(l.pids())
	for _, u := range l.units() {
		u.Close()
		err = cmp.Or(err, u.Verify())
	}
	if errors.Is(err, target.ErrChanged) {
		// What an engine did with another file says nothing of the device.
		l.soak.Done, l.soak.Stopped, l.soak.Faults = false, "a file changed under it", nil
	}
	return cmp.Or(l.Save(l.cell), err)
}

func (l *lane) pids() (pids []int) {
	for _, u := range l.units() {
		pids = append(pids, u.Pid())
	}
	return pids
}
