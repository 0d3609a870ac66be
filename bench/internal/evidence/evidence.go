// Package evidence holds, stores and reads what was seen of a cell. It has
// facts only: what they come to is for the judge.
package evidence

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/results"
)

// A Cell is all that was seen of one cell.
type Cell struct {
	// Record holds the cell's place in the matrix, its measurements and the notes on them. It has no findings.
	Record results.Cell `json:"record"`
	// Obstacle is why the cell, or else its workloads, were not even tried.
	Obstacle *Obstacle `json:"obstacle,omitempty"`
	// Launches are in order of time, and so are Exchanges, of which each launch made the next so many.
	Launches  []*Launch         `json:"launches,omitempty"`
	Exchanges []*check.Exchange `json:"exchanges"`
	// Dropped is why a timed request gave no sample.
	Dropped string `json:"dropped,omitempty"`
	// Load is what the engine had been through when the middle sample was taken.
	Load Load `json:"load,omitzero"`

	// Script is the run of tokens along which Trace was taken. Untraced is why there is none.
	Script   *Script      `json:"script,omitempty"`
	Trace    *check.Trace `json:"trace,omitempty"`
	Untraced string       `json:"untraced,omitempty"`
	// Reference is the reference's trace along the same script. Uncompared is why it gave none.
	Reference  *Reference `json:"reference,omitempty"`
	Uncompared string     `json:"uncompared,omitempty"`
	// Noise is how far the reference's trace moves under a harmless change. Unvaried is why that is not known.
	Noise    *float64 `json:"noise,omitempty"`
	Unvaried string   `json:"unvaried,omitempty"`
	// Exempt is why output that shows no symptom has nothing to be held against.
	Exempt string `json:"exempt,omitempty"`

	// Refusals holds what the engine said of each workload that it would not even begin.
	Refusals map[string]string `json:"refusals,omitempty"`

	Sweep  *Sweep  `json:"sweep,omitempty"`
	Retest *Retest `json:"retest,omitempty"`

	// Carried are the findings of a file that has no facts behind them.
	Carried []results.Finding `json:"carried,omitempty"`
	// Measured is set once the cell's own requests are over, and Worked once the extra workloads are.
	Measured bool `json:"measured"`
	Worked   bool `json:"worked,omitempty"`
}

// An Obstacle is known without starting an engine.
type Obstacle struct {
	Kind   ObstacleKind `json:"kind"`
	Detail string       `json:"detail"`
}

// An ObstacleKind is what stood in the way.
type ObstacleKind string

// The obstacles. Each is also the name of the check that reports it.
const (
	NoGPU  ObstacleKind = "placement"
	Unmade ObstacleKind = "quantize"
	Unfit  ObstacleKind = "quant-type"
	Stuck  ObstacleKind = "stuck"
	// Needless is that of a soak's GPUs together, once one has failed alone.
	Needless ObstacleKind = "together"
)

// A Load is how long a process has been up, and how many requests it has answered.
type Load struct {
	Seconds  float64 `json:"seconds"`
	Requests int     `json:"requests"`
}

// A Reference is the trace that a cell's own is compared with.
type Reference struct {
	Name  string       `json:"name"`
	Trace *check.Trace `json:"trace"`
}

// A Retest holds a cell's speeds in fresh processes.
type Retest struct {
	// Against names the build that ran in turn with it. It is empty where the baseline is a stored run.
	Against string `json:"against,omitempty"`
	// Speeds have their rounds and their confidence, and no estimate.
	Speeds []results.Retest `json:"speeds"`
	// FailedOn names the build on which a round gave no speed.
	FailedOn string `json:"failed_on,omitempty"`
}

// Note adds a remark on the measurements, once.
func (e *Cell) Note(note string) {
	if !slices.Contains(e.Record.Notes, note) {
		e.Record.Notes = append(e.Record.Notes, note)
	}
}

// Answered reports whether a request of that name got a reply.
func (e *Cell) Answered(name string) bool {
	return slices.ContainsFunc(e.Exchanges, func(x *check.Exchange) bool { return x.Name == name && x.Reply != nil })
}

// Reopen makes the cell pending again, and forgets the excuses that a new attempt may not need:
// a spent budget, and a stuck device, which may have been reset since.
func (e *Cell) Reopen() {
	e.Record.Pending, e.Uncompared, e.Unvaried = true, "", ""
	for _, x := range e.Exchanges {
		x.Unasked = ""
	}
	if e.Sweep != nil && e.Sweep.Omitted != "" {
		e.Sweep = nil
	}
	if e.Obstacle != nil && e.Obstacle.Kind == Stuck {
		e.Obstacle, e.Measured, e.Worked = nil, len(e.Launches) > 0, false
	}
}
