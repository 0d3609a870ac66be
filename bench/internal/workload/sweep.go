package workload

import (
	"context"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
)

// SweepScript returns a round of the sweep for a cell on a stand-in.
func SweepScript(on *target.Cell, round int) *sweep.Script {
	s := on.Settings()
	return sweep.Write(on.Model.GGUF, on.Length(), min(s.Number("ubatch"), s.Number("batch")), round)
}

// SweepRequest returns the request that takes an engine from the mark before to this one.
func SweepRequest(script *sweep.Script, mark sweep.Mark) engine.Request {
	return engine.Request{Tokens: script.Tokens(mark), Generate: 1, Odds: true, Cache: mark.Batch < mark.Length, Force: []int{script.Filler}}
}

// Sweep takes the engine through some of a script's marks. If it fails, the stops so far come with the error.
func Sweep(ctx context.Context, s *instance.Server, script *sweep.Script, marks []sweep.Mark) (stops []*evidence.Stop, err error) {
	for _, mark := range marks {
		reply, err := s.Generate(ctx, SweepRequest(script, mark))
		if err != nil {
			return stops, err
		}
		stop := &evidence.Stop{Mark: mark, Known: script.Known(mark), NaN: reply.NaN}
		if len(reply.Steps) > 0 {
			stop.Odds = reply.Steps[0].Top
		}
		if reply.Read > mark.Batch {
			stop.Reread = reply.Read
		}
		stops = append(stops, stop)
	}
	return stops, nil
}

// AddRound runs the sweep's next round in a process of its own.
func AddRound(ctx context.Context, h *instance.Host, l instance.Launch, on *target.Cell, whole *evidence.Sweep) error {
	round, script := &evidence.Round{}, SweepScript(on, len(whole.Rounds))
	err := h.With(ctx, l, on.Seen, func(s *instance.Server) (err error) {
		on.Seen.Record.Engine, whole.FourBits = &s.Record, whole.FourBits || s.RoundsToFourBits()
		round.Stops, err = Sweep(ctx, s, script, script.Marks)
		return err
	})
	if err != nil {
		return err
	}
	round.Launch = on.Seen.Last()
	round.Launch.Requests = len(round.Stops)
	if f := round.Launch.Failure; f != nil && round.Launch.Loaded {
		f.Request, f.Length = evidence.SweepRequest, script.Marks[len(round.Stops)].Length
	}
	whole.Rounds = append(whole.Rounds, round)
	return nil
}
