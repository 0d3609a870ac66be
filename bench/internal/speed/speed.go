// Package speed times a cell again in fresh processes, when it seems slower than its baseline.
package speed

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/results"
)

// RoundRepetitions is the most timed requests in one round's process.
const RoundRepetitions = 3

// A Pair is a cell and its baseline's, with the speeds that are in doubt.
type Pair struct {
	// Baseline is nil if it is a stored run, which cannot run again.
	Cell, Baseline *target.Cell
	Metrics        []string
}

// Retest runs rounds until the judge has enough, and adds them to the cell's evidence.
// Whatever goes wrong in a round is evidence of the side that it happened to.
func (p Pair) Retest(ctx context.Context, h *instance.Host, confidence float64) error {
	t, sides := &evidence.Retest{}, []*target.Cell{p.Cell}
	for _, metric := range p.Metrics {
		t.Speeds = append(t.Speeds, results.Retest{Metric: metric, Confidence: confidence})
	}
	if p.Baseline != nil {
		t.Against, sides = p.Baseline.Build.Name, []*target.Cell{p.Baseline, p.Cell}
	}
	for round := 1; !judge.Enough(t, p.Cell.Rules.Slower); round++ {
		h.Say("retesting %s against the baseline, round %d", p.Cell.ID(), round)
		for i := 0; i < len(sides) && t.FailedOn == ""; i++ {
			if err := p.time(ctx, h, sides[i], t); err != nil {
				return err
			}
		}
		slices.Reverse(sides)
	}
	p.Cell.Seen.Retest = t
	return nil
}

// time adds one side's speeds to a round. Each has the context that it was first timed in, and both the load under which the cell was slow.
func (p Pair) time(ctx context.Context, h *instance.Host, side *target.Cell, t *evidence.Retest) error {
	settings := side.Sized(side.Need())
	if first := side.Seen.Record.Engine; first != nil {
		settings.Ctx = first.Ctx
	}
	var speeds map[string]float64
	err := h.With(ctx, instance.For(side, evidence.Retesting, settings), side.Seen, func(s *instance.Server) (err error) {
		speeds, err = workload.Retime(ctx, s, side, min(side.Set.Matrix.Repetitions, RoundRepetitions), p.Cell.Seen.Load)
		return err
	})
	for i := range t.Speeds {
		switch s := &t.Speeds[i]; {
		case !side.Seen.Last().Done || speeds[s.Metric] == 0:
			t.FailedOn = side.Build.Name
		case side == p.Cell:
			s.Build = append(s.Build, speeds[s.Metric])
		default:
			s.Baseline = append(s.Baseline, speeds[s.Metric])
		}
	}
	return err
}
