package engine

import "time"

// A Reply is what the engine generated, and how long it took.
type Reply struct {
	// Text is the content, after any reasoning. Control tokens do not show in it.
	Text string `json:"text"`
	// Thought is set if the server told some of Text apart as reasoning.
	Thought bool `json:"thought,omitempty"`
	// Tokens lacks those that ended in mid-character if the reply was streamed or a chat. A fork may leave out more.
	Tokens []int `json:"tokens"`
	// Steps holds the odds at each token, if asked for, with the same gaps.
	Steps []Step `json:"steps,omitempty"`
	// Forced is the log-probability of the token that a request with Odds forced, which Steps need not list.
	Forced float64 `json:"-"`
	// Read is the number of prompt tokens that were really read, and Generated of those made.
	Read      int `json:"read"`
	Generated int `json:"generated"`
	// The engine's own times. The first token comes from reading the prompt.
	ReadMS     float64 `json:"read_ms"`
	GenerateMS float64 `json:"generate_ms"`
	// FirstTokenMS is the client's wait for the first token of a stream.
	FirstTokenMS float64 `json:"first_token_ms,omitempty"`
	// Sent is when the request was, and Arrivals the milliseconds from then to each piece of a stream.
	Sent     time.Time `json:"-"`
	Arrivals []float64 `json:"-"`
	// Drafted tokens were guessed ahead, and Accepted of them were right.
	Drafted  int `json:"drafted,omitempty"`
	Accepted int `json:"accepted,omitempty"`
	// Vectors has one for each input or document of such a request.
	Vectors [][]float64 `json:"vectors,omitempty"`
	// Called is set if the server found a call of a tool in the reply.
	Called bool `json:"called,omitempty"`
	// NaN is set if a log-probability was not a number.
	NaN bool `json:"nan,omitempty"`
	// Invalid is the server's complaint that what it generated was not text.
	Invalid string `json:"invalid,omitempty"`
}

// A Step is one generated token with the likeliest tokens at its place, best first.
type Step struct {
	Token int    `json:"token"`
	Top   []Odds `json:"top"`
}

// Odds is a token's log-probability.
type Odds struct {
	Token   int     `json:"token"`
	LogProb float64 `json:"logprob"`
}
