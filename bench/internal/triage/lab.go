// Package triage narrows a failed cell down by experiment, and writes it up for a bug report.
// It starts no engine itself: a [Subject] makes each trial.
package triage

import (
	"context"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Subject is one failing request, which can be made again in other ways. Each call takes a fresh process.
type Subject interface {
	Try(ctx context.Context, t Trial) (Outcome, error)
	// Time returns the cell's speeds by metric, where they can be measured.
	Time(ctx context.Context, t Trial) (map[string]float64, error)
}

// A Setup describes the cell that a subject comes from.
type Setup struct {
	// Options are the engine's settings in force.
	Options map[string]string
	NGL     int
	// GPUs are llama.cpp's names for the devices in use.
	GPUs []string
	// Length is the failing request's prompt, and Longest the longest that the context has room for.
	Length, Longest int
	// Resizable is set for a workload that can be made at other lengths.
	Resizable bool
	Image     bool
	Stack     results.Stack
	Model     results.Model
	// Host is the name of the machine that made the run.
	Host string
	// Others are the plan's other builds, and Toggles its own toggles.
	Others  []string
	Toggles []matrix.Toggle
}

// A Trial says how one try differs from the failing request.
type Trial struct {
	// Build names another build of the plan. Server is instead another program, run as the subject's own is.
	Build, Server string
	Change        matrix.Toggle
	// Unset are variables to remove.
	Unset []string
	NGL   *int
	// Length, if not 0, replaces the request by a recital, or with Workload by its own kind at that length.
	Length   int
	Workload bool
	// Brief cuts a recital's reply short, so that the prompt's length is all that counts.
	Brief bool
	// Rounds, if more than 1, sends the requests that went before, and then the request until it fails.
	Rounds int
	// Numbers has the log-probabilities compared too.
	Numbers bool
}

// An Outcome is how a trial went.
type Outcome struct {
	// Finding has the verdict Pass if all was well, and Error if the trial tells nothing.
	Finding results.Finding
	// Onset is the position at which a recital went wrong, or 0.
	Onset  int
	Recipe Recipe
}

func (o Outcome) passed() bool { return o.Finding.Verdict == results.Pass }
func (o Outcome) failed() bool { return !o.passed() && o.Finding.Verdict != results.Error }

// A Recipe is what it takes to repeat a trial by hand.
type Recipe struct {
	// Subcommand goes between Server and Args.
	Wrapper, Subcommand, Args []string
	Server, Model, MMProj     string
	Env                       map[string]string
	// Steps are sent in turn, and the requests of one step at once. Shown is the failing one among the last step's.
	Steps [][]engine.Request
	Shown int
	// Body gives a request in the form that the engine takes. Nil stands for llama.cpp's own.
	Body func(engine.Request) (path string, body map[string]any)
	// Got is the failing reply's text. Answer is the known one, and Reference the reference's.
	Got, Answer, Reference string
	// Odds are the reference's at the last token of the last reply, for drift.
	Odds    []engine.Odds
	Timeout time.Duration
	Log     string
}
