package triage

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// confirmations are the further passes asked of a result that people will act on.
const confirmations = 2

const allForeign = "the other backends' switches together"

func (q *Inquiry) controlCPU(ctx context.Context) {
	if len(q.Setup.GPUs) > 0 {
		cpu := matrix.Toggle{Options: engine.OnCPU()}
		q.experiment(ctx, "control", "the CPU", Trial{Change: cpu}, q.needed)
	}
}

func (q *Inquiry) controlBuilds(ctx context.Context) {
	for _, name := range q.Setup.Others {
		q.experiment(ctx, "control", "build "+name, Trial{Build: name, Numbers: true}, q.needed)
	}
}

func (q *Inquiry) tryLikely(ctx context.Context) {
	likely, _, _ := q.Setup.toggles()
	q.tryToggles(ctx, likely)
}

func (q *Inquiry) tryUnlikely(ctx context.Context) {
	if len(q.Fault.Cures) > 0 {
		return
	}
	_, rare, foreign := q.Setup.toggles()
	if q.tryToggles(ctx, rare); len(q.Fault.Cures) > 0 || q.gone {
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
		if a, _ := q.experiment(ctx, "toggle", t.Change.Name, t, q.needed+confirmations); a == passes && !q.stillFails(ctx) && q.err == nil {
			q.Fault.Cures, q.gone = q.Fault.Cures[:len(q.Fault.Cures)-1], true
			e := find(q.Fault, "toggle", t.Change.Name)
			e.Verdict, e.Detail = results.Error, "it passed, but then so did the request without it"
			q.note("the fault ceased to show while %s was being tried, so the experiments ended there", e.Name)
			return
		}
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

// priceCures times the cell with each cure and without.
func (q *Inquiry) priceCures(ctx context.Context) {
	var without map[string]float64
	if len(q.Fault.Cures) > 0 {
		q.Say("timing the cures")
		without, q.err = q.Subject.Time(ctx, Trial{})
	}
	likely, rare, foreign := q.Setup.toggles()
	for _, t := range slices.Concat(likely, rare, foreign) {
		if q.err != nil || len(without) == 0 || !slices.Contains(q.Fault.Cures, t.Change.Name) {
			continue
		}
		var with map[string]float64
		with, q.err = q.Subject.Time(ctx, t)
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
			q.surveyLengths(ctx, form, o)
			return
		}
	}
	if q.err == nil {
		q.note("another prompt of %d tokens did not fail, so the request's content or kind matters and its length was not narrowed", length)
	}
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
	if f.ShortestFailing, f.Onset, q.shown = &shortest, outcomes[shortest].Onset, new(outcomes[shortest]); q.err == nil {
		f.Shape, f.RoundLengthsPass = shape, roundPass
	}
	// At a threshold the fault may touch only the reply's last token, which makes a poor exhibit.
	if longer := s.with(fails); shape == threshold && len(longer) > 1 {
		q.shown = new(outcomes[longer[min(2, len(longer)-1)]])
	}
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

func (q *Inquiry) bisectBuilds(ctx context.Context) {
	if len(q.Builds) == 0 {
		return
	}
	s := newSurvey(func(i int) answer {
		t := Trial{Server: q.Builds[i].Server}
		if t.Server == "" {
			t.Build = q.Builds[i].Name
		}
		a, _ := q.experiment(ctx, "bisect", q.Builds[i].Name, t, q.needed+1)
		return a
	})
	last := len(q.Builds) - 1
	if s.ask(0) != passes || s.ask(last) != fails {
		if q.err == nil {
			q.note("the builds were not bisected: the first must pass and the last must fail")
		}
		return
	}
	good, bad := s.bisect(0, last, between)
	if q.Fault.LastGood, q.Fault.FirstBad = q.Builds[good].Name, q.Builds[bad].Name; bad-good > 1 {
		q.note("builds between %s and %s were not judged, and the first bad one may be among them", q.Fault.LastGood, q.Fault.FirstBad)
	}
}
