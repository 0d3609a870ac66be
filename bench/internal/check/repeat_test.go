package check

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/llamaqual/llamaqual/engine"
)

func someReply(seed uint64) *engine.Reply {
	random, r := rand.New(rand.NewPCG(seed, 0)), &engine.Reply{}
	for range 6 {
		step, logProb := engine.Step{Token: random.IntN(100)}, 0.0
		for i := range 10 {
			logProb -= random.Float64()
			step.Top = append(step.Top, engine.Odds{Token: step.Token + i, LogProb: logProb})
		}
		r.Steps, r.Tokens = append(r.Steps, step), append(r.Tokens, step.Token)
	}
	return r
}

func TestAnyChangeToAReplyIsSeenAndPlaced(t *testing.T) {
	for seed := range uint64(200) {
		a, b, at := someReply(seed), someReply(seed), int(seed%6)
		if c := Changed(a, b); c != (Change{}) {
			t.Fatalf("equal replies differ: %+v", c)
		}
		odds := &b.Steps[at].Top[seed%10].LogProb
		*odds = math.Nextafter(*odds, 0)
		if c := Changed(a, b); c.Token != at+1 || c.InText || c.Distance > 1e-9 || c != Changed(b, a) {
			t.Fatalf("seed %d, the last digit: %+v", seed, c)
		}
		b.Steps[at].Top = nil // as with a NaN
		if c := Changed(a, b); c.Distance != farthest {
			t.Fatalf("seed %d, no odds: %+v", seed, c)
		}
		if c := Changed(a, &engine.Reply{Steps: a.Steps[:at], Tokens: a.Tokens[:at]}); !c.InText || c.Distance != farthest {
			t.Fatalf("seed %d, cut short: %+v", seed, c)
		}
	}
}
