package evidence

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/engine"
)

// SweepRequest names a sweep's requests.
const SweepRequest = "sweep"

// A Sweep is what was seen of the model that stands in for a cell's own: its slice, or a built-in one.
type Sweep struct {
	// Omitted is why there is none, and then the rest is empty.
	Omitted string `json:"omitted,omitempty"`
	// Model names a built-in stand-in. A slice has Layers instead, and Lacks the types of weights that only its model's later layers have.
	Model  string   `json:"model,omitempty"`
	Layers int      `json:"layers,omitempty"`
	Lacks  []string `json:"lacks,omitempty"`
	// Key is the same for two sweeps whose marks have the same model and tokens.
	Key string `json:"key,omitempty"`
	// Inward is set if the reference is the same backend, with other kernels for attention alone.
	Inward bool `json:"inward,omitempty"`
	// FourBits is set if a GPU on either side may have rounded activations to four bits.
	FourBits bool     `json:"four_bits,omitempty"`
	Rounds   []*Round `json:"rounds,omitempty"`
}

// A Round is one process's way through the marks. Later rounds have other tokens, and tell a fault from chance.
type Round struct {
	Launch *Launch `json:"launch"`
	Stops  []*Stop `json:"stops"`
	// Reference names the one that the stops were compared with. Uncompared is why it did not reach the end, or did not start.
	Reference  string `json:"reference,omitempty"`
	Uncompared string `json:"uncompared,omitempty"`
}

// A Stop is what the engine gave at one mark.
type Stop struct {
	sweep.Mark
	// Known is the token that must be the likeliest, or 0.
	Known int           `json:"known,omitempty"`
	Odds  []engine.Odds `json:"odds,omitempty"`
	// NaN is set if they were not numbers, and TheirNaN if the reference's were not.
	NaN      bool `json:"nan,omitempty"`
	TheirNaN bool `json:"their_nan,omitempty"`
	// Reread is how many tokens the engine read, where that was more than the batch.
	Reread int `json:"reread,omitempty"`
	// Sound is set if the reference had odds there, and any known token as its likeliest. Drift is then the distance from those.
	Sound bool     `json:"sound,omitempty"`
	Drift *float64 `json:"drift,omitempty"`
	// Noise is how far the reference moves from itself there under a harmless change.
	Noise *float64 `json:"noise,omitempty"`
	// Theirs are the reference's odds, which only triage needs.
	Theirs []engine.Odds `json:"-"`
}

// Step returns the stop's odds as a place of a trace.
func (s *Stop) Step() engine.Step { return engine.Step{Top: s.Odds} }

// Misses reports whether a token is known there and is not the likeliest.
func (s *Stop) Misses() bool { return s.Known != 0 && (len(s.Odds) == 0 || s.Odds[0].Token != s.Known) }

// Within returns the part of the sweep that concerns a cell of the given reach.
func (s *Sweep) Within(reach int) *Sweep {
	part := *s
	part.Rounds = nil
	for _, whole := range s.Rounds {
		r, launch := *whole, *whole.Launch
		r.Stops = slices.DeleteFunc(slices.Clone(r.Stops), func(stop *Stop) bool { return stop.Length > reach })
		if r.Launch, launch.Requests = &launch, len(r.Stops); launch.Failure != nil && launch.Failure.Length > reach {
			launch.Failure, launch.Done = nil, true
		}
		part.Rounds = append(part.Rounds, &r)
	}
	return &part
}
