package replay

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/results"
)

// A scout finds a subject's witness.
type scout struct{ *subject }

// witness looks for a built-in model or a slice that fails as the user's model does, the cheapest first.
func (s scout) witness(ctx context.Context, f *results.Fault) (*triage.Specimen, error) {
	if c := s.origin; c.Model.Builtin != "" || c.Spec.Vectors() != "" || c.Spec.OnSpeculationAxis() {
		return nil, nil
	}
	for _, find := range []func() (*subject, error){
		func() (*subject, error) { return s.reciting(ctx, s.Set.Probe) },
		func() (*subject, error) { return s.amongAlike(ctx, f) },
		func() (*subject, error) { return s.nearestBuiltin(ctx) },
		func() (*subject, error) { return s.slice(ctx) },
	} {
		w, err := find()
		if err != nil {
			return nil, err
		} else if w != nil {
			return w.specimen()
		}
	}
	return nil, nil
}

// reciting gives a built-in model the cell's settings and kind of request. If the build's own probe failed in the run, that request comes first.
func (s scout) reciting(ctx context.Context, m *target.Model) (*subject, error) {
	trials := []triage.Trial{{Length: min(cmp.Or(s.length(), workload.Probe.Length), m.GGUF.TrainedContext/2)}}
	if w := workload.Named(s.request().Name); w != nil && !w.Fixed && !w.Image {
		trials[0].Workload = true
	}
	if s.run.Builds[slices.Index(s.Set.Builds, s.origin.Build)].Findings != nil {
		trials = slices.Insert(trials, 0, triage.Trial{Length: workload.Probe.Length})
	}
	for _, t := range trials {
		s.Host.Say("trying %s at %d tokens, as a smaller witness", m, t.Length)
		w := &subject{runner: s.runner, origin: s.cellOn(m, t.Length), finding: results.Finding{Verdict: s.finding.Verdict, Length: s.finding.Length}, failing: -1}
		if t.Numbers, t.Alike = true, true; t.Workload {
			w.origin.Seen.Exchanges, w.failing = []*check.Exchange{{Name: s.request().Name, Workload: true}}, 0
		}
		a, f, err := w.judged(ctx, t)
		if err != nil {
			return nil, err
		} else if f.Verdict.Rejects() {
			w.origin.Seen = a.cell.Seen
			return w.about(f), nil
		}
	}
	return nil, nil
}

// cellOn returns a cell with the origin's settings for a built-in model. A split stays a split.
func (s scout) cellOn(m *target.Model, length int) *target.Cell {
	spec := s.origin.Spec
	spec.File, spec.Case, spec.Depth, spec.Prompt, spec.Gen = m.ModelFile, nil, 0, max(length, min(s.origin.Length(), m.GGUF.TrainedContext/2)), workload.Probe.Gen
	spec.Settings = triage.Overlaid(spec.Settings, map[string]string{"ngl": strconv.Itoa(s.origin.On(m, length).NGL)})
	return s.Set.NewCell(spec, s.origin.Build, m)
}

// amongAlike returns a cell on a built-in model that failed alike in the run.
func (s scout) amongAlike(ctx context.Context, f *results.Fault) (*subject, error) {
	for _, c := range s.run.Cells {
		builtin := func(m results.Model) bool { return m.Builtin && m.Name == c.Model }
		if slices.Contains(f.Alike, c.ID) && c.Evidence != "" && slices.ContainsFunc(s.run.Models, builtin) {
			return s.runner.subject(ctx, c.ID, triage.Worst(c))
		}
	}
	return nil, nil
}

// nearestBuiltin tries the one whose kernels are most like the model's, at the model's quant.
func (s scout) nearestBuiltin(ctx context.Context) (*subject, error) {
	g := s.origin.Model.GGUF
	m, err := s.Builtin(ctx, probe.Like(g.Arch, g.HeadSize, g.Experts), s.origin.Model.Quant)
	if m == nil {
		return nil, err
	}
	return s.reciting(ctx, m)
}

// slice sweeps the model's first layers, unless the run has, or the plan says not to.
func (s scout) slice(ctx context.Context) (*subject, error) {
	if asked := s.origin.Model.Sweep; s.origin.Seen.Sweep != nil || asked != nil && !*asked || s.origin.Spec.Case != nil {
		return nil, nil
	}
	w := &subject{runner: s.runner, origin: s.origin, finding: results.Finding{Verdict: s.finding.Verdict, Request: evidence.SweepRequest, Length: s.finding.Length}, failing: -1}
	if judge.IsWrongOutput(w.finding.Verdict) {
		w.finding.Verdict = results.Drift // A slice writes no text, so only its numbers can clear it.
	}
	if _, f, err := w.judged(ctx, triage.Trial{Alike: true}); err != nil || !f.Verdict.Rejects() {
		return nil, err
	}
	return w, nil
}
