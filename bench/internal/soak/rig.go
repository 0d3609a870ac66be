package soak

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A rig is the engines of one cell, and what measures them.
type rig struct {
	Round
	cell  *target.Cell
	soak  *results.Soak
	meter *meter
	halt  context.CancelCauseFunc
	// ours has the process ids of the engines of the whole round.
	ours *sync.Map
	// heavy are the copies of the cell's model. light, if not nil, has the probe: a rare fault shows in its many tokens and requests.
	heavy []*unit
	light *unit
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

var (
	// errOver ends a lane whose evidence already says why.
	errOver = errors.New("the soak cannot go on")
	errFull = errors.New("one more engine does not fit")
)

// The probe's requests take a GPU a few hundredths of a second.
const lightPrompt, lightGen = 161, 96

func (r *rig) units() []*unit {
	if r.light == nil {
		return r.heavy
	}
	return append([]*unit{r.light}, r.heavy...)
}

// add starts one more engine.
func (r *rig) add(ctx context.Context, of *target.Cell, length, gen int) (*unit, error) {
	u := &unit{of: of}
	if err := r.open(ctx, u); len(r.heavy) > 0 && outOfMemory(err) {
		return nil, errFull
	} else if err != nil {
		return nil, cmp.Or(r.launch(of).Failed(r.cell.Seen, err), errOver)
	}
	if of == r.cell {
		r.heavy = append(r.heavy, u)
	} else {
		r.light = u
	}
	return u, r.admit(u, func() error { return r.prepare(ctx, u, length, gen) })
}

func outOfMemory(err error) bool {
	f := target.AsFailure(err)
	return f != nil && f.Kind == engine.OutOfMemory
}

// drop stops the engine that was added last.
func (r *rig) drop(u *unit) {
	if u.Close(); u == r.light {
		r.light = nil
	} else {
		r.heavy = r.heavy[:len(r.heavy)-1]
	}
}

func (r *rig) launch(of *target.Cell) instance.Launch {
	launch := instance.For(of, evidence.Measuring, of.Sized(max(of.Need(), lightPrompt+lightGen)))
	launch.Endless = true
	return launch
}

func (r *rig) open(ctx context.Context, u *unit) error {
	s, err := r.Host.Open(ctx, r.launch(u.of))
	if err == nil {
		u.Server = s
		r.ours.Store(s.Pid(), true)
	}
	return err
}

// admit puts an engine, and what work does with it, on the cell's record. It returns errOver if the engine failed or is misplaced.
func (r *rig) admit(u *unit, work func() error) error {
	e := r.cell.Seen
	err := u.Serve(e, func(*instance.Server) error { return work() })
	if e.Record.Engine = new(r.heavy[0].Record); err == nil && !e.Last().Done {
		return errOver
	}
	return err
}

// prepare writes an engine's requests. The first engine of a trained model also gives the trace that is held to the reference.
func (r *rig) prepare(ctx context.Context, u *unit, length, gen int) error {
	if u == r.heavy[0] {
		r.meter.watch(ctx, u.GPUs())
	}
	return r.Host.WithBook(func() error {
		if u == r.heavy[0] && r.cell.Rules.WarmUp {
			if err := workload.WarmUp(ctx, u.Server, r.cell); err != nil {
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
func (r *rig) reload(ctx context.Context, u *unit) error {
	defer r.meter.aside()()
	r.meter.span.Reloads++
	u.Close()
	if err := r.open(ctx, u); err != nil {
		return cmp.Or(r.launch(u.of).Failed(r.cell.Seen, err), errOver)
	}
	return r.admit(u, func() error { return nil })
}

// close stops the engines and stores the cell. It returns what is no finding of the soak.
func (r *rig) close(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	switch halt, halted := errors.AsType[Halt](err); {
	case halted:
		r.soak.Stopped = string(halt)
	case errors.Is(err, errOver):
		r.soak.Stopped, err = cmp.Or(r.soak.Stopped, "the engine could not go on"), nil
	case err != nil:
		r.soak.Stopped = "the run was interrupted"
	default:
		r.soak.Done = true
	}
	r.meter.finish(r.pids())
	for _, u := range r.units() {
		u.Close()
		err = cmp.Or(err, u.Verify())
	}
	if errors.Is(err, target.ErrChanged) {
		// What an engine did with another file says nothing of the device.
		r.soak.Done, r.soak.Stopped, r.soak.Faults = false, "a file changed under it", nil
	}
	return cmp.Or(r.Save(r.cell), err)
}

func (r *rig) pids() (pids []int) {
	for _, u := range r.units() {
		pids = append(pids, u.Pid())
	}
	return pids
}
