package replay

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/speed"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

// race retests a variant of a slower cell against the unchanged baseline, as the run did the cell.
func (a *attempt) race(ctx context.Context) (results.Finding, error) {
	c, metric := a.cell, a.finding.Check
	if !slices.Contains(judge.Metrics, metric) {
		return results.Finding{Verdict: results.Error, Detail: "only a loss in pp or tg can be retested"}, nil
	} else if c.NoGPU != "" {
		return results.Finding{Verdict: results.Error, Detail: c.NoGPU}, nil
	}
	then := a.origin.Seen
	c.Build, c.Seen.Load = a.launch.Build, then.Load
	// The variant takes the cell's place beside stored runs, with no speed but what it shows now.
	c.Seen.Record = then.Record
	c.Seen.Record.PP, c.Seen.Record.TG, c.Seen.Record.Retests = nil, nil, nil
	baseline, err := a.baseline()
	if err == nil {
		err = speed.Pair{Cell: c, Baseline: baseline, Metrics: []string{metric}}.Retest(ctx, a.Host, judge.Confidence(1, 1))
	}
	if err != nil {
		return results.Finding{}, err
	}
	return judge.Race(c.Seen, c.Rules, judge.Past{Runs: a.earlier.Baselines, Builds: len(a.Set.Builds), Comparisons: 1}), nil
}

// baseline returns a new cell for the origin's counterpart in the baseline build, or nil if the baseline is a stored run.
func (s *subject) baseline() (_ *target.Cell, err error) {
	i := slices.IndexFunc(s.Set.Cells, func(c *target.Cell) bool {
		return c.Build.Build == s.Set.Matrix.Baseline && c.Spec.Key() == s.origin.Spec.Key()
	})
	if i < 0 {
		return nil, nil
	}
	c := s.Set.Cells[i]
	if s.baselineSeen == nil {
		if s.baselineSeen, err = evidence.Read(s.run.Dir, c.ID()); err != nil {
			return nil, err
		}
	}
	fresh := s.Set.NewCell(c.Spec, c.Build, c.Model)
	fresh.Seen.Record.Engine = s.baselineSeen.Record.Engine
	return fresh, nil
}
