package triage

import "context"

// show makes a failed trial the one to write up.
func (q *Inquiry) show(t Trial, o Outcome) {
	q.Shown, q.shownOn = &Exhibit{Outcome: o, Setup: q.Setup, trial: t}, q.Specimen
}

// present makes the exhibit fit to post.
func (q *Inquiry) present(ctx context.Context) {
	if q.err != nil {
		return
	}
	q.say("writing the request as text")
	if recipe, err := q.shownOn.Present(ctx, q.Shown.trial, q.Shown.Outcome); err != nil {
		q.err = err
	} else {
		q.Shown.Recipe = recipe
	}
}
