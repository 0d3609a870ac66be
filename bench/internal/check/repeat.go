package check

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
)

// farthest stands for the distance to odds that are missing, or too small to be told.
const farthest = 100

// A Change is how one reply differs from another to the same request. The zero one means that they agree to the last digit.
type Change struct {
	// Token is the first at which they differ, counted from 1.
	Token int
	// Distance is the most that a log-probability moved, up to where the tokens part.
	Distance float64
	InText   bool
}

// Changed compares two replies to one request.
func Changed(a, b *engine.Reply) (c Change) {
	for i := range min(len(a.Steps), len(b.Steps)) {
		x, y := a.Steps[i], b.Steps[i]
		if x.Token == y.Token && slices.Equal(x.Top, y.Top) {
			continue
		}
		if c.Distance = max(c.Distance, moved(x.Top, y.Top), moved(y.Top, x.Top)); c.Token == 0 {
			c.Token = i + 1
		}
		if c.InText = x.Token != y.Token; c.InText {
			return c
		}
	}
	if len(a.Steps) != len(b.Steps) || !slices.Equal(a.Tokens, b.Tokens) || a.Text != b.Text {
		return Change{Token: max(1, c.Token), Distance: farthest, InText: true}
	}
	return c
}

// moved takes a token that has left the list to lie at its end.
func moved(from, to []engine.Odds) (most float64) {
	for _, o := range from {
		if len(to) == 0 {
			return farthest
		}
		if i := slices.IndexFunc(to, func(t engine.Odds) bool { return t.Token == o.Token }); i >= 0 {
			most = max(most, math.Abs(max(o.LogProb, -farthest)-max(to[i].LogProb, -farthest)))
		} else {
			most = max(most, o.LogProb-max(to[len(to)-1].LogProb, -farthest))
		}
	}
	return most
}
