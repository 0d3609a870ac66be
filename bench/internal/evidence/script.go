package evidence

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
)

// A Script is a run of tokens that the build and the reference are both made
// to follow. It is the known answer, so neither side's output shapes the other's request.
type Script struct {
	Request engine.Request `json:"request"`
	Answer  []int          `json:"answer"`
	// Batches follow the answer, and each ends at a place where the next token is known again.
	Batches [][]int `json:"batches,omitempty"`
}

// Places returns the number of places that a trace along the script has.
func (s *Script) Places() int { return len(s.Answer) + len(s.Batches) }

// TokenAt returns the token after the prompt, counted from 1, whose odds a trace has at the given place.
func (s *Script) TokenAt(place int) int {
	if place < len(s.Answer) {
		return place + 1
	}
	return len(s.Answer) + len(slices.Concat(s.Batches[:place-len(s.Answer)+1]...)) + 1
}

// Scripted returns the exchange that the cell's script starts from, or nil.
func (e *Cell) Scripted() *check.Exchange {
	if e.Script == nil {
		return nil
	}
	for _, x := range slices.Backward(e.Exchanges) {
		if x.Reply != nil && x.Request.Odds && slices.Equal(x.Request.Tokens, e.Script.Request.Tokens) {
			return x
		}
	}
	return nil
}
