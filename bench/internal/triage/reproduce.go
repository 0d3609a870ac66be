package triage

import (
	"context"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A reproducer learns whether the fault shows again and how surely, and where else it does.
type reproducer struct{ *Inquiry }

const (
	// processes are started to learn the rate.
	processes = 5
	// rounds is how often one process gets a request that does not fail every time.
	rounds = 12
)

func (q reproducer) reproduce(ctx context.Context) {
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
func (q reproducer) retest(ctx context.Context) {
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

func (q reproducer) sample(ctx context.Context, rounds int) {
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

// The names of two controls.
const (
	theCPU     = "the CPU"
	allForeign = "the other backends' switches together"
)

func (q reproducer) controlCPU(ctx context.Context) {
	if len(q.Setup.GPUs) > 0 {
		cpu := matrix.Toggle{Options: engine.OnCPU()}
		q.experiment(ctx, "control", theCPU, Trial{Change: cpu}, q.needed)
	}
}

func (q reproducer) controlBuilds(ctx context.Context) {
	for _, name := range q.Setup.Others {
		q.experiment(ctx, "control", "build "+name, Trial{Build: name, Numbers: true}, q.needed)
	}
}
