package replay

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/reference"
	"github.com/llamaqual/llamaqual/bench/internal/speed"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// An attempt is one trial under way.
type attempt struct {
	*subject
	trial triage.Trial
	// cell keeps the unchanged build, so that no toggle reaches the reference. The launch has the one that runs.
	cell   *target.Cell
	launch instance.Launch
	server *instance.Server
	// on is the cell that stood in for a sweep.
	on *target.Cell
}

// Try makes one trial in a fresh process, and has it judged as a run would.
func (s *subject) Try(ctx context.Context, t triage.Trial) (triage.Outcome, error) {
	a, f, err := s.judged(ctx, t)
	switch {
	case err != nil || f.Verdict == results.Error || f.Verdict == results.Pass && !t.Command:
		return triage.Outcome{Finding: f}, err
	case f.Verdict == results.Pass:
		return triage.Outcome{Finding: f, Recipe: a.command()}, nil
	}
	return a.explain(f), nil
}

func (s *subject) judged(ctx context.Context, t triage.Trial) (a *attempt, f results.Finding, err error) {
	// A witness may only drift where the cell's own model writes garbage.
	t.Numbers = t.Numbers || s.finding.Verdict == results.Drift
	if a, err = s.attempt(ctx, t); err != nil && t.Server != "" && ctx.Err() == nil {
		// Another release may lack a flag that the build is given.
		return nil, results.Finding{Verdict: results.Error, Detail: err.Error()}, nil
	} else if err != nil {
		return nil, f, err
	}
	if s.finding.Verdict == results.Slower {
		f, err = a.race(ctx)
	} else if err = a.gather(ctx); err == nil {
		f = judge.Trial(a.cell.Seen, a.cell.Rules, s.finding.Verdict, t.Length > 0)
	}
	if t.Alike {
		f = judge.Alike(f, s.finding)
	}
	return a, f, err
}

func (a *attempt) reference() *reference.Reference {
	return reference.New(a.Prober, a.cell.Model, a.earlier.Trusted)
}

func (a *attempt) gather(ctx context.Context) error {
	if a.finding.Request == evidence.SweepRequest && a.cell.NoGPU == "" {
		return a.sweep(ctx, a.cell.Reach())
	}
	if err := a.perform(ctx, a.send); err != nil {
		return err
	}
	return a.reference().Consult(ctx, []*target.Cell{a.cell})
}

// Time measures the cell's speeds on a variant, after a warm-up.
func (s *subject) Time(ctx context.Context, t triage.Trial) (speeds map[string]float64, err error) {
	a, err := s.attempt(ctx, t)
	if err != nil || s.origin.Spec.Case != nil || s.origin.Rules.SliceOnly {
		return nil, err
	}
	err = a.perform(ctx, func(ctx context.Context) (err error) {
		speeds, err = workload.Retime(ctx, a.server, a.cell, speed.RoundRepetitions, evidence.Load{})
		return err
	})
	return speeds, err
}

func (s *subject) attempt(ctx context.Context, t triage.Trial) (a *attempt, err error) {
	spec, b := s.origin.Spec, s.origin.Build
	if t.Build != "" {
		b = s.Set.Builds[slices.IndexFunc(s.Set.Builds, func(b *target.Build) bool { return b.Name == t.Build })]
		if spec.Build = b.Build; b != s.origin.Build {
			err = s.ready(ctx, b)
		}
	}
	changed := *spec.Build
	changed.Options = triage.Overlaid(changed.Options, t.Change.Options)
	if spec.Build = &changed; t.NGL != nil {
		spec.Settings = triage.Overlaid(spec.Settings, map[string]string{"ngl": strconv.Itoa(*t.NGL)})
	}
	c := s.Set.NewCell(spec, b, s.origin.Model)
	if err == nil && t.Server != "" {
		b, err = s.outsider(ctx, b, t.Server)
	}
	if err != nil {
		return nil, err
	}
	c.Rules, c.Seen.Measured = c.Rules.OneOff(), true
	c.NGL, c.NoGPU = b.Offload(spec, s.Set.Machine)
	a = &attempt{subject: s, trial: t, cell: c}
	a.launch = instance.Launch{Build: vary(b, t), Model: c.Model, Settings: a.size(), Purpose: evidence.Measuring}
	return a, nil
}

// outsider returns another program as a build that is set up like b.
func (s *subject) outsider(ctx context.Context, b *target.Build, server string) (_ *target.Build, err error) {
	key := b.Name + "\n" + server
	if s.outsiders[key] == nil {
		if b, err = target.Inspect(ctx, b.WithServer(server), s.Set.Probe.GGUF, s.Set.Matrix.Timeout); err != nil {
			return nil, err
		}
		s.outsiders[key] = b
	}
	return s.outsiders[key], nil
}

func vary(b *target.Build, t triage.Trial) *target.Build {
	how := b.Build.Build
	how.Env, how.Args, how.Unset = triage.Overlaid(how.Env, t.Change.Env), slices.Concat(how.Args, t.Change.Args), t.Unset
	return b.Varied(how)
}

// size gives every trial a context no smaller than the run's, since that too can be what a fault needs.
func (a *attempt) size() engine.Settings {
	x := a.request()
	need := max(a.origin.Need(), a.length()+target.TraceRoom, x.Length+max(x.Request.Generate, 3*workload.ExtraGen))
	if x.HasImage() {
		need += target.ImageRoom
	}
	s := a.cell.Sized(need)
	if e := a.origin.Seen.Record.Engine; e != nil && !x.Workload {
		s.Ctx, s.WholeBatches = max(s.Ctx, e.Ctx), a.origin.Seen.Record.WholeBatches
	}
	if w := workload.Named(x.Name); w != nil {
		w.Equip(&s, a.cell.Model)
	}
	return s
}

// readDriver learns the version of a driver that the machine's probes did not see, from the first engine that loads it.
func (a *attempt) readDriver(s *instance.Server) {
	b := a.origin.Build
	if _, read := a.drivers[b]; !read && s.Build.Server == b.Server && s.Settings.NGL > 0 && b.IsLocal() {
		libraries, _ := devices.LoadedLibraries(s.Pid()) // Where they cannot be listed, it stays unknown.
		a.drivers[b] = devices.MesaVersion(libraries)
	}
}

// perform starts the variant, has work use it, and stops it.
func (a *attempt) perform(ctx context.Context, work func(context.Context) error) error {
	if c := a.cell; c.NoGPU != "" {
		c.Seen.Obstacle = &evidence.Obstacle{Kind: evidence.NoGPU, Detail: c.NoGPU}
		return nil
	}
	err := a.Host.With(ctx, a.launch, a.cell.Seen, func(s *instance.Server) error {
		a.server = s
		a.readDriver(s)
		return work(ctx)
	})
	return cmp.Or(ctx.Err(), err)
}
