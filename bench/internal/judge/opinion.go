package judge

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// nearTie is how far below the reference's choice, in nats, a token may lie
// and still be the choice of a healthy backend: odds of 1 to 20.
const nearTie = 3.0

// Depart returns a Departure if the token at an index lies further below the step's choice than rounding explains.
func Depart(index int, step engine.Step, token int) *check.Departure {
	if step.Token == token || len(step.Top) == 0 {
		return nil
	}
	if gap, listed := check.Gap(step, token); gap > nearTie || !listed && gap > nearTie/2 {
		return &check.Departure{Index: index, Gap: gap}
	}
	return nil
}

// Consider sets the reference's reply to an exchange's request against the build's, as far as where the two part.
func Consider(x *check.Exchange, reply engine.Reply, model *gguf.Model) *check.Opinion {
	o := &check.Opinion{Reply: reply, Symptoms: check.Symptoms(x, reply, model)}
	o.Followed = reply.Text == x.Reply.Text && reply.Invalid == x.Reply.Invalid && (slices.Equal(reply.Tokens, x.Reply.Tokens) || !check.HasAllTokens(x.Reply))
	for i, step := range reply.Steps[:min(len(reply.Steps), len(x.Reply.Tokens))] {
		if step.Token != x.Reply.Tokens[i] {
			o.Departure = Depart(i, step, x.Reply.Tokens[i])
			break
		}
	}
	return o
}

// Undecided reports whether the ruling hangs on how the reference finds the rest of the build's tokens.
func Undecided(x *check.Exchange, o *check.Opinion) bool {
	doubted := len(x.Symptoms) > 0 && x.Symptoms[0].Check != results.CheckNaN || x.Slipped()
	return doubted && !o.Followed && !o.Final && o.Departure == nil && o.Disowned == nil && !neverHealthy(o.Symptoms)
}

// CanFollow reports whether an engine can be led along a reply to the exchange's request.
func CanFollow(x *check.Exchange, reply *engine.Reply) bool {
	return !x.HasImage() && x.Request.Tool == nil && check.HasAllTokens(reply)
}

// Overrules reports whether a stored run's reply may stand against the build's, unweighed. live is
// the opinion of the build's own CPU, or nil. A model that stalls after a near tie has done nothing wrong.
func Overrules(x *check.Exchange, stored, live *check.Opinion) bool {
	if !x.Visible() || check.Visible(stored.Symptoms) && !neverHealthy(x.Symptoms) {
		return false
	} else if live == nil {
		return !check.Stalls(x.Symptoms) || len(stored.Symptoms) == 0
	}
	return len(live.Symptoms) > 0 && !check.Stalls(x.Symptoms)
}

func neverHealthy(symptoms []check.Symptom) bool {
	return len(symptoms) > 0 && results.NeverHealthy(symptoms[0].Check)
}
