package check

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/engine"
)

// A Trace holds an engine's odds at fixed places in a fixed run of tokens. A place without odds is unknown.
type Trace struct {
	// Prompt has the places at the end of a batch, and Gen those after a single token.
	Prompt []engine.Step `json:"prompt"`
	Gen    []engine.Step `json:"gen"`
	// Wrong marks a reference's trace whose own reply, left to itself, had symptoms.
	Wrong bool `json:"wrong,omitempty"`
}

// The limits on drift, in nats. docs/checks.md says how they were set.
const (
	// Rounding to eight bits or fewer adds noise of its own, so a quantized cache or model gets more room.
	ProbeLimit        = 0.1
	ProbeCacheLimit   = 0.15
	ProbeWeightsLimit = 0.25

	TrainedWarn  = 0.5
	TrainedLimit = 1.0
)

// A Drift is how far one trace lies from another.
type Drift struct {
	Prompt float64
	// Gen is nil if no generated token could be compared.
	Gen    *float64
	Places int
	// First is the generated token, from 1, where the two first lay as far apart as the figure.
	First int
}

// minRobust is the fewest places whose median can outvote an outlier.
const minRobust = 3

// Compare returns the drift of a build's trace from the reference's, or nil
// if too few places can be compared. A robust figure is the median over the
// places, which expert routing's outliers do not move. The other is the worst
// place: a ragged batch can spoil a few positions and leave the rest exact.
func Compare(build, reference Trace, robust bool) *Drift {
	prompt, gen := distances(build.Prompt, reference.Prompt), distances(build.Gen, reference.Gen)
	all := slices.Concat(prompt, gen)
	centre, least := stats.Max, 1
	if robust {
		centre, least = stats.Median, minRobust
	}
	if len(all) < least {
		return nil
	}
	if len(prompt) < least {
		prompt = all
	}
	d := &Drift{Places: len(all), First: 1}
	d.Prompt, _ = centre(prompt)
	if len(gen) >= least {
		figure, _ := centre(gen)
		if d.Gen = &figure; figure > d.Prompt {
			d.First = 2 + max(0, slices.IndexFunc(gen, func(v float64) bool { return v >= figure }))
		}
	}
	return d
}

func distances(build, reference []engine.Step) []float64 {
	var all []float64
	for i := range min(len(build), len(reference)) {
		if d, ok := distance(build[i], reference[i]); ok {
			all = append(all, d)
		}
	}
	return all
}

const (
	// maxDistance keeps an underflow from giving an absurd figure.
	maxDistance = 10.0
	// underflow is where a 32-bit probability runs out of digits.
	underflow = -80.0
)

// distance is the mean change in the log-odds of the reference's runners-up
// against its favourite, each weighted by its probability. KL divergence would
// not do: in a recital the favourite has nearly all the weight, and hides the noise.
func distance(build, reference engine.Step) (float64, bool) {
	if len(build.Top) == 0 || len(reference.Top) < 2 {
		return 0, false
	}
	favourite := reference.Top[0]
	shift := bounded(build, favourite, 0) - favourite.LogProb
	var sum, weights float64
	for _, o := range reference.Top[1:] {
		if o.LogProb > underflow {
			weight := math.Exp(o.LogProb)
			sum += weight * min(maxDistance, math.Abs(bounded(build, o, shift)-shift-o.LogProb))
			weights += weight
		}
	}
	if weights == 0 {
		return 0, false
	}
	// With no token in common, all lie at the same bound and only the shift shows it.
	return min(maxDistance, max(sum/weights, math.Abs(shift))), true
}

// bounded returns the build's log-probability of a token. If the build does
// not list it, that is the value nearest the expected one that the list allows.
func bounded(build engine.Step, o engine.Odds, shift float64) float64 {
	if slices.ContainsFunc(build.Top, func(b engine.Odds) bool { return b.Token == o.Token }) {
		return logProb(build, o.Token)
	}
	return min(logProb(build, o.Token), o.LogProb+shift)
}
