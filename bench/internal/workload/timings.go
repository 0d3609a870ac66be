package workload

import (
	"fmt"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// minPrecise is the fewest repetitions that --precision may stop at.
const minPrecise = 3

// timings are the samples of a cell's timed requests.
type timings struct {
	pp, tg, pg, firstToken []float64
	// loads holds what the engine had been through before each request.
	loads        []evidence.Load
	kept, tokens int
	served       served
	// dropped is why a sample was not kept.
	dropped string
}

// addRound takes one request, or those of several users.
func (t *timings) addRound(c matrix.Cell, round []*check.Exchange) {
	whole := true
	for _, x := range round {
		t.tokens += max(x.Reply.Read, len(x.StepMS)) + x.Reply.Generated
		whole = t.usable(c, x) && whole
	}
	if !whole {
		return
	}
	t.kept++
	if t.served.add(round); len(round) == 1 {
		t.add(c, round[0])
		return
	}
	pp, tg := totals(round)
	if c.Prompt > 0 {
		t.pp = append(t.pp, pp)
		for _, x := range round {
			t.firstToken = append(t.firstToken, x.Reply.FirstTokenMS)
		}
	}
	if c.Gen > 1 && tg > 0 {
		t.tg = append(t.tg, tg)
	}
}

func (t *timings) usable(c matrix.Cell, x *check.Exchange) bool {
	r, due := x.Reply, c.Prompt
	if x.Crowd {
		due = len(x.Request.Tokens)
	}
	switch {
	case x.Request.Messages != nil && (c.Prompt > 0 && r.Read == 0 || r.ReadMS <= 0 || c.Gen > 1 && r.GenerateMS <= 0):
		t.dropped = "the server did not count the prompt's tokens, or sent its reply in one piece"
	case x.Request.Tokens == nil && r.ReadMS > 0:
		return true // Only a list of tokens has an exact length.
	case r.Invalid != "" && len(x.Symptoms) > 0:
		// The server gives no timings with its refusal, and the output's check has the cause.
	case r.Invalid != "":
		t.dropped = "past the known answer the model wrote half a character, and the server gave no timings"
	case due > 0 && r.Read != due:
		t.dropped = fmt.Sprintf("the engine read %d prompt tokens where %d were due", r.Read, due)
	case r.Generated != x.Request.Generate:
		t.dropped = fmt.Sprintf("the engine generated %d tokens where %d were due", r.Generated, x.Request.Generate)
	case r.ReadMS <= 0 && c.Prompt > 0 || r.GenerateMS <= 0 && c.Gen > 1:
		t.dropped = "the engine reported no time"
	default:
		return true
	}
	return false
}

func (t *timings) add(c matrix.Cell, x *check.Exchange) {
	r := x.Reply
	if c.Prompt > 0 {
		t.pp = append(t.pp, 1000*float64(r.Read)/r.ReadMS)
		t.firstToken = append(t.firstToken, r.FirstTokenMS)
	}
	if c.Gen > 1 {
		// The first token comes from reading the prompt.
		perToken := r.GenerateMS / float64(r.Generated-1)
		t.tg = append(t.tg, generationSpeed(c.Gen, x.StepMS, perToken))
		t.pg = append(t.pg, 1000*float64(r.Read+r.Generated)/(r.ReadMS+perToken*float64(r.Generated)))
	}
}

// generationSpeed is that of the first n tokens, of which some were fed in steps and the rest were generated.
func generationSpeed(n int, stepMS []float64, perToken float64) float64 {
	stepMS = stepMS[:min(n, len(stepMS))]
	ms := perToken * float64(n-len(stepMS))
	for _, step := range stepMS {
		ms += step
	}
	return 1000 * float64(n) / ms
}

func (t *timings) within(precision float64) bool {
	for _, values := range [][]float64{t.pp, t.tg} {
		if len(values) > 0 && results.Summarize(values).Margin() > precision {
			return false
		}
	}
	return precision > 0 && t.kept >= minPrecise
}

func (t *timings) medians() map[string]float64 {
	speeds := map[string]float64{}
	for metric, values := range map[string][]float64{"pp": t.pp, "tg": t.tg} {
		if s := results.Summarize(values); s != nil {
			speeds[metric] = s.Median
		}
	}
	return speeds
}

func (t *timings) record(c *target.Cell) {
	r := &c.Seen.Record
	r.PP, r.TG, r.TTFT = results.Summarize(t.pp), results.Summarize(t.tg), results.Summarize(t.firstToken)
	c.Seen.Load = t.loads[len(t.loads)/2]
	if c.Set.Matrix.HasCrowds() {
		r.Serving = t.served.sum(c.Spec.Users())
	}
	if c.Spec.Prompt == 0 {
		r.LeadIn = matrix.LeadIn
	} else if c.Set.Profile.Brief {
		r.PG = results.Summarize(t.pg)
	}
	if c.Spec.Gen == 1 {
		c.Seen.Note("one token gives no generation speed, since the first comes from reading the prompt")
	}
}
