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
	// FourBits marks one from a GPU that may round activations to four bits, where weights are MXFP4 or NVFP4.
	FourBits bool `json:"four_bits,omitempty"`
}

// A Drift is how far one trace lies from another.
type Drift struct {
	Prompt float64
	// Gen is nil if no generated token could be compared.
	Gen    *float64
	Places int
}

// Figure returns the larger of the two paths' drift.
func (d *Drift) Figure() float64 {
	if d.Gen == nil {
		return d.Prompt
	}
	return max(d.Prompt, *d.Gen)
}

// Distance returns the drift at one place of a sweep, or nil if it cannot be told. A slice can find many tokens
// alike, and then only the build's own favourite shows that it has others.
func Distance(build, reference engine.Step) *float64 {
	d, ok := distance(build, reference)
	if !ok {
		return nil
	}
	return new(min(maxDistance, max(d, build.Top[0].LogProb-reference.LogProbOf(build.Top[0].Token))))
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
	d := &Drift{Places: len(all)}
	d.Prompt, _ = centre(prompt)
	if len(gen) >= least {
		figure, _ := centre(gen)
		d.Gen = &figure
	}
	return d
}

// InOrder returns the trace's places as they follow each other in the text: the prompt's end, the single tokens, the batches.
func (t *Trace) InOrder() []engine.Step {
	first := min(1, len(t.Prompt))
	return slices.Concat(t.Prompt[:first], t.Gen, t.Prompt[first:])
}

// FirstBeyond returns the first place at which two engines' odds lie further apart than limit, or -1.
func FirstBeyond(build, reference []engine.Step, limit float64) int {
	for i := range min(len(build), len(reference)) {
		if d, ok := distance(build[i], reference[i]); ok && d > limit {
			return i
		}
	}
	return -1
}

// FirstFar returns the first place at which two engines' odds differ nearly as much as they ever do.
func FirstFar(build, reference []engine.Step) int {
	const nearly = 0.6
	return max(0, FirstBeyond(build, reference, nearly*slices.Max(append(distances(build, reference), 0))))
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

// maxDistance keeps an underflow from giving an absurd figure.
const maxDistance = 10.0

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
		if o.LogProb > engine.Underflow {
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

// Gap returns how far a token lies below the step's own choice, in nats, and whether the step lists it.
// A token outside the list lies lower than that, by an unknown amount.
func Gap(step engine.Step, token int) (gap float64, listed bool) {
	return min(step.LogProbOf(step.Token)-step.LogProbOf(token), -engine.Underflow), lists(step, token)
}

func lists(step engine.Step, token int) bool {
	return slices.ContainsFunc(step.Top, func(o engine.Odds) bool { return o.Token == token })
}

// bounded returns the build's log-probability of a token. If the build does
// not list it, that is the value nearest the expected one that the list allows.
func bounded(build engine.Step, o engine.Odds, shift float64) float64 {
	if lists(build, o.Token) {
		return build.LogProbOf(o.Token)
	}
	return min(build.LogProbOf(o.Token), o.LogProb+shift)
}
