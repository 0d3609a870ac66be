package triage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A curer looks for toggles with which the fault is gone.
type curer struct{ *Inquiry }

// confirmations are the further passes asked of a result that people will act on.
const confirmations = 2

// findCure stops at the first. The others can wait, as each may have a driver compile all its kernels again.
func (q curer) findCure(ctx context.Context) {
	likely, _, _ := q.Setup.toggles()
	for i := 0; i < len(likely) && len(q.Fault.Cures) == 0 && !q.ended; i++ {
		q.tryToggles(ctx, likely[i:i+1])
	}
}

func (q curer) tryLikely(ctx context.Context) {
	likely, _, _ := q.Setup.toggles()
	tried := named(q.Fault, "toggle", func(results.Verdict) bool { return true })
	q.tryToggles(ctx, slices.DeleteFunc(likely, func(t Trial) bool { return slices.Contains(tried, t.Change.Name) }))
}

func (q curer) tryUnlikely(ctx context.Context) {
	if len(q.Fault.Cures) > 0 {
		return
	}
	_, rare, foreign := q.Setup.toggles()
	if q.tryToggles(ctx, rare); len(q.Fault.Cures) > 0 || q.ended {
		return
	}
	// A backend can take part without holding a layer. One process tells whether any of these matters.
	all := Trial{Change: matrix.Toggle{Env: map[string]string{}}}
	for _, t := range foreign {
		maps.Copy(all.Change.Env, t.Change.Env)
		all.Unset = append(all.Unset, t.Unset...)
	}
	if a, _ := q.experiment(ctx, "control", allForeign, all, q.needed); a == passes {
		q.tryToggles(ctx, foreign)
	}
}

func (q curer) tryToggles(ctx context.Context, trials []Trial) {
	for _, t := range trials {
		// What only turns wrong text into wrong numbers is no cure.
		t.Numbers = true
		if a, _ := q.experiment(ctx, "toggle", t.Change.Name, t, q.sure(confirmations)); a != passes || !q.holdsOnExhibit(ctx, t) {
			continue
		}
		if without := q.tryUnchanged(ctx); without == fails {
			q.say("it is cured by %s", t.Change.Name)
		} else if q.err == nil {
			q.giveUp(t.Change.Name, without)
			return
		}
	}
}

// tryUnchanged learns whether the request still fails by itself, without which a toggle's pass means nothing.
func (q curer) tryUnchanged(ctx context.Context) answer {
	a := unknown
	for i := 0; i < q.needed+confirmations && q.err == nil; i++ {
		if o := q.try(ctx, Trial{}); o.failed() {
			return fails
		} else if o.passed() {
			a = passes
			q.missed()
		}
	}
	return a
}

// giveUp withdraws the latest cure and ends the experiments, as the request was not seen to fail without it.
func (q curer) giveUp(cure string, without answer) {
	q.Fault.Cures, q.ended = q.Fault.Cures[:len(q.Fault.Cures)-1], true
	e := toggleOf(q.Fault, cure)
	if e.Verdict = results.Error; without == passes {
		e.Detail = "it passed, but then so did the request without it"
		q.note("the fault ceased to show while %s was being tried, so the experiments ended there", cure)
	} else {
		e.Detail = "it passed, but then the request without it could not be judged"
		q.note("the request could not be judged again after %s was tried, so the experiments ended there", cure)
	}
}

// holdsOnExhibit withdraws a cure that fails at the shortest length. Another -ub may only have moved the lengths that fail.
func (q curer) holdsOnExhibit(ctx context.Context, cure Trial) bool {
	return q.Shown.trial.Length == 0 || !q.refutes(q.try(ctx, q.Shown.trial.with(cure)), cure)
}

// refutes withdraws a cure if the exhibit failed with it.
func (q curer) refutes(o Outcome, cure Trial) bool {
	if o.failed() {
		q.Fault.Cures = slices.DeleteFunc(q.Fault.Cures, func(name string) bool { return name == cure.Change.Name })
		q.record(results.Experiment{Kind: "toggle", Name: cure.Change.Name, Verdict: o.Finding.Verdict, Detail: o.Finding.Detail, Tries: 1})
		q.note("%s clears the run's request, but not one of %d tokens", cure.Change.Name, q.Shown.trial.Length)
	}
	return o.failed()
}

// recheckCure looks for another if the first does not hold at the length that has been found since.
func (q curer) recheckCure(ctx context.Context) {
	if cure, found := q.firstCure(); found && q.Shown.trial.Length > 0 && q.refutes(q.cureExhibit(ctx, cure), cure) {
		q.tryLikely(ctx)
	}
}

// pricingTime is the longest that a timed request may take for a witness's cures to be timed on the cell's own model.
const pricingTime = 5 * time.Second

// priceCures times the cell with each cure and without.
func (q curer) priceCures(ctx context.Context) {
	if len(q.Fault.Cures) == 0 {
		return
	} else if q.own != nil && q.own.Setup.Timed > pricingTime {
		q.note("the cure's speed was not measured, as a request to %s takes about %s", q.own.Setup.Model.Name, q.own.Setup.Timed.Round(time.Second))
		return
	}
	toggles := q.Setup.allToggles()
	q.onOwn(func() { q.price(ctx, toggles) })
}

func (q curer) price(ctx context.Context, toggles []Trial) {
	q.say("timing the cures on %s", q.model())
	var without map[string]float64
	without, q.err = q.Time(ctx, Trial{})
	for _, t := range toggles {
		if q.err != nil || len(without) == 0 || !slices.Contains(q.Fault.Cures, t.Change.Name) {
			continue
		}
		var with map[string]float64
		with, q.err = q.Time(ctx, t)
		e := toggleOf(q.Fault, t.Change.Name)
		e.Speed = map[string]float64{}
		for metric, speed := range with {
			if without[metric] > 0 {
				e.Speed[metric] = speed / without[metric]
			}
		}
	}
}

func toggleOf(f *results.Fault, name string) *results.Experiment {
	return &f.Experiments[slices.IndexFunc(f.Experiments, func(e results.Experiment) bool { return e.Kind == "toggle" && e.Name == name })]
}

// presentCure makes sure that the first cure holds for the very request that is written up, unless that has been seen.
func (q curer) presentCure(ctx context.Context) {
	if cure, found := q.firstCure(); found && q.Shown.Cure != cure.Change.Name {
		q.say("trying the bundle's request with %s", cure.Change.Name)
		q.cureExhibit(ctx, cure)
	}
}

// cureExhibit tries the exhibit with a cure, and adds that to it if it passes.
func (q curer) cureExhibit(ctx context.Context, cure Trial) Outcome {
	t := q.Shown.trial.with(cure)
	t.Command = true
	o := q.tryOn(ctx, q.shownOn, t)
	if o.passed() {
		q.Shown.Cure, q.Shown.Cured = cure.Change.Name, o.Recipe
	}
	return o
}

// firstCure returns the trial of the first toggle that cured.
func (q *Inquiry) firstCure() (Trial, bool) {
	for _, t := range q.Setup.allToggles() {
		if slices.Index(q.Fault.Cures, t.Change.Name) == 0 {
			return t, true
		}
	}
	return Trial{}, false
}
