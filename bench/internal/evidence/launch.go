package evidence

import (
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A Purpose is what an engine was started for.
type Purpose string

// The purposes.
const (
	Measuring Purpose = "measure"
	Working   Purpose = "workloads"
	Retesting Purpose = "retest"
	Sweeping  Purpose = "sweep"
)

// A Launch is what one engine process did for one cell.
type Launch struct {
	Purpose Purpose `json:"purpose"`
	// Workloads are those that it was started for.
	Workloads []string `json:"workloads,omitempty"`
	// Loaded is set once the engine was ready, and Done once all its work for the cell was.
	Loaded bool `json:"loaded,omitempty"`
	Done   bool `json:"done,omitempty"`
	// NGL is the number of layers that were asked for on a GPU.
	NGL int `json:"ngl,omitempty"`
	// Placement is nil if the log does not tell.
	Placement *Placement `json:"placement,omitempty"`
	// Requests is the number of the cell's exchanges that it made.
	Requests int      `json:"requests"`
	Failure  *Failure `json:"failure,omitempty"`
	// Health is what the counters of errors said meanwhile.
	Health []results.Health `json:"health,omitempty"`
}

// A Placement is where the engine put the weights, beside where it was asked to.
type Placement struct {
	// Devices is the number of GPUs that it opened, and Offloaded its own count of the layers on them.
	Devices   int `json:"devices"`
	Offloaded int `json:"offloaded"`
	// Shortfall says what is missing from the GPUs, and Software which of them is none.
	Shortfall string `json:"shortfall,omitempty"`
	Software  string `json:"software,omitempty"`
	// Unread names what the log did not tell.
	Unread []string `json:"unread,omitempty"`
}

// A Failure is the engine's failing to start or to answer.
type Failure struct {
	Kind  engine.Kind `json:"kind"`
	Cause string      `json:"cause"`
	Tail  string      `json:"tail,omitempty"`
	// Request and Length are those of the exchange that got no reply, if there is one.
	Request string `json:"request,omitempty"`
	Length  int    `json:"length,omitempty"`
}

// Refused reports whether the engine lacked memory for the work, or declined it.
func (l *Launch) Refused() bool {
	return l.Failure != nil && (l.Failure.Kind == engine.OutOfMemory || l.Failure.Kind == engine.Declined)
}

// Misplaced reports whether the weights are known not to be where they were asked for.
func (l *Launch) Misplaced() bool {
	return l.Placement != nil && l.Placement.Shortfall+l.Placement.Software != ""
}

// Own returns the launch in which the cell was last measured, or nil.
func (e *Cell) Own() *Launch {
	for _, l := range slices.Backward(e.Launches) {
		if l.Purpose == Measuring {
			return l
		}
	}
	return nil
}

// Last returns the latest launch, of which there must be one.
func (e *Cell) Last() *Launch { return e.Launches[len(e.Launches)-1] }
