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
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Options are as bench.TriageOptions describes them.
type Options struct {
	Cell   string
	Budget time.Duration
	Builds []string
	Say    func(format string, args ...any)
}

// A runner investigates the faults of one stored run.
type runner struct {
	preflight.Prober
	run     *results.Run
	trusted *past.Run
	record  *results.Triage
	// history holds the builds to bisect, and outsiders those of them that are not the plan's, by program.
	history   []triage.Candidate
	outsiders map[string]*target.Build
}

// Triage narrows down the failures of a run, and stores what it finds under the run's folder as
// it goes. If it is cut short, what was found comes with the error. With a nil result, nothing ran.
func Triage(ctx context.Context, run *results.Run, options Options) (*results.Triage, error) {
	r := &runner{run: run, outsiders: map[string]*target.Build{}, record: &results.Triage{Format: results.Format}}
	r.Host = &instance.Host{Say: options.Say}
	r.record.Cells = triage.Faults(run, func(string) bool { return true })
	if slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return c.Verdict == results.Error }) {
		r.warn("some cells of the run could not be judged, and are not triaged; llamaqual report says why")
	}
	if options.Cell == "" && !slices.ContainsFunc(r.record.Cells, narrowable) {
		return r.record, nil
	}
	m, err := r.restorePlan(ctx)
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

// restorePlan expands the run's plan again, with its secrets taken from the environment.
func (r *runner) restorePlan(ctx context.Context) (*matrix.Matrix, error) {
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
	earlier, err := past.Load(m, r.run.Dir)
	if err != nil {
		return err
	}
	r.trusted = earlier.Trusted
	past.KeepEditions(r.Set.Models, past.Index(r.run, len(m.Builds)))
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

func (r *runner) findHistory(m *matrix.Matrix, names []string) (err error) {
	if len(names) == 1 {
		return errors.New("--builds needs at least two builds, the oldest first")
	}
	for _, name := range names {
		c := triage.Candidate{Name: name}
		if !slices.ContainsFunc(m.Builds, func(b *matrix.Build) bool { return b.Name == name }) {
			if c.Server, err = engine.FindServer(name); err != nil {
				return fmt.Errorf("--builds: %w", err)
			}
		}
		r.history = append(r.history, c)
	}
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
		share, cancel := awake.WithTimeout(ctx, (budget-spent.Elapsed())/time.Duration(len(faults)-i))
		f.Unfinished, f.Bundle = "it was interrupted", ""
		err := r.investigate(share, f, i+1, len(faults))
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

func (r *runner) investigate(ctx context.Context, f *results.Fault, n, of int) error {
	say := func(format string, args ...any) {
		r.Host.Say("[fault %d/%d] %s", n, of, fmt.Sprintf(format, args...))
	}
	say("%s", f.ID)
	s, err := r.subject(ctx, f)
	if err != nil {
		return err
	}
	q := &triage.Inquiry{Fault: f, Subject: s, Setup: s.setup(), Builds: r.history, Say: say}
	bundle := &triage.Bundle{Inquiry: q}
	q.Save = func() error {
		return errors.Join(bundle.Write(r.record.Dir, fmt.Sprint("fault-", n)), r.saveRecord())
	}
	return q.Run(ctx)
}

func (r *runner) saveRecord() error {
	data, err := json.MarshalIndent(r.record, "", "  ")
	if err != nil {
		return err
	}
	return r.Host.Folder.Replace("triage.json", append(data, '\n'))
}
