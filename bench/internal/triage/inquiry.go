package triage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// An Inquiry runs the experiments on one fault.
type Inquiry struct {
	Fault   *results.Fault
	Subject Subject
	Setup   Setup
	// Builds are those to bisect, oldest first.
	Builds []Candidate
	// Say tells of progress. Save is called whenever the fault has been added to.
	Say  func(format string, args ...any)
	Save func() error

	// needed is the number of passes in a row that clear a variant.
	needed int
	// shown is the failure to write up, and nil until there is one.
	shown *Outcome
	// gone is set if the request has ceased to fail, after which every variant would pass.
	gone bool
	// err ends the experiments: all later ones are unknown.
	err error
}

// A Candidate is a build for bisection: one of the plan's, or else the given program.
type Candidate struct{ Name, Server string }

// Run makes the experiments, the most telling first, until they are done or ctx ends.
func (q *Inquiry) Run(ctx context.Context) error {
	if q.reproduce(ctx); q.Fault.Status != results.Reproduced {
		return q.err
	}
	steps := []func(context.Context){q.controlCPU, q.tryLikely, q.narrowLength, q.bisectBuilds, q.controlBuilds, q.narrowLayers, q.tryUnlikely, q.priceCures}
	if q.Fault.Finding.Verdict == results.Suspect {
		// The reference fails too, so a backend's switches are beside the point.
		steps = []func(context.Context){q.narrowLength, q.bisectBuilds, q.controlBuilds, q.controlCPU}
	}
	for _, step := range steps {
		if q.err == nil && !q.gone {
			step(ctx)
			q.save()
		}
	}
	return q.err
}

func (q *Inquiry) save() {
	q.Fault.Summary = summarize(q.Fault)
	if err := q.Save(); q.err == nil {
		q.err = err
	}
}

func (q *Inquiry) note(format string, args ...any) {
	q.Fault.Notes = append(q.Fault.Notes, fmt.Sprintf(format, args...))
}

func (q *Inquiry) try(ctx context.Context, t Trial) Outcome {
	if q.err == nil {
		t.Rounds, t.Numbers = q.Fault.Rounds, t.Numbers || q.Fault.Finding.Verdict == results.Drift
		var o Outcome
		if o, q.err = q.Subject.Try(ctx, t); q.err == nil {
			return o
		}
	}
	return Outcome{Finding: results.Finding{Verdict: results.Error}}
}

const (
	// processes are started to learn the rate.
	processes = 5
	// rounds is how often one process gets a request that does not fail every time.
	rounds = 12
)

func (q *Inquiry) reproduce(ctx context.Context) {
	f := q.Fault
	if q.sample(ctx, 1); q.err == nil && f.Failed < f.Tried {
		// Repeating brings out faults that wait for a later request, and those that come by chance.
		q.note("sent once to a fresh process, the request failed %d of %d times", f.Failed, f.Tried)
		failed, tried := f.Failed, f.Tried
		if q.sample(ctx, rounds); f.Failed == 0 && failed > 0 {
			f.Failed, f.Tried, f.Rounds = failed, tried+f.Tried, 1
		}
	}
	if q.needed = 1; f.Failed > 0 {
		q.needed = passesNeeded(f.Failed, f.Tried)
	} else if q.err == nil && f.Tried > 0 {
		f.Status = results.NotReproduced
	}
	if q.needed > 1 {
		q.noteIntermittent()
	} else if f.Rounds > 1 {
		q.needed = 2 // The rounds make a miss rare, yet there are many experiments.
	}
	q.save()
}

func (q *Inquiry) noteIntermittent() {
	q.note("the fault is intermittent, so a variant counts as passing only after %d passes in a row", q.needed)
}

// missed raises the bar once a fault that seemed certain has failed to show.
func (q *Inquiry) missed() {
	if needed := passesNeeded(q.Fault.Failed, q.Fault.Tried+1); q.Fault.Failed == q.Fault.Tried && needed > q.needed {
		q.needed = needed
		q.noteIntermittent()
	}
}

func (q *Inquiry) sample(ctx context.Context, rounds int) {
	f, began := q.Fault, time.Now()
	f.Failed, f.Tried, f.Rounds = 0, 0, rounds
	for f.Tried < processes {
		// A hang takes its whole timeout, and most of the budget is for learning its cause.
		if end, ok := ctx.Deadline(); ok && f.Failed > 1 && 4*time.Since(began) > time.Until(end) {
			return
		}
		o := q.try(ctx, Trial{})
		if q.err != nil {
			return
		} else if !o.failed() && !o.passed() {
			q.note("the request could not be judged again: %s", o.Finding.Detail)
			return
		}
		if f.Tried++; o.failed() {
			f.Failed, f.Status, q.shown = f.Failed+1, results.Reproduced, &o
		}
		q.Say("the request again: %s", o.Finding.Verdict)
		q.save()
	}
}

// experiment tries a variant until it fails or has passed often enough, and records that.
func (q *Inquiry) experiment(ctx context.Context, kind, name string, t Trial, needed int) (answer, Outcome) {
	e := results.Experiment{Kind: kind, Name: name, Tries: 1}
	o := q.try(ctx, t)
	for ; o.passed() && e.Tries < needed; e.Tries++ {
		o = q.try(ctx, t)
	}
	if q.err != nil {
		return unknown, o
	}
	if o.failed() && e.Tries > 1 {
		q.missed()
	}
	e.Verdict, e.Detail = o.Finding.Verdict, o.Finding.Detail
	q.Say("%s %s: %s", kind, name, e.Verdict)
	q.Fault.Experiments = slices.DeleteFunc(q.Fault.Experiments, func(old results.Experiment) bool { return old.Kind == kind && old.Name == name })
	q.Fault.Experiments = append(q.Fault.Experiments, e)
	if kind == "toggle" && o.passed() {
		q.Fault.Cures = append(q.Fault.Cures, name)
	}
	switch q.save(); {
	case o.passed():
		return passes, o
	case o.failed():
		return fails, o
	}
	return unknown, o
}
