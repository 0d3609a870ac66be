package bench

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// An attempt is one trial under way.
type attempt struct {
	*subject
	trial triage.Trial
	// cell keeps the unchanged build, so that no toggle reaches the reference. variant is the build that runs.
	cell     *cell
	variant  *build
	launched engine.Settings
	session  *session
	// answers holds the right tokens of the recitals that were written for this attempt.
	answers map[*check.Exchange][]int
	// round is the index of the first exchange of the latest round.
	round int
}

func (s *subject) attempt(ctx context.Context, t triage.Trial) (a *attempt, err error) {
	spec, b := s.origin.Cell, s.origin.build
	if t.Build != "" {
		b = s.builds[slices.IndexFunc(s.builds, func(b *build) bool { return b.Name == t.Build })]
		if spec.Build = b.Build; b != s.origin.build {
			err = s.ready(ctx, b)
		}
	}
	changed := *spec.Build
	changed.Options = overlaid(changed.Options, t.Change.Options)
	if spec.Build = &changed; t.NGL != nil {
		spec.Settings = overlaid(spec.Settings, map[string]string{"ngl": strconv.Itoa(*t.NGL)})
	}
	a = &attempt{subject: s, trial: t, cell: &cell{Cell: spec, build: b, model: s.origin.model}, answers: map[*check.Exchange][]int{}}
	if err == nil && t.Server != "" {
		b, err = s.outsider(ctx, b, t.Server)
	}
	if err != nil {
		return nil, err
	}
	a.variant, a.cell.Measured = vary(b, t), true
	a.cell.Record.NGL, a.cell.fallback = s.offload(b, spec)
	a.launched = a.size()
	return a, nil
}

func overlaid(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// outsider returns another program as a build that is set up like b.
func (s *subject) outsider(ctx context.Context, b *build, server string) (_ *build, err error) {
	key := b.Name + "\n" + server
	if s.outsiders[key] == nil {
		spec := *b.Build
		spec.Server = server
		s.outsiders[key], err = inspect(ctx, &spec, s.probe.GGUF, s.matrix.Timeout)
	}
	return s.outsiders[key], err
}

func vary(b *build, t triage.Trial) *build {
	variant, spec := *b, *b.Build
	spec.Env, spec.Args = overlaid(spec.Env, t.Change.Env), slices.Concat(spec.Args, t.Change.Args)
	for _, name := range t.Unset {
		delete(spec.Env, name)
	}
	if variant.Build = &spec; b.engine != nil {
		variant.engine = new(*b.engine)
		variant.engine.Build = spec.Build
	}
	return &variant
}

// size gives every trial a context no smaller than the run's, since that too can be what a fault needs.
func (a *attempt) size() engine.Settings {
	x := a.request()
	need := max(a.need(a.origin), a.length()+traceRoom, x.Length+max(x.Request.Generate, 3*workloadGen))
	if a.hasImage() {
		need += imageRoom
	}
	s := a.sized(a.cell, need)
	if e := a.origin.Record.Engine; e != nil && !x.Workload {
		s.Ctx = max(s.Ctx, e.Ctx)
	}
	if a.hasImage() {
		s.MMProj = a.cell.model.MMProj
	}
	if x.Name == matrix.Concurrent {
		s.Slots = 2
		delete(s.Options, "ctx")
	}
	return s
}

// perform starts the variant, has work use it, and stops it. The engine's failure becomes a finding of the cell.
func (a *attempt) perform(ctx context.Context, work func(context.Context) error) (err error) {
	c := a.cell
	if c.fallback != "" {
		c.find(results.Fallback, "placement", "%s", c.fallback)
		return nil
	}
	restore := unsetenv(a.trial.Unset)
	a.session, err = a.open(ctx, a.variant, c.model, a.launched)
	if restore(); err == nil && a.session.checkPlacement(c) {
		err = work(ctx)
	}
	a.session.close()
	return cmp.Or(ctx.Err(), c.absorb(err))
}

// unsetenv hides inherited variables from the next engine. ggml tests most for presence, so no value would do.
func unsetenv(names []string) (restore func()) {
	saved := map[string]string{}
	for _, name := range names {
		if value, set := os.LookupEnv(name); set && os.Unsetenv(name) == nil {
			saved[name] = value
		}
	}
	return func() {
		for name, value := range saved {
			_ = os.Setenv(name, value) // It was set before, so it is valid.
		}
	}
}

// Try makes one trial in a fresh process, and has it judged as a run would.
func (s *subject) Try(ctx context.Context, t triage.Trial) (o triage.Outcome, err error) {
	a, err := s.attempt(ctx, t)
	if err != nil {
		return o, err
	}
	if err := a.perform(ctx, a.send); err != nil {
		return o, err
	}
	r := s.referenceFor(a.cell.model)
	defer r.close()
	if err := s.consult(ctx, r, []*cell{a.cell}); err != nil {
		return o, err
	}
	if o.Finding = a.judge(); o.Finding.Verdict == results.Pass || o.Finding.Verdict == results.Error {
		return o, nil
	}
	return a.explain(ctx, r, o.Finding)
}

// judge returns Error for whatever neither shows the subject's kind of fault nor clears the variant.
func (a *attempt) judge() results.Finding {
	c, suspected := a.cell, a.finding.Verdict == results.Suspect
	f := results.Worst(c.result().Findings)
	untold := func(why string) results.Finding { return results.Finding{Verdict: results.Error, Detail: why} }
	missed := slices.IndexFunc(c.Exchanges, missedByBoth)
	switch {
	case f.Verdict == results.Suspect && !suspected, f.Verdict != results.Pass && !triage.Narrowable(f.Verdict):
		return untold(f.Detail)
	case f.Verdict != results.Pass:
		return f
	case missed >= 0 && suspected:
		x := c.Exchanges[missed]
		return results.Finding{Check: check.KnownAnswer, Verdict: results.Suspect, Request: x.Name, Length: x.Length,
			Detail: fmt.Sprintf("%s, and the reference misses it too", x.Symptoms[0].Detail)}
	case a.finding.Verdict == results.Crash || a.finding.Verdict == results.Hang:
		return f
	case a.finding.Verdict == results.Drift && c.Record.Numeric == nil:
		return untold("no numeric check: " + cmp.Or(c.Uncompared, "the prompt is too short"))
	case missed >= 0 && a.trial.Length > 0:
		return untold("the reference too misses the answer")
	case a.trial.Length > 0 && c.Exchanges[0].Answer == "" && c.Exchanges[0].Expect == nil:
		return untold("the prompt is too short to hold a passage")
	}
	return f
}

// Time measures the cell's speeds on a variant, after a warm-up.
func (s *subject) Time(ctx context.Context, t triage.Trial) (map[string]float64, error) {
	a, err := s.attempt(ctx, t)
	if err != nil || s.origin.Case != nil {
		return nil, err
	}
	speeds := map[string]float64{}
	return speeds, a.perform(ctx, func(ctx context.Context) error {
		err := a.session.timeBriefly(ctx, a.cell, roundRepetitions)
		for _, metric := range metrics {
			if speed := a.cell.Record.Speed(metric); speed != nil {
				speeds[metric] = speed.Median
			}
		}
		return err
	})
}
