// Package check describes what an engine generated: what is wrong with a reply, and how far
// two traces lie apart. It blames no one, which is the judge's job.
package check

import (
	"regexp"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
)

// An Exchange is one request, what a right reply looks like, and the reply that came.
type Exchange struct {
	Name    string         `json:"name"`
	Request engine.Request `json:"request"`
	// Length is the whole prompt's length in tokens.
	Length int `json:"length"`
	// Primed is how many of its tokens the engine was made to read beforehand.
	Primed int `json:"primed,omitempty"`
	// Stepped has the rest read one token at a time, as generated ones are.
	Stepped bool `json:"stepped,omitempty"`
	// Answer is the right continuation, Known tokens long, if there is one.
	Answer string `json:"answer,omitempty"`
	Known  int    `json:"known,omitempty"`
	// AnswerTokens are the tokens of a recital's answer.
	AnswerTokens []int `json:"answer_tokens,omitempty"`
	// Hoped is the right text in place of Answer, where the model may have lost it. To give it tells for the build, and to miss it tells nothing.
	Hoped string `json:"hoped,omitempty"`
	// Exact is set where the answer is known by construction, so that any other convicts.
	Exact bool `json:"exact,omitempty"`
	// Expect, if not nil, must match the reply.
	Expect *regexp.Regexp `json:"expect,omitempty"`
	// Workload marks an extra workload, as against the cell's own recitals.
	Workload bool `json:"workload,omitempty"`
	// Own marks the user's own case, whose expectation holds for the reference too.
	Own bool `json:"own,omitempty"`

	// Open marks a request with no known answer, whose every token the reference is to weigh.
	Open bool `json:"open,omitempty"`
	// Crowd marks one that is made beside the others of its name, DelayMS after the first.
	Crowd   bool    `json:"crowd,omitempty"`
	DelayMS float64 `json:"delay_ms,omitempty"`

	// Reply is nil if the engine gave none.
	Reply    *engine.Reply `json:"reply,omitempty"`
	Symptoms []Symptom     `json:"symptoms,omitempty"`
	// PrimedMS is the engine's time for the Primed tokens that it did not have yet, and StepMS for each step.
	PrimedMS float64   `json:"primed_ms,omitempty"`
	StepMS   []float64 `json:"step_ms,omitempty"`
	// Opinion is nil until the reference has answered, and Unasked says why it could not.
	Opinion *Opinion `json:"reference,omitempty"`
	Unasked string   `json:"unasked,omitempty"`
}

// A Symptom is something wrong with a reply, whoever is to blame.
type Symptom struct {
	Check   string `json:"check"`
	Detail  string `json:"detail"`
	Excerpt string `json:"excerpt,omitempty"`
	// Expected is the known answer at the same place.
	Expected string `json:"expected,omitempty"`
}

// KnownAnswer is the check for a reply that may read well and is not the right one.
const KnownAnswer = "known-answer"

// An Opinion is the reference's side of an exchange.
type Opinion struct {
	Reply    engine.Reply `json:"reply"`
	Symptoms []Symptom    `json:"symptoms,omitempty"`
	// Departure is the build's first token that the reference would not have chosen even by rounding.
	Departure *Departure `json:"departure,omitempty"`
	// Disowned is instead a token of a stored run's reply that the build would not choose, even on its CPU.
	Disowned *Departure `json:"disowned,omitempty"`
	// Final marks a stored reply that stands as right, with no engine to weigh near ties.
	Final bool `json:"final,omitempty"`
	// RightBefore is set if the stored run that this opinion stands in for had the answer right, and its tokens could not be weighed.
	RightBefore bool `json:"right_before,omitempty"`
	// Followed is set if the reference weighed every one of the build's tokens up to there, or to the end.
	Followed bool `json:"followed,omitempty"`
}

// A Departure is a token of one engine's reply that another finds unlikely.
type Departure struct {
	Index int `json:"index"`
	// Gap is how far it lies below that engine's choice, in nats, at least.
	Gap float64 `json:"gap"`
}

// Primer returns the request that has the engine read the Primed tokens.
func (x *Exchange) Primer() engine.Request {
	return engine.Request{Tokens: x.Request.Tokens[:x.Primed], Generate: 1, Cache: true}
}

// HasImage reports whether the request shows a picture.
func (x *Exchange) HasImage() bool {
	return slices.ContainsFunc(x.Request.Messages, func(m engine.Message) bool { return m.Image != nil })
}

// HasAllTokens reports whether a reply gives the id of every token that was generated.
func HasAllTokens(reply *engine.Reply) bool {
	return reply.Invalid == "" && reply.Generated > 0 && len(reply.Tokens) == reply.Generated
}

// Visible reports whether the reply is wrong on its face, and not merely another answer.
func (x *Exchange) Visible() bool { return Visible(x.Symptoms) }

// Slipped reports whether the reply shows no symptom, yet is not its answer, or derails after it. An open one always has.
func (x *Exchange) Slipped() bool {
	return x.Reply != nil && len(x.Symptoms) == 0 && (x.Open || x.Answer != "" && !isRight(x, *x.Reply) || x.Derailed())
}

// RightTokens returns how many of the reply's first tokens are known to be those of the answer.
func (x *Exchange) RightTokens() (n int) {
	for n < min(len(x.AnswerTokens), len(x.Reply.Tokens)) && x.AnswerTokens[n] == x.Reply.Tokens[n] {
		n++
	}
	return n
}

// Visible reports whether the gravest of the symptoms shows on the face of a reply.
func Visible(symptoms []Symptom) bool {
	return len(symptoms) > 0 && symptoms[0].Check != KnownAnswer
}

// Stalls reports whether the gravest of the symptoms is how a weak model gives up: it goes round, or says nothing.
func Stalls(symptoms []Symptom) bool {
	return len(symptoms) > 0 && slices.Contains([]string{"loop", "list-loop", "stutter", "word-salad", "empty"}, symptoms[0].Check)
}
