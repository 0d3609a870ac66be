package bench

import (
	"context"
	"fmt"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// untimedTokens are generated after a prompt that is timed alone, to have output to check.
	untimedTokens = 4
	// minPrecise is the fewest repetitions that --precision may stop at.
	minPrecise = 3
	// timedName and a number name a timed request. Triage goes by it.
	timedName = "timed "
)

// measure makes all of a cell's own requests.
func (s *session) measure(ctx context.Context, c *cell) error {
	c.Record.Engine = &s.record
	switch {
	case !s.checkPlacement(c):
		return nil
	case c.Case != nil:
		return s.askFor(ctx, c, &check.Exchange{Name: "case", Expect: c.Case.Expect, Own: true,
			Request: engine.Request{Messages: c.Case.Messages, Generate: c.Gen, Think: true}})
	}
	if s.job.options.NoWarmUp {
		c.note("there was no warm-up, so no ragged length and no log-probabilities were checked")
	} else if err := s.warmUp(ctx, c); err != nil {
		return err
	}
	watch := s.watch()
	t, err := s.time(ctx, c, s.job.matrix.Repetitions, s.job.matrix.Precision)
	c.recordUsage(watch.Stop(), len(s.Placement.Holders()), t.tokens)
	t.record(c, s.job.matrix.Plan.Bench)
	if err == nil && t.dropped != "" {
		if t.kept == 0 {
			c.find(results.Error, "timing", "no sample can be reported: %s", t.dropped)
		} else {
			c.note("a sample was dropped: %s", t.dropped)
		}
	}
	return err
}

// generated returns the number of tokens that each of the cell's timed requests makes.
func (j *Job) generated(c *cell) int {
	return max(c.Gen, min(untimedTokens, j.matrix.Room(c.Cell)-c.length()))
}

// leadIn describes the one short prompt from which a cell with no prompt of its own generates.
func leadIn(c *cell) recital.Spec {
	return recital.Spec{Depth: c.Depth, Length: matrix.LeadIn, Known: tracedTokens, Place: recital.Landmark}
}

// timedRequest returns the cell's i-th timed request, counted from 0.
func (s *session) timedRequest(ctx context.Context, c *cell, i int) (*check.Exchange, error) {
	gen := s.job.generated(c)
	spec := recital.Spec{Depth: c.Depth, Length: c.Prompt, Known: gen, Seed: i + 1, Place: recital.Places[i%len(recital.Places)]}
	if c.Prompt == 0 {
		spec = leadIn(c)
	}
	p, err := s.model.book.Prompt(ctx, s, spec)
	if err != nil {
		return nil, err
	}
	x, err := s.recital(ctx, c, fmt.Sprint(timedName, i+1), p, gen)
	if x.Request.Stream = true; c.Prompt == 0 {
		x.Request.Cache = true // Reading the lead-in is not timed, so once is enough.
	} else {
		x.Primed = c.Depth
	}
	return x, err
}

// timings are the samples of a cell's timed requests.
type timings struct {
	pp, tg, pg, firstToken []float64
	kept, tokens           int
	// dropped is why a sample was not kept.
	dropped string
}

// time makes up to n timed requests, and fewer once the speeds are known to within precision.
func (s *session) time(ctx context.Context, c *cell, n int, precision float64) (t timings, err error) {
	for i := 0; i < n && !t.within(precision); i++ {
		x, err := s.timedRequest(ctx, c, i)
		if err != nil {
			return t, err
		}
		if err := s.askFor(ctx, c, x); err != nil {
			return t, err
		}
		t.add(c, x)
	}
	return t, nil
}

// timeBriefly gives the cell speeds from a few requests, after one that warms the engine up.
func (s *session) timeBriefly(ctx context.Context, c *cell, n int) error {
	if _, err := s.time(ctx, c, 1, 0); err != nil {
		return err
	}
	t, err := s.time(ctx, c, n, 0)
	t.record(c, false)
	return err
}

func (t *timings) add(c *cell, x *check.Exchange) {
	r := x.Reply
	t.tokens += r.Read + r.Generated
	switch {
	case r.Invalid != "" && len(x.Symptoms) > 0:
		return // The server gives no timings with its refusal, and the output's check has the cause.
	case r.Invalid != "":
		t.dropped = "past the known answer the model wrote half a character, and the server gave no timings"
		return
	case c.Prompt > 0 && r.Read != c.Prompt:
		t.dropped = fmt.Sprintf("the engine read %d prompt tokens where %d were due", r.Read, c.Prompt)
		return
	case r.Generated != x.Request.Generate:
		t.dropped = fmt.Sprintf("the engine generated %d tokens where %d were due", r.Generated, x.Request.Generate)
		return
	case r.ReadMS <= 0 && c.Prompt > 0 || r.GenerateMS <= 0 && c.Gen > 1:
		t.dropped = "the engine reported no time"
		return
	}
	t.kept++
	if c.Prompt > 0 {
		t.pp = append(t.pp, 1000*float64(r.Read)/r.ReadMS)
		t.firstToken = append(t.firstToken, r.FirstTokenMS)
	}
	if c.Gen > 1 {
		// The first token comes from reading the prompt.
		perToken := r.GenerateMS / float64(r.Generated-1)
		t.tg = append(t.tg, 1000/perToken)
		t.pg = append(t.pg, 1000*float64(r.Read+r.Generated)/(r.ReadMS+perToken*float64(r.Generated)))
	}
}

func (t *timings) within(precision float64) bool {
	for _, values := range [][]float64{t.pp, t.tg} {
		if len(values) > 0 && results.Summarize(values).Margin() > precision {
			return false
		}
	}
	return precision > 0 && t.kept >= minPrecise
}

func (t *timings) record(c *cell, combined bool) {
	r := &c.Record
	r.PP, r.TG, r.TTFT = results.Summarize(t.pp), results.Summarize(t.tg), results.Summarize(t.firstToken)
	if c.Prompt == 0 {
		r.LeadIn = matrix.LeadIn
	} else if combined {
		r.PG = results.Summarize(t.pg)
	}
	if c.Gen == 1 {
		c.note("one token gives no generation speed, since the first comes from reading the prompt")
	}
}
