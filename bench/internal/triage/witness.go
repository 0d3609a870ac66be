package triage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/triage/kernel"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// witnessing lets a smaller model stand in for the cell's own, and holds it to that.
type witnessing struct{ *Inquiry }

// onWitness makes the experiments on a smaller model, if one shows the fault. It reports whether they stand for the cell's own.
func (q witnessing) onWitness(ctx context.Context) bool {
	f := q.Fault
	if q.Witness == nil || f.Finding.Verdict == results.Suspect || f.Finding.Verdict == results.Slower {
		return false
	}
	witness, err := q.Witness(ctx)
	if q.err = err; witness == nil {
		return err != nil
	}
	before := *f
	q.own, q.Specimen = new(q.Specimen), *witness
	f.Witness = &results.Witness{Model: witness.Setup.Model.Name, Quant: witness.Setup.Model.Quant}
	q.say("%s shows the fault too, so the experiments are made on it", q.model())
	if q.follow(ctx, q.course()); q.err != nil || f.Status == results.Reproduced && !q.ended {
		return true
	}
	name := q.model()
	*f, q.Specimen, q.progress = before, *q.own, progress{}
	q.note("%s failed too, but that was not borne out as the same fault, so the experiments were made on %s itself", name, q.model())
	return false
}

func (q *Inquiry) model() string { return q.Setup.Model.Name + " " + q.Setup.Model.Quant }

// onOwn does work on the cell's own model, whether or not there is a witness.
func (q *Inquiry) onOwn(work func()) {
	if q.own != nil {
		defer func(witness Specimen, pace pace) { q.Specimen, q.pace = witness, pace }(q.Specimen, q.pace)
		q.Specimen = *q.own
	}
	work()
}

// confirm has the cell's own model fail, and then pass with each remedy for the witness. If one is no remedy there, the faults are not the same.
func (q witnessing) confirm(ctx context.Context) {
	if q.own == nil {
		return
	}
	isSlice := !q.Setup.Model.Builtin
	q.onOwn(func() {
		began := time.Now()
		form, o := q.failOwn(ctx)
		q.own.Setup.Timed = cmp.Or(q.own.Setup.Timed, time.Since(began)) // A cell that failed may have no speed.
		if q.ended = o.passed(); !o.failed() {
			q.note("%s could not be judged again, so it is not known that its fault is this one", q.model())
			return
		}
		for _, remedy := range q.remedies(form) {
			a, _ := q.experiment(ctx, confirmation, q.model()+" "+remedy.Change.Name, remedy, q.needed)
			if q.ended = a == fails; q.ended {
				return
			}
			q.Fault.Witness.Confirmed = q.Fault.Witness.Confirmed || a == passes
		}
		if isSlice {
			// A slice cannot be posted, and its sweep has no one length.
			q.show(form, o)
			narrower(q).narrowLength(ctx)
			q.present(ctx)
		}
	})
}

const confirmation = "confirm"

// failOwn tries the witness's short request first, as the model may be slow.
func (q witnessing) failOwn(ctx context.Context) (form Trial, o Outcome) {
	if form = q.Shown.trial; form.Length > 0 && form.Length < q.Setup.Length && !form.Workload {
		form.Numbers = true
		if _, o = q.experiment(ctx, confirmation, fmt.Sprintf("%s at %d tokens", q.model(), form.Length), form, q.needed); o.failed() {
			return form, o
		}
	}
	_, o = q.experiment(ctx, confirmation, q.model()+" as in the run", Trial{}, q.needed+confirmations)
	return Trial{}, o
}

// remedies returns what made the witness pass, as trials of the same request on the cell's own model.
func (q witnessing) remedies(form Trial) (all []Trial) {
	if cure, found := q.firstCure(); found {
		cure.Change.Name = "with " + cure.Change.Name
		all = append(all, form.with(cure))
	}
	if ops := kernel.Ops(q.kernel.Parts); len(ops) == 1 && q.Setup.NGL > 0 {
		parts := locator(q).parts()
		moved := matrix.Toggle{Name: "with " + ops[0] + " on the CPU", Options: kernel.Keeping(parts, kernel.Without(parts, ops[0]), q.Setup.Options)}
		all = append(all, form.with(Trial{Change: moved}))
	}
	if below := longestPassingBelow(q.Fault); all == nil && below > 0 && q.Fault.Shape == threshold {
		// Models may differ by a token or two in where the fault sets in.
		form = q.Shown.trial
		form.Length, form.Numbers = (below-below/16)|1, true
		form.Change.Name = fmt.Sprintf("at %d tokens", form.Length)
		all = append(all, form)
	}
	return all
}
