package reference

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
)

// cheapReach is how far a sweep is asked about as a whole. Each later mark costs enough to be asked and cached by itself,
// so that a budget which runs out loses only the longest.
const cheapReach = 2100

// A comparison sets the latest round of a sweep beside the reference's.
type comparison struct {
	live   *live
	on     *target.Cell
	whole  *evidence.Sweep
	round  *evidence.Round
	script *sweep.Script
}

// compareRound adds the reference's side to the latest round of a cell's sweep, which ran as the cell on.
// The stand-in is a model file of its own, and so has its own budget.
func (r *Reference) compareRound(ctx context.Context, c, on *target.Cell, whole *evidence.Sweep) error {
	r.standIn.model = on.Model
	defer r.standIn.close()
	n := len(whole.Rounds) - 1
	k := comparison{&r.standIn, on, whole, whole.Rounds[n], workload.SweepScript(on, n)}
	then := r.earlier(c).Sweep
	switch stored := then != nil && then.Key == whole.Key; {
	case stored && len(then.Rounds) <= n && len(on.GPUs()) == 0:
		// The same backend would share the fault that this round is to confirm.
		k.round.Uncompared = "the stored run has no further round"
		return nil
	case stored && len(then.Rounds) > n:
		k.compareStored(then.Rounds[n], "run "+filepath.Base(r.stored.Dir))
		whole.FourBits = whole.FourBits || then.FourBits
		// A stored run has no noise if it was its own reference.
		return excused(k.compareLive(ctx, setupFor(on), func(s *evidence.Stop) bool { return on.Rules.Limits.Noisy && s.Sound && s.Noise == nil }, false), new(string))
	}
	s := setupFor(on)
	if k.round.Uncompared = exempt(on); k.round.Uncompared != "" && on.Rules.SliceOnly {
		s, k.round.Uncompared = s.otherAttention(), ""
	} else if k.round.Uncompared != "" {
		return nil
	}
	k.round.Reference, whole.Inward = s.name, on.Rules.SliceOnly && s.build == on.Build && len(on.GPUs()) == 0
	return excused(k.compareLive(ctx, s, func(*evidence.Stop) bool { return true }, true), &k.round.Uncompared)
}

func (k comparison) compareStored(then *evidence.Round, name string) {
	k.round.Reference = name
	for _, stop := range k.round.Stops {
		if i := slices.IndexFunc(then.Stops, func(s *evidence.Stop) bool { return s.Mark == stop.Mark }); i >= 0 {
			hold(stop, then.Stops[i])
			stop.Noise = then.Stops[i].Noise
		}
	}
}

// hold sets a stop beside the reference's.
func hold(stop, theirs *evidence.Stop) {
	stop.TheirNaN = theirs.NaN
	if stop.Sound = len(theirs.Odds) > 0 && (stop.Known == 0 || theirs.Odds[0].Token == stop.Known); stop.Sound {
		stop.Theirs, stop.Drift = theirs.Odds, check.Distance(stop.Step(), theirs.Step())
	}
}

// compareLive takes the noise at the wanted stops where that is due, and their drift too if asked.
func (k comparison) compareLive(ctx context.Context, s setup, wanted func(*evidence.Stop) bool, drift bool) error {
	long := slices.IndexFunc(k.script.Marks, func(m sweep.Mark) bool { return m.Prompt == sweep.Ladder && m.Length > cheapReach })
	if long < 0 {
		long = len(k.script.Marks)
	}
	for _, stage := range []struct{ from, to, size int }{{0, long, long}, {long, len(k.script.Marks), 1}} {
		stops := k.round.Stops[min(stage.from, len(k.round.Stops)):min(stage.to, len(k.round.Stops))]
		if !slices.ContainsFunc(stops, wanted) {
			continue
		}
		theirs, err := k.ask(ctx, s, k.script.Marks[stage.from:stage.to], stage.size)
		for i := range min(len(stops), len(theirs)) {
			if drift {
				hold(stops[i], theirs[i])
			}
		}
		if err = cmp.Or(err, k.takeNoise(ctx, s, stops, theirs, stage.size)); err != nil {
			return err
		}
	}
	return nil
}

// takeNoise leaves it unknown where the reference cannot give it.
func (k comparison) takeNoise(ctx context.Context, s setup, stops, theirs []*evidence.Stop, size int) error {
	gain := noiseGain(k.on.Model.GGUF)
	if !k.on.Rules.Limits.Noisy || gain == 0 || len(k.whole.Rounds) > 1 || len(theirs) == 0 {
		return nil
	}
	var marks []sweep.Mark
	for _, stop := range theirs {
		marks = append(marks, stop.Mark)
	}
	varied, err := k.ask(ctx, s.harmless(), marks, size)
	for i := range min(len(stops), len(varied)) {
		if d := check.Distance(varied[i].Step(), theirs[i].Step()); d != nil {
			stops[i].Noise = new(gain * *d)
		}
	}
	if _, unavailable := errors.AsType[Unavailable](err); unavailable {
		return nil
	}
	return err
}

// A sweepAnswer is a setup's stops at some marks.
type sweepAnswer struct {
	Stops    []*evidence.Stop
	FourBits bool
}

// ask returns the setup's stops at the marks, so many at a time, as far as it gets.
func (k comparison) ask(ctx context.Context, s setup, marks []sweep.Mark, size int) (stops []*evidence.Stop, _ error) {
	for some := range slices.Chunk(marks, size) {
		question := []any{k.whole.Key, len(k.whole.Rounds), some}
		answer, err := ask(ctx, k.live, s, k.on, question, func(ctx context.Context, server *instance.Server) (a sweepAnswer, err error) {
			a.Stops, err = workload.Sweep(ctx, server, k.script, some)
			a.FourBits = server.RoundsToFourBits()
			return a, err
		})
		if err != nil {
			return stops, err
		}
		stops, k.whole.FourBits = append(stops, answer.Stops...), k.whole.FourBits || answer.FourBits
	}
	return stops, nil
}
