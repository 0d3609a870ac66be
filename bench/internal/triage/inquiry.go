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
	if !q.onWitness(ctx) {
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

// retest reproduces a loss of speed. One try is enough, as each is itself a race of many processes.
func (q *Inquiry) retest(ctx context.Context) {
	f := q.Fault
	q.say("timing %s against the baseline again", q.model())
	switch o := q.try(ctx, Trial{}); {
	case o.failed():
		f.Failed, f.Tried, f.Status, q.needed = 1, 1, results.Reproduced, 1
		q.show(Trial{}, o)
	case o.passed():
		f.Tried, f.Status = 1, results.NotReproduced
	case q.err == nil:
		q.note("the speed could not be judged again: %s", o.Finding.Detail)
	}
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

func (q *Inquiry) sample(ctx context.Context, rounds int) {
	f, began := q.Fault, time.Now()
	f.Failed, f.Tried, f.Rounds = 0, 0, rounds
	for f.Tried < processes {
		// A hang takes its whole timeout, and most of the budget is for learning its cause.
		if end, ok := ctx.Deadline(); ok && f.Failed > 1 && 4*time.Since(began) > time.Until(end) {
			return
		}
		q.say("sending the request again to %s, try %d", q.model(), f.Tried+1)
		o := q.try(ctx, Trial{})
		if q.err != nil {
			return
		} else if !o.failed() && !o.passed() {
			q.note("the request could not be judged again: %s", o.Finding.Detail)
			return
		}
		if f.Tried++; o.failed() {
			f.Failed, f.Status = f.Failed+1, results.Reproduced
			q.show(Trial{}, o)
		}
		q.save()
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
