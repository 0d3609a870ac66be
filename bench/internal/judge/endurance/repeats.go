package endurance

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
)

// These rules say when a repeated request has gone wrong.

const (
	// spreadTimes is the multiple of a stack's spread that a change must pass. A few repeats show less than a night's do.
	spreadTimes = 6
	// The least limits allow for a change too small to see that now and then flips a rounding, and then grows.
	leastBuiltinLimit, leastTrainedLimit = 0.05, 0.5
	// No rounding explains more than these.
	mostBuiltinSpread, mostTrainedSpread = 0.25, 5
)

// Varies reports whether any of the answers to one request differ.
func Varies(answers []*check.Exchange) bool {
	return slices.ContainsFunc(answers, func(x *check.Exchange) bool { return check.Changed(answers[0].Reply, x.Reply).Token > 0 })
}

// Spread returns how far an engine's answers to each of its requests lie apart, or 0 if it repeats itself exactly.
// Sums in no fixed order change most answers. One answer that stands out, or one lasting change, is a fault and no spread.
func Spread(answers [][]*check.Exchange) float64 {
	var moves []float64
	wanders := false
	for _, to := range answers {
		distinct := 0
		for i, x := range to {
			if !slices.ContainsFunc(to[:i], func(y *check.Exchange) bool { return check.Changed(x.Reply, y.Reply).Token == 0 }) {
				distinct++
			}
			if i == 0 {
				continue
			} else if c := check.Changed(to[i-1].Reply, x.Reply); c.Token > 0 {
				moves = append(moves, max(c.Distance, 1e-9))
			}
		}
		wanders = wanders || distinct > 2
	}
	if !wanders && len(moves) <= 2 {
		return 0
	}
	return slices.Max(moves)
}

// RepeatLimit returns the change that counts on a stack with that spread.
func RepeatLimit(spread float64, r Rules) float64 {
	switch {
	case spread == 0:
		return 0
	case r.Exact:
		return max(spreadTimes*spread, leastBuiltinLimit)
	}
	return min(max(spreadTimes*spread, leastTrainedLimit), 2*mostTrainedSpread)
}

// Strays reports whether a repeated exchange is wrong: by its known answer, or against the first, if there is one.
func Strays(x, first *check.Exchange, limit float64) bool {
	if x.Exact && (len(x.Symptoms) > 0 || x.Slipped()) {
		return true
	} else if first == nil {
		return false
	}
	c := check.Changed(first.Reply, x.Reply)
	return c.Token > 0 && (limit == 0 || c.Distance > limit)
}
