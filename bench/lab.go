package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// DefaultBudget is the usual time for a triage.
const DefaultBudget = 30 * time.Minute

// TriageOptions are the settings of [Triage].
type TriageOptions struct {
	// Cell, if not empty, limits it to some cells, as [matrix.ParseSelector] reads them.
	Cell string
	// Budget is the time for all experiments, which the faults share. Zero means [DefaultBudget].
	Budget time.Duration
	// Builds are bisected. Each is a name in the run's plan or a path, oldest first.
	Builds []string
	// Progress, if not nil, is told of each step.
	Progress func(Event)
}

// A lab repeats the requests of a stored run. It borrows a job's engines and reference, and stores no cell.
type lab struct {
	*Job
	dir    string
	run    *results.Run
	record *results.Triage
	// history holds the builds to bisect, and outsiders those of them that are not the plan's, by program.
	history   []triage.Candidate
	outsiders map[string]*build
}

// Triage narrows down the failures of the run stored in dir, and stores what it finds under dir/triage as
// it goes. If it is cut short, what was found comes with the error. With a nil result, nothing ran.
func Triage(ctx context.Context, dir string, options TriageOptions) (*results.Triage, error) {
	run, err := results.Open(dir)
	if err != nil {
		return nil, err
	}
	l := &lab{dir: dir, run: run, outsiders: map[string]*build{}, record: &results.Triage{Format: results.Format}}
	l.record.Cells = triage.Faults(run, func(string) bool { return true })
	if slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return c.Verdict == results.Error }) {
		l.warn("some cells of the run could not be judged, and are not triaged; llamaqual report says why")
	}
	if options.Cell == "" && !slices.ContainsFunc(l.record.Cells, narrowable) {
		return l.record, nil
	}
	m, err := l.restorePlan(ctx)
	if err != nil {
		return nil, fmt.Errorf("the plan of %s cannot be run here: %w", dir, err)
	}
	if err := errors.Join(l.choose(m, options.Cell), l.findHistory(m, options.Builds)); err != nil {
		return nil, err
	} else if !slices.ContainsFunc(l.record.Cells, narrowable) {
		return l.record, nil
	}
	if l.Job, err = Prepare(ctx, m, Options{Shard: run.Shard, Progress: options.Progress}); err != nil {
		return nil, err
	}
	if l.folder, l.record.Dir, err = results.CreateTriage(dir); err != nil {
		return nil, err
	}
	return l.record, l.investigateAll(ctx, cmp.Or(options.Budget, DefaultBudget))
}

func narrowable(f *results.Fault) bool { return triage.Narrowable(f.Finding.Verdict) }

func (l *lab) choose(m *matrix.Matrix, text string) error {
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
		return fmt.Errorf("%s has no cell %q; llamaqual report --format json lists their ids", l.dir, text)
	}
	l.record.Cells = triage.Faults(l.run, func(id string) bool { return chosen[id] })
	return nil
}

func (l *lab) findHistory(m *matrix.Matrix, names []string) (err error) {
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
		l.history = append(l.history, c)
	}
	return nil
}

func (l *lab) investigateAll(ctx context.Context, budget time.Duration) error {
	if err := l.saveRecord(); err != nil {
		return err
	}
	for _, m := range append(slices.Clone(l.models), l.probe) {
		if err := l.readyModel(ctx, m); err != nil {
			return err
		}
	}
	end := time.Now().Add(budget)
	faults := slices.DeleteFunc(slices.Clone(l.record.Cells), func(f *results.Fault) bool { return !narrowable(f) })
	for i, f := range faults {
		// Time that one fault leaves goes to the next.
		share, cancel := context.WithTimeout(ctx, time.Until(end)/time.Duration(len(faults)-i))
		f.Unfinished, f.Bundle = "it was interrupted", ""
		err := l.investigate(share, f, i+1, len(faults))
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
		if err := errors.Join(err, l.saveRecord()); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) investigate(ctx context.Context, f *results.Fault, n, of int) error {
	say := func(format string, args ...any) {
		l.meter.doing("[fault %d/%d] %s", n, of, fmt.Sprintf(format, args...))
	}
	say("%s", f.ID)
	s, err := l.subject(ctx, f)
	if err != nil {
		return err
	}
	q := &triage.Inquiry{Fault: f, Subject: s, Setup: s.setup(), Builds: l.history, Say: say}
	q.Save = func() error {
		return errors.Join(q.WriteBundle(l.record.Dir, fmt.Sprint("fault-", n)), l.saveRecord())
	}
	return q.Run(ctx)
}

func (l *lab) saveRecord() error {
	data, err := json.MarshalIndent(l.record, "", "  ")
	if err != nil {
		return err
	}
	return l.folder.Replace("triage.json", append(data, '\n'))
}
