package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/reference"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

// A run is a job under way.
type run struct {
	*Job
	prober   preflight.Prober
	ledger   *ledger
	progress *progress
}

func newRun(j *Job) *run {
	p := &progress{report: j.options.Progress}
	return &run{Job: j, progress: p, ledger: &ledger{set: j.set, results: map[*target.Cell]results.Cell{}},
		prober: preflight.Prober{Set: j.set, Host: &instance.Host{Echo: j.options.Echo, Machine: j.set.Machine, Say: p.doing}}}
}

func (r *run) carryOut(ctx context.Context) (*results.Run, error) {
	earlier, err := r.begin()
	if err == nil {
		err = r.runAll(ctx, earlier)
	}
	if r.ledger.store == nil {
		return nil, err
	}
	if errors.Is(err, target.ErrChanged) && r.ledger.begun {
		r.ledger.manifest.Notes = append(r.ledger.manifest.Notes, "The run stopped: "+err.Error()+".")
		err = errors.Join(err, r.ledger.saveManifest())
	}
	err = errors.Join(err, r.prober.Host.Journal.Close(), r.ledger.store.Close())
	if errors.Is(err, errOtherRun) {
		return nil, err
	}
	stored, unreadable := results.Open(r.options.Out)
	return stored, cmp.Or(err, unreadable)
}

// begin opens the run's folder, and returns the run that is being resumed, if any.
func (r *run) begin() (earlier *results.Run, err error) {
	if earlier, err = r.ledger.open(r.options, r.past); err == nil && earlier != nil {
		err = r.resume(earlier)
	}
	if err != nil {
		return nil, err
	}
	host := r.prober.Host
	host.Folder = r.ledger.store.Folder
	host.Journal.Open(r.ledger.store, r.options.Out)
	r.ledger.manifest.Notes = r.past.Notes(r.set)
	if r.set.Matrix.NoReference {
		r.ledger.manifest.Notes = append(r.ledger.manifest.Notes, "There was no reference, so no log-probabilities, slices or small slips were checked. "+
			"Only plain garbage then convicts on your own model, as nothing tells a weak model from a fault.")
	}
	if earlier == nil {
		err = r.ledger.start(r.panels())
	}
	return earlier, err
}

// panels returns one for each model file that has work left.
func (r *run) panels() (panels []*panel) {
	for _, m := range r.set.Models {
		cells := r.set.CellsOf(nil, m)
		if slices.ContainsFunc(cells, func(c *target.Cell) bool { return c.Seen.Record.Pending }) {
			panels = append(panels, newPanel(r.Job, cells))
		}
	}
	return panels
}

func (r *run) runAll(ctx context.Context, earlier *results.Run) error {
	r.progress.start(r.set)
	r.progress.doing("reading the models")
	early := earlier == nil && isSelftest(r.set)
	if err := r.ready(ctx, early); err != nil {
		return err
	}
	panels, main := r.panels(), 0
	if early {
		main = mainFirst(panels)
	}
	if earlier != nil {
		// Until its stacks are known to be the same, the earlier run is left as it was.
		if err := r.checkStacks(earlier); err != nil {
			return err
		}
		if err := r.ledger.start(panels); err != nil {
			return err
		}
	}
	if err := r.runModels(ctx, r.prober, panels[:main]); err != nil {
		return err
	}
	r.tellFirstVerdicts(panels[:main])
	prober, stop := r.prober.MakeAhead(ctx)
	defer stop()
	if err := r.runModels(ctx, prober, panels[main:]); err != nil {
		return err
	}
	return r.ledger.finish()
}

// ready probes the builds, once the model files are there. For an early start, it leaves the missing ones until their turn.
func (r *run) ready(ctx context.Context, early bool) (err error) {
	if early {
		err = r.prober.HashModels()
	} else {
		err = r.prober.ReadyModels(ctx)
	}
	for _, b := range r.set.Builds {
		if err == nil {
			err = r.prober.Probe(ctx, b)
		}
	}
	return err
}

func (r *run) tellFirstVerdicts(settled []*panel) {
	for _, b := range r.set.Builds {
		if verdict := r.ledger.firstVerdict(b, settled); verdict != "" {
			r.progress.send(Event{News: verdict})
		}
	}
}

func (r *run) runModels(ctx context.Context, prober preflight.Prober, panels []*panel) error {
	for _, p := range panels {
		m := p.cells[0].Model
		if err := prober.ReadyLate(ctx, m); err != nil {
			return err
		} else if err := r.runModel(ctx, p); err != nil {
			return err
		} else if err := prober.Share(ctx, m, slices.ContainsFunc(p.cells, r.ledger.recited)); err != nil {
			return err
		}
	}
	return nil
}

// runModel measures the cells of one model file on every build, and then settles them, when no engine under test is running.
func (r *run) runModel(ctx context.Context, p *panel) error {
	f := &fileRun{panel: p, prober: r.prober, ledger: r.ledger, progress: r.progress, delay: r.options.Delay,
		reference: reference.New(r.prober, p.cells[0].Model, r.past.Trusted)}
	if err := r.ledger.saveManifest(); err != nil {
		return err
	}
	if r.set.Matrix.Plan.Soak != nil {
		if err := f.soak(ctx); err != nil {
			return err
		}
		return f.settle(ctx)
	}
	for _, b := range r.set.Builds {
		if err := f.measure(ctx, b); err != nil {
			return err
		}
	}
	return f.settle(ctx)
}

// A fileRun is the work on the cells of one model file.
type fileRun struct {
	*panel
	prober    preflight.Prober
	reference *reference.Reference
	ledger    *ledger
	progress  *progress
	delay     time.Duration
}

func (f *fileRun) save(c *target.Cell) error { return f.ledger.save(c, f.panel) }
