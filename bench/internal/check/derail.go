package check

import (
	"fmt"

	"github.com/llamaqual/llamaqual/engine"
)

// stuckRun is how often one token must come in a row to be worth a reference's time.
const stuckRun = 24

// Derailed reports whether a trained model's recital, past its known answer, sticks on one token or ends though it was kept from
// ending. NaN does both. That is no symptom, as a healthy model that is forced on may stick too, and some forks let a reply end.
func (x *Exchange) Derailed() bool { return x.Reply != nil && derailment(x, *x.Reply) != nil }

func derailment(x *Exchange, reply engine.Reply) *Symptom {
	if x.Exact || x.Request.Tokens == nil || x.Known == 0 || len(reply.Tokens) <= x.Known || reply.Invalid != "" {
		return nil
	}
	ending := Ending(reply.Text)
	if n := longestRun(reply.Tokens[x.Known:]); n >= stuckRun {
		return &Symptom{Check: "run", Excerpt: ending, Detail: fmt.Sprintf("past its known answer, the reply repeats one token %d times", n)}
	} else if reply.Generated < x.Request.Generate {
		return &Symptom{Check: "unlikely-token", Excerpt: ending, Detail: fmt.Sprintf("the reply ends after %d of the %d tokens that it was to have", reply.Generated, x.Request.Generate)}
	}
	return nil
}

// Ending shortens a text to an excerpt of its end.
func Ending(text string) string {
	if runes := []rune(text); len(runes) > excerptLength {
		return "…" + string(runes[len(runes)-excerptLength:])
	}
	return text
}

func longestRun(tokens []int) (longest int) {
	from := 0
	for i, token := range tokens {
		if token != tokens[from] {
			from = i
		}
		longest = max(longest, i+1-from)
	}
	return longest
}
