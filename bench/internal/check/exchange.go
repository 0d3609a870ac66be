// Package check judges what an engine generated. Everything here is a pure function of the evidence.
package check

import (
	"regexp"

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
	// Answer is the right continuation, Known tokens long, if there is one.
	Answer string `json:"answer,omitempty"`
	Known  int    `json:"known,omitempty"`
	// Exact is set where the answer is known by construction, so that any other convicts.
	Exact bool `json:"exact,omitempty"`
	// Expect, if not nil, must match the reply.
	Expect *regexp.Regexp `json:"expect,omitempty"`
	// Workload marks an extra workload, as against the cell's own recitals.
	Workload bool `json:"workload,omitempty"`
	// Own marks the user's own case, whose expectation holds for the reference too.
	Own bool `json:"own,omitempty"`

	// Reply is nil if the engine gave none.
	Reply    *engine.Reply `json:"reply,omitempty"`
	Symptoms []Symptom     `json:"symptoms,omitempty"`
	// Opinion is nil until the reference has been asked.
	Opinion *Opinion `json:"reference,omitempty"`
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
	// Final marks a stored reply that stands as right, with no engine to weigh near ties.
	Final bool `json:"final,omitempty"`
	// RightBefore is set if the stored run that this opinion stands in for had the answer right.
	RightBefore bool `json:"right_before,omitempty"`
	// Followed is set if the reference weighed every one of the build's tokens up to there, or to the end.
	Followed bool `json:"followed,omitempty"`
}

// A Departure is a token that the reference finds unlikely.
type Departure struct {
	Index int `json:"index"`
	// Gap is how far it lies below the reference's choice, in nats, at least.
	Gap float64 `json:"gap"`
}

// Primer returns the request that has the engine read the Primed tokens.
func (x *Exchange) Primer() engine.Request {
	return engine.Request{Tokens: x.Request.Tokens[:x.Primed], Generate: 1, Cache: true}
}

// HasAllTokens reports whether the reply gives the id of every token that was generated.
func (x *Exchange) HasAllTokens() bool {
	return x.Reply.Invalid == "" && x.Reply.Generated > 0 && len(x.Reply.Tokens) == x.Reply.Generated
}

// Visible reports whether the reply is wrong on its face, and not merely another answer.
func (x *Exchange) Visible() bool { return visible(x.Symptoms) }

func visible(symptoms []Symptom) bool {
	return len(symptoms) > 0 && symptoms[0].Check != KnownAnswer
}
