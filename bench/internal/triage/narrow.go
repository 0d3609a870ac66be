package triage

import (
	"context"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/results"
)

// A narrower looks for the shortest prompt and the fewest layers that fail.
type narrower struct{ *Inquiry }

// leastWorkload is the shortest prompt that has room for a workload.
const leastWorkload = 256

// narrowLength uses the simplest request that still fails at the length of the original.
func (q narrower) narrowLength(ctx context.Context) {
	length := q.Setup.Length
	if length == 0 {
		return
	}
	forms := []Trial{{Brief: true}, {}}
	if q.Setup.Resizable {
		forms = append(forms, Trial{Workload: true})
	}
	passed := false
	for _, form := range forms {
		form.Length = length
		a, o := q.experiment(ctx, "length", strconv.Itoa(length), form, q.needed)
		if passed = passed || a == passes; a == fails {
			if q.surveyLengths(ctx, form, o); !q.edgeHolds(ctx, form) {
				q.missed()
				q.Fault.Experiments = slices.DeleteFunc(q.Fault.Experiments, func(e results.Experiment) bool { return e.Kind == "length" && passing(e.Verdict) })
				q.surveyLengths(ctx, form, o)
			}
			return
		}
	}
	if q.err == nil && passed {
		q.note("another prompt of %d tokens did not fail, so the request's content or kind matters and its length was not narrowed", length)
	} else if q.err == nil {
		q.note("no other prompt of %d tokens could be judged, so the request's length was not narrowed", length)
	}
}

// edgeHolds tries the length below the shortest failing one again, since a fault that seemed certain may only have hidden there.
func (q narrower) edgeHolds(ctx context.Context, form Trial) bool {
	if form.Length = longestPassingBelow(q.Fault); form.Length == 0 {
		return true
	}
	a, _ := q.experiment(ctx, "length", strconv.Itoa(form.Length), form, q.needed+1)
	return a != fails
}

func (q narrower) surveyLengths(ctx context.Context, form Trial, first Outcome) {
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

func (q narrower) narrowLayers(ctx context.Context) {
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
