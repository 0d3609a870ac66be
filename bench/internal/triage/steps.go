package triage

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// confirmations are the further passes asked of a result that people will act on.
const confirmations = 2

// The names of two controls.
const (
	theCPU     = "the CPU"
	allForeign = "the other backends' switches together"
)

func (q *Inquiry) controlCPU(ctx context.Context) {
	if len(q.Setup.GPUs) > 0 {
		cpu := matrix.Toggle{Options: engine.OnCPU()}
		q.experiment(ctx, "control", theCPU, Trial{Change: cpu}, q.needed)
	}
}

func (q *Inquiry) controlBuilds(ctx context.Context) {
	for _, name := range q.Setup.Others {
		q.experiment(ctx, "control", "build "+name, Trial{Build: name, Numbers: true}, q.needed)
	}
}

// findCure stops at the first. The others can wait, as each may have a driver compile all its kernels again.
func (q *Inquiry) findCure(ctx context.Context) {
	likely, _, _ := q.Setup.toggles()
	for i := 0; i < len(likely) && len(q.Fault.Cures) == 0 && !q.ended; i++ {
		q.tryToggles(ctx, likely[i:i+1])
	}
}

func (q *Inquiry) tryLikely(ctx context.Context) {
	likely, _, _ := q.Setup.toggles()
	tried := named(q.Fault, "toggle", func(results.Verdict) bool { return true })
	q.tryToggles(ctx, slices.DeleteFunc(likely, func(t Trial) bool { return slices.Contains(tried, t.Change.Name) }))
}

func (q *Inquiry) tryUnlikely(ctx context.Context) {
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

func (q *Inquiry) tryToggles(ctx context.Context, trials []Trial) {
	for _, t := range trials {
		// What only turns wrong text into wrong numbers is no cure.
		t.Numbers = true
		if a, _ := q.experiment(ctx, "toggle", t.Change.Name, t, q.sure(confirmations)); a != passes {
			continue
		} else if !q.holdsOnExhibit(ctx, t) {
			continue
		} else if q.stillFails(ctx) {
			q.say("it is cured by %s", t.Change.Name)
		} else if q.err == nil {
			q.Fault.Cures, q.ended = q.Fault.Cures[:len(q.Fault.Cures)-1], true
			e := find(q.Fault, "toggle", t.Change.Name)
			e.Verdict, e.Detail = results.Error, "it passed, but then so did the request without it"
			q.note("the fault ceased to show while %s was being tried, so the experiments ended there", e.Name)
			return
		}
	}
}

// holdsOnExhibit withdraws a cure that fails at the shortest length. Another -ub may only have moved the lengths that fail.
func (q *Inquiry) holdsOnExhibit(ctx context.Context, cure Trial) bool {
	if q.Shown.trial.Length == 0 {
		return true
	}
	o := q.try(ctx, q.Shown.trial.with(cure))
	if o.failed() {
		q.Fault.Cures = slices.DeleteFunc(q.Fault.Cures, func(name string) bool { return name == cure.Change.Name })
		q.record(results.Experiment{Kind: "toggle", Name: cure.Change.Name, Verdict: o.Finding.Verdict, Detail: o.Finding.Detail, Tries: 1})
		q.note("%s clears the run's request, but not one of %d tokens", cure.Change.Name, q.Shown.trial.Length)
	}
	return !o.failed()
}

// recheckCure looks for another if the first does not hold at the length that has been found since.
func (q *Inquiry) recheckCure(ctx context.Context) {
	if cure, found := q.firstCure(); found && !q.holdsOnExhibit(ctx, cure) {
		q.tryLikely(ctx)
	}
}

func (q *Inquiry) stillFails(ctx context.Context) bool {
	for i := 0; i < q.needed+confirmations && q.err == nil; i++ {
		if o := q.try(ctx, Trial{}); o.failed() {
			return true
		} else if o.passed() {
			q.missed()
		}
	}
	return false
}

// pricingTime is the longest that a timed request may take for a witness's cures to be timed on the cell's own model.
const pricingTime = 5 * time.Second

// priceCures times the cell with each cure and without.
func (q *Inquiry) priceCures(ctx context.Context) {
	if len(q.Fault.Cures) == 0 {
		return
	} else if q.own != nil && q.own.Setup.Timed > pricingTime {
		q.note("the cure's speed was not measured, as a request to %s takes about %s", q.own.Setup.Model.Name, q.own.Setup.Timed.Round(time.Second))
		return
	}
	toggles := q.Setup.allToggles()
	q.onOwn(func() { q.price(ctx, toggles) })
}

func (q *Inquiry) price(ctx context.Context, toggles []Trial) {
	q.say("timing the cures on %s", q.model())
	var without map[string]float64
	without, q.err = q.Time(ctx, Trial{})
	for _, t := range toggles {
		if q.err != nil || len(without) == 0 || !slices.Contains(q.Fault.Cures, t.Change.Name) {
			continue
		}
		var with map[string]float64
		with, q.err = q.Time(ctx, t)
		e := find(q.Fault, "toggle", t.Change.Name)
		e.Speed = map[string]float64{}
		for metric, speed := range with {
			if without[metric] > 0 {
				e.Speed[metric] = speed / without[metric]
			}
		}
	}
}

func find(f *results.Fault, kind, name string) *results.Experiment {
	return &f.Experiments[slices.IndexFunc(f.Experiments, func(e results.Experiment) bool { return e.Kind == kind && e.Name == name })]
}

// leastWorkload is the shortest prompt that has room for a workload.
const leastWorkload = 256

// narrowLength uses the simplest request that still fails at the length of the original.
func (q *Inquiry) narrowLength(ctx context.Context) {
	length := q.Setup.Length
	if length == 0 {
		return
	}
	forms := []Trial{{Brief: true}, {}}
	if q.Setup.Resizable {
		forms = append(forms, Trial{Workload: true})
	}
	for _, form := range forms {
		form.Length = length
		if a, o := q.experiment(ctx, "length", strconv.Itoa(length), form, q.needed); a == fails {
			if q.surveyLengths(ctx, form, o); !q.edgeHolds(ctx, form) {
				q.missed()
				q.Fault.Experiments = slices.DeleteFunc(q.Fault.Experiments, func(e results.Experiment) bool { return e.Kind == "length" && passing(e.Verdict) })
				q.surveyLengths(ctx, form, o)
			}
			return
		}
	}
	if q.err == nil {
		q.note("another prompt of %d tokens did not fail, so the request's content or kind matters and its length was not narrowed", length)
	}
}

// edgeHolds tries the length below the shortest failing one again, since a fault that seemed certain may only have hidden there.
func (q *Inquiry) edgeHolds(ctx context.Context, form Trial) bool {
	if form.Length = longestPassingBelow(q.Fault); form.Length == 0 {
		return true
	}
	a, _ := q.experiment(ctx, "length", strconv.Itoa(form.Length), form, q.needed+1)
	return a != fails
}

func (q *Inquiry) surveyLengths(ctx context.Context, form Trial, first Outcome) {
	outcomes, least := map[int]Outcome{form.Length: first}, 0
	if form.Workload {
		least = leastWorkload
	}
	s := newSurvey(func(n int) (a answer) {
		t := form
		t.Length = n
		a, outcomes[n] = q.experiment(ctx, "length", strconv.Itoa(n), t, q.needed)
		return a
	})
	s.narrowLength(least, form.Length, max(form.Length, q.Setup.Longest))
	f := q.Fault
	shortest, shape, roundPass := s.shape()
	if f.ShortestFailing, f.Onset = &shortest, outcomes[shortest].Onset; q.err == nil {
		f.Shape, f.RoundLengthsPass = shape, roundPass
	}
	// At a threshold the fault may touch only the reply's last token, which makes a poor exhibit.
	form.Length = shortest
	if longer := s.with(fails); shape == threshold {
		form.Length = longer[min(2, len(longer)-1)]
	}
	q.show(form, outcomes[form.Length])
}

func (q *Inquiry) narrowLayers(ctx context.Context) {
	own := q.Setup.NGL
	if own == 0 {
		return
	}
	s := newSurvey(func(n int) answer {
		a, _ := q.experiment(ctx, "ngl", strconv.Itoa(n), Trial{NGL: &n, Numbers: true}, q.needed)
		return a
	})
	if s.seen[own] = fails; s.ask(0) != fails {
		s.bisect(0, own, between)
	}
	if own < q.Setup.Model.Layers {
		s.ask(q.Setup.Model.Layers) // Some faults need a split.
	}
	q.Fault.FewestLayers = &s.with(fails)[0]
}
