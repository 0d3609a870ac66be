// Package replay makes the requests of a stored run again, in other ways, for triage. It stores no cell.
package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/past"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/bench/internal/triage/writeup"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Options are as bench.TriageOptions describes them.
type Options struct {
	Cell     string
	Budget   time.Duration
	Builds   []string
	Releases *matrix.Range
	Host     matrix.Host
	Say      func(format string, args ...any)
}

// A runner investigates the faults of one stored run.
type runner struct {
	preflight.Prober
	run     *results.Run
	plan    *matrix.Plan
	earlier past.Past
	record  *results.Triage
	// history holds the builds to bisect, and outsiders those of them that are not the plan's, by program.
	history   []triage.Candidate
	outsiders map[string]*target.Build
	// span, if not nil, is the releases to bisect instead.
	span     *matrix.Range
	releases map[lineage][]triage.Candidate
	// drivers holds what the driver of each build says of itself.
	drivers map[*target.Build]string
}

// Triage narrows down the failures of a run, and stores what it finds under the run's folder as
// it goes. If it is cut short, what was found comes with the error. With a nil result, nothing ran.
func Triage(ctx context.Context, run *results.Run, options Options) (*results.Triage, error) {
	r := &runner{run: run, outsiders: map[string]*target.Build{}, record: &results.Triage{Format: results.Format},
		span: options.Releases, releases: map[lineage][]triage.Candidate{}, drivers: map[*target.Build]string{}}
	r.Host = &instance.Host{Say: options.Say}
	r.record.Cells = triage.Faults(run, func(string) bool { return true })
	r.warnOfUnjudged()
	if options.Cell == "" && !slices.ContainsFunc(r.record.Cells, narrowable) {
		return r.record, nil
	}
	m, err := r.restorePlan(ctx, options.Host)
	if err != nil {
		return nil, fmt.Errorf("the plan of %s cannot be run here: %w", run.Dir, err)
	}
	if err := errors.Join(r.choose(m, options.Cell), r.findHistory(m, options.Builds)); err != nil {
		return nil, err
	} else if !slices.ContainsFunc(r.record.Cells, narrowable) {
		return r.record, nil
	}
	if err := r.prepare(ctx, m); err != nil {
		return nil, err
	}
	if r.Host.Folder, r.record.Dir, err = results.CreateTriage(run.Dir); err != nil {
		return nil, err
	}
	return r.record, r.investigateAll(ctx, options.Budget)
}

func (r *runner) warn(format string, args ...any) {
	r.record.Warnings = append(r.record.Warnings, fmt.Sprintf(format, args...))
}

// warnOfUnjudged tells a cell that was never reached, which needs no looking into, from one that went wrong.
func (r *runner) warnOfUnjudged() {
	unjudged := slices.DeleteFunc(slices.Clone(r.run.Cells), func(c results.Cell) bool { return c.Verdict != results.Error })
	if slices.ContainsFunc(unjudged, func(c results.Cell) bool { return !c.Pending }) {
		r.warn("some cells of the run could not be judged, and are not triaged; llamaqual report says why")
	} else if len(unjudged) > 0 {
		r.warn("the run ended before %d of its %d cells", len(unjudged), len(r.run.Cells))
	}
}

// restorePlan expands the run's plan again, with its secrets taken from the environment.
func (r *runner) restorePlan(ctx context.Context, host matrix.Host) (*matrix.Matrix, error) {
	plan, missing, err := matrix.Restore(r.run.Plan)
	if err != nil {
		return nil, err
	}
	for _, secret := range missing {
		if secret.Variable == "" {
			r.warn("an argument of %s is a secret that the run did not store, and is passed as %s", secret.Owner, engine.Hidden)
		} else {
			r.warn("%s of %s is a secret that the run did not store, and is left unset; set it in the environment if it matters", secret.Variable, secret.Owner)
		}
	}
	r.plan = plan
	plan.RunOn(host)
	if err := plan.Fetch(ctx, nil); err != nil {
		return nil, err
	}
	return plan.Expand()
}

func (r *runner) prepare(ctx context.Context, m *matrix.Matrix) (err error) {
	if r.Set, err = target.NewSet(ctx, m, r.run.Shard, true); err != nil {
		return err
	}
	r.Host.Machine = r.Set.Machine
	if r.earlier, err = past.Load(m, r.run.Dir); err != nil {
		return err
	}
	past.KeepEditions(r.Set.Models, past.Index(r.run, len(m.Builds)))
	// A range that is wrong must not cost an hour of experiments first.
	for _, c := range r.Set.Cells {
		if slices.ContainsFunc(r.record.Cells, func(f *results.Fault) bool { return f.ID == c.ID() && narrowable(f) }) {
			if _, err := r.candidates(ctx, c); err != nil {
				return err
			}
		}
	}
	return r.FindMakers(ctx)
}

func narrowable(f *results.Fault) bool { return triage.Narrowable(f.Finding.Verdict) }

func (r *runner) choose(m *matrix.Matrix, text string) error {
	if text == "" {
		return nil
	}
	selector, err := matrix.ParseSelector(text)
	if err != nil {
		return err
	}
	chosen := map[string]bool{}
	for _, c := range m.Cells {
		if selector.Matches(c) {
			chosen[c.ID()] = true
		}
	}
	if slices.ContainsFunc(m.Builds, func(b *matrix.Build) bool { return triage.ProbeID(b.Name) == text }) {
		chosen[text] = true
	}
	if len(chosen) == 0 {
		return fmt.Errorf("%s has no cell %q; llamaqual report --format json lists their ids", r.run.Dir, text)
	}
	r.record.Cells = triage.Faults(r.run, func(id string) bool { return chosen[id] })
	return nil
}

func (r *runner) investigateAll(ctx context.Context, budget time.Duration) error {
	if err := r.saveRecord(); err != nil {
		return err
	}
	if err := r.ReadyModels(ctx); err != nil {
		return err
	}
	spent := awake.Start()
	faults := slices.DeleteFunc(slices.Clone(r.record.Cells), func(f *results.Fault) bool { return !narrowable(f) })
	for i, f := range faults {
		// Time that one fault leaves goes to the next.
		end := spent.Elapsed() + (budget-spent.Elapsed())/time.Duration(len(faults)-i)
		left := func() time.Duration { return end - spent.Elapsed() }
		share, cancel := awake.WithTimeout(ctx, left())
		f.Unfinished, f.Bundle = "it was interrupted", ""
		err := r.investigate(share, f, i+1, len(faults), left)
		switch {
		case err == nil:
			f.Unfinished = ""
		case ctx.Err() != nil:
		case share.Err() != nil:
			f.Unfinished, err = fmt.Sprintf("its share of the budget of %s was spent; raise --budget", budget), nil
		default:
			f.Unfinished, err = err.Error(), nil // The other faults may yet be tried.
		}
		cancel()
		if err := errors.Join(err, r.saveRecord()); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) investigate(ctx context.Context, f *results.Fault, n, of int, until func() time.Duration) error {
	say := func(left time.Duration, doing string) {
		r.Host.Say("[fault %d/%d%s] %s", n, of, timeLeft(left, until), doing)
	}
	say(0, f.ID)
	s, err := r.subject(ctx, f.ID, f.Finding)
	if err != nil {
		return err
	}
	own, err := s.specimen()
	if err != nil {
		return err
	}
	q := &triage.Inquiry{Fault: f, Specimen: *own, Say: say, Witness: func(ctx context.Context) (*triage.Specimen, error) { return scout{s}.witness(ctx, f) }}
	if q.Builds, err = r.candidates(ctx, s.origin); err != nil {
		return err
	}
	bundle := &writeup.Bundle{Dir: r.record.Dir, Name: fmt.Sprint("fault-", n), Fault: f, Own: own.Setup}
	q.Save = func() error { return errors.Join(bundle.Write(q.Shown), r.saveRecord()) }
	err = q.Run(ctx)
	return errors.Join(err, bundle.Pack(q.Shown, err != nil))
}

// timeLeft continues the head of a line of progress. The budget ends a fault's experiments, whatever they would take.
// A guess is given in whole minutes, since one step, such as a sweep or a timing, can take half a minute more than was thought.
func timeLeft(guess time.Duration, budget func() time.Duration) string {
	const step = 5 * time.Second
	minutes := (guess + time.Minute - 1).Truncate(time.Minute)
	if guess == 0 || minutes > budget() {
		return fmt.Sprintf(", at most %s left", max(step, budget().Round(step)))
	}
	return fmt.Sprintf(", about %.0f min left", minutes.Minutes())
}

func (r *runner) saveRecord() error {
	data, err := json.MarshalIndent(r.record, "", "  ")
	if err != nil {
		return err
	}
	return r.Host.Folder.Replace("triage.json", append(data, '\n'))
}
