package replay

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// sweep makes a trial of a fault that a sweep found.
func (a *attempt) sweep(ctx context.Context, reach int) (err error) {
	if a.on, err = a.reference().SweepTo(ctx, a.launch.Build, []*target.Cell{a.cell}, reach); a.on != nil {
		a.launchOn(a.on)
	}
	return err
}

func (a *attempt) launchOn(c *target.Cell) {
	a.launch.Model, a.launch.Settings = c.Model, c.Sized(c.Need())
}

// batchReach holds the largest batch that a sweep tries by default.
const batchReach = 520

// Batches sweeps a variant, on a built-in model itself and not on the larger one that stands in for it in a run.
func (s *subject) Batches(ctx context.Context, t triage.Trial) (failing, passing []int, err error) {
	a, err := s.attempt(ctx, t)
	if err != nil || a.cell.NoGPU != "" || a.cell.Spec.Vectors() != "" {
		return nil, nil, err
	}
	c := a.cell
	if c.Model.Builtin != "" && s.finding.Request != evidence.SweepRequest {
		c.Model = new(*c.Model)
		c.Model.StandIn = c.Model
	}
	if err := a.sweep(ctx, c.ReachAt(max(batchReach, c.Settings().Number("ubatch")+1))); err != nil {
		return nil, nil, err
	}
	failing, passing = judge.Batches(c.Seen, c.Rules)
	return failing, passing, nil
}

// towardsStop lists the sweep's requests as far as the one that showed the fault, which may need all before it.
func (a *attempt) towardsStop(recipe *triage.Recipe, f results.Finding) {
	script, stops := workload.SweepScript(a.on, 0), a.cell.Seen.Sweep.Rounds[0].Stops
	at := slices.IndexFunc(stops, func(s *evidence.Stop) bool {
		return s.Length == f.Length && (s.NaN || len(s.Odds) == 0 || s.Misses() ||
			f.Verdict == results.Drift && s.Drift != nil && *s.Drift == farthestAt(stops, f.Length))
	})
	if at < 0 {
		at = min(len(stops), len(script.Marks)-1) // The engine failed on the next.
	}
	for _, mark := range script.Marks[:at+1] {
		recipe.Steps = append(recipe.Steps, []engine.Request{unforced(script, mark)})
	}
	if at == len(stops) {
		return
	}
	if recipe.Odds, recipe.Ours = stops[at].Theirs, stops[at].Odds; recipe.Odds == nil && stops[at].Known != 0 {
		recipe.Odds = []engine.Odds{{Token: stops[at].Known}}
	}
}

func farthestAt(stops []*evidence.Stop, length int) (drift float64) {
	for _, s := range stops {
		if s.Length == length && s.Drift != nil {
			drift = max(drift, *s.Drift)
		}
	}
	return drift
}

func unforced(script *sweep.Script, mark sweep.Mark) engine.Request {
	r := workload.SweepRequest(script, mark)
	r.Force = nil
	return r
}
