package triage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/triage/kernel"
	"github.com/llamaqual/llamaqual/results"
)

// An Inquiry runs the experiments on one fault.
type Inquiry struct {
	Fault *results.Fault
	// Specimen is the cell's own at first, and a witness while that is experimented on.
	Specimen
	// Witness, if not nil, looks for a smaller model that shows the fault. It returns nil if none does.
	Witness func(context.Context) (*Specimen, error)
	// Builds are those to bisect, oldest first.
	Builds []Candidate
	// Say tells what is being tried, and how long the rest may take, or 0. Save is called whenever the fault has been added to.
	Say  func(left time.Duration, doing string)
	Save func() error

	progress
	// err ends the experiments: all later ones are unknown.
	err error
}

// progress is all that is forgotten when a witness proves to have another fault.
type progress struct {
	// Shown is nil until there is a failure to write up.
	Shown   *Exhibit
	shownOn Specimen
	// own is the cell's specimen while a witness stands in for it.
	own *Specimen
	// needed is the number of passes in a row that clear a variant.
	needed int
	// ended is set if the request has ceased to fail, after which every variant would pass, or if the witness has another fault.
	ended  bool
	kernel kernel.Finding
	pace   pace
}

// Run makes the experiments, until they are done or ctx ends.
func (q *Inquiry) Run(ctx context.Context) error {
	if !(witnessing{q}).onWitness(ctx) {
		q.follow(ctx, q.course())
	}
	return q.err
}

func (q *Inquiry) save() {
	if q.Fault.Summary = summarize(q.Fault); q.Shown != nil {
		q.Shown.Rounds = max(1, q.Fault.Rounds, q.needed)
	}
	if err := q.Save(); q.err == nil {
		q.err = err
	}
}

func (q *Inquiry) note(format string, args ...any) {
	q.Fault.Notes = append(q.Fault.Notes, fmt.Sprintf(format, args...))
}

func (q *Inquiry) try(ctx context.Context, t Trial) Outcome { return q.tryOn(ctx, q.Specimen, t) }

func (q *Inquiry) tryOn(ctx context.Context, s Subject, t Trial) Outcome {
	if began := time.Now(); q.err == nil {
		t.Rounds = q.Fault.Rounds
		var o Outcome
		if o, q.err = s.Try(ctx, t); q.err == nil {
			q.pace.tried(time.Since(began))
			return o
		}
	}
	return Outcome{Finding: results.Finding{Verdict: results.Error}}
}

// sure returns the passes asked of a result that people will act on.
func (q *Inquiry) sure(more int) int {
	if q.Fault.Finding.Verdict == results.Slower {
		return 1
	}
	return q.needed + more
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

// experiment tries a variant until it fails or has passed often enough, and records that.
func (q *Inquiry) experiment(ctx context.Context, kind, name string, t Trial, needed int) (answer, Outcome) {
	e := results.Experiment{Kind: kind, Name: name, Tries: 1}
	if q.err == nil {
		q.say("trying %s: %s", kind, name)
	}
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
	if q.record(e); kind == "toggle" && o.passed() {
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

// record replaces any earlier experiment of that kind and name.
func (q *Inquiry) record(e results.Experiment) {
	q.Fault.Experiments = slices.DeleteFunc(q.Fault.Experiments, func(old results.Experiment) bool { return old.Kind == e.Kind && old.Name == e.Name })
	q.Fault.Experiments = append(q.Fault.Experiments, e)
}
