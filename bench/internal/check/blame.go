package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// nearTie is how far below the reference's choice, in nats, a token may lie
// and still be the choice of a healthy backend: odds of 1 to 20.
const nearTie = 3.0

// Depart returns a Departure if the build's token at an index lies further below the reference's choice than rounding explains.
func Depart(index int, step engine.Step, token int) *Departure {
	if step.Token == token || len(step.Top) == 0 {
		return nil
	}
	// A token outside the list lies lower than its last, by an unknown amount.
	gap := logProb(step, step.Token) - logProb(step, token)
	listed := slices.ContainsFunc(step.Top, func(o engine.Odds) bool { return o.Token == token })
	if gap > nearTie || !listed && gap > nearTie/2 {
		return &Departure{index, min(gap, -underflow)}
	}
	return nil
}

// Consider sets the reference's reply to an exchange's request against the build's, as far as where the two part.
func Consider(x *Exchange, reply engine.Reply, model *gguf.Model) *Opinion {
	o := &Opinion{Reply: reply, Symptoms: Symptoms(x, reply, model)}
	for i, step := range reply.Steps {
		if i == len(x.Reply.Tokens) || step.Token != x.Reply.Tokens[i] {
			if i < len(x.Reply.Tokens) {
				o.Departure = Depart(i, step, x.Reply.Tokens[i])
			}
			break
		}
	}
	return o
}

// Undecided reports whether the ruling hangs on how the reference finds the rest of the build's tokens.
func (o *Opinion) Undecided(x *Exchange) bool {
	return o.Departure == nil && !o.shares(x) && !o.missesToo(x) && x.Symptoms[0].Check != results.CheckNaN
}

// shares reports whether the reference's reply is as bad as the build's.
func (o *Opinion) shares(x *Exchange) bool {
	switch {
	case len(o.Symptoms) == 0:
		return false
	case results.NeverHealthy(o.Symptoms[0].Check):
		return true
	case x.Visible():
		return visible(o.Symptoms) && !results.NeverHealthy(x.Symptoms[0].Check)
	}
	return x.Own
}

// missesToo reports whether the build has only missed an answer that is beyond the reference as well.
func (o *Opinion) missesToo(x *Exchange) bool { return !x.Visible() && len(o.Symptoms) > 0 }

// logProb returns the token's log-probability, or that of the least likely token listed.
func logProb(step engine.Step, token int) float64 {
	for _, o := range step.Top {
		if o.Token == token {
			return o.LogProb
		}
	}
	return step.Top[len(step.Top)-1].LogProb
}

// A Ruling is what an exchange's symptoms come to.
type Ruling struct {
	// Finding is nil if the build is not at fault and nothing else seems to be.
	Finding *results.Finding
	// Missed is set if the reference misses the known answer as the build does.
	Missed bool
	// Open is set if the ruling was made without the reference's opinion, which it needs.
	Open bool
}

// Rule decides who is to blame for an exchange's symptoms. unasked says why it has no opinion, if it has none.
func Rule(x *Exchange, unasked string) Ruling {
	if len(x.Symptoms) == 0 {
		return Ruling{}
	}
	seen := x.Symptoms[0]
	f := &results.Finding{Check: seen.Check, Verdict: results.Corrupt, Request: x.Name, Length: x.Length,
		Detail:  fmt.Sprintf("%s (%s request, %d-token prompt)", seen.Detail, x.Name, x.Length),
		Excerpt: seen.Excerpt, Reference: cmp.Or(seen.Expected, clip(x.Answer))}
	switch {
	case x.Exact:
		return Ruling{Finding: f}
	case x.Opinion != nil:
		return weigh(x, f)
	case seen.Check == results.CheckNaN || seen.Check == results.CheckReservedTokens:
		f.Detail += "; unconfirmed, as " + unasked
	default:
		f.Verdict = results.Error
		f.Detail += "; not judged, as " + unasked
	}
	f.Unconfirmed = true
	return Ruling{Finding: f, Open: true}
}

func weigh(x *Exchange, f *results.Finding) Ruling {
	o := x.Opinion
	if f.Reference == "" {
		f.Reference = clip(o.Reply.Text)
	}
	switch {
	case o.shares(x):
		f.Verdict = results.Suspect
		f.Detail += fmt.Sprintf("; the reference's output is bad too (%s), so look at the model file or the engine version", o.Symptoms[0].Check)
		return Ruling{Finding: f}
	case o.missesToo(x) && o.RightBefore:
		f.Verdict = results.Suspect
		f.Detail += "; the earlier run had it right, and this build misses it on the CPU too, so look at the engine version"
		return Ruling{Finding: f}
	case o.missesToo(x):
		return Ruling{Missed: true}
	case o.Departure != nil:
		f.Detail += fmt.Sprintf("; the reference has no such fault, and finds token %d unlikely by %.1f nats or more", o.Departure.Index+1, o.Departure.Gap)
		return Ruling{Finding: f}
	case o.Final, !o.Followed && (results.NeverHealthy(f.Check) || !o.parted(x)):
		f.Detail += "; the reference has no such fault"
		return Ruling{Finding: f}
	case !o.Followed && x.Visible():
		f.Verdict = results.Error
		f.Detail += "; the reference has no such fault, but chose another token before it, and cannot be led along an image or half characters"
		return Ruling{Finding: f}
	}
	// The build parted from the reference at a near tie, and went on as the reference would have.
	return Ruling{}
}

// parted reports whether the two replies are seen to choose different tokens at one place.
func (o *Opinion) parted(x *Exchange) bool {
	n := min(len(o.Reply.Tokens), len(x.Reply.Tokens))
	return !slices.Equal(o.Reply.Tokens[:n], x.Reply.Tokens[:n])
}
