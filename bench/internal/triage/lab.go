package triage

import (
	"context"
	"maps"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Subject is one failing request, which can be made again in other ways. Each call takes a fresh process.
// A program that the build lacks gives [engine.ErrNoTool].
type Subject interface {
	Try(ctx context.Context, t Trial) (Outcome, error)
	// Time returns the cell's speeds by metric, where they can be measured.
	Time(ctx context.Context, t Trial) (map[string]float64, error)
	// Present adds to a trial's recipe its prompts as text, and a stock command.
	Present(ctx context.Context, t Trial, o Outcome) (Recipe, error)
	// Batches returns the numbers of tokens read at once at which a variant fails, and those at which it passes.
	Batches(ctx context.Context, t Trial) (failing, passing []int, err error)
	// Nodes returns what llama-eval-callback prints for a variant and a prompt.
	Nodes(ctx context.Context, t Trial, prompt string) (string, error)
	// TestOps returns what test-backend-ops prints until ctx ends, for the cases of an operation that match a pattern.
	TestOps(ctx context.Context, op, params string) (string, error)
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
	// Timed is how long one of the cell's timed requests took in the run.
	Timed time.Duration
	Stack results.Stack
	// Model and File are the one that a trial runs, which for a sweep is its stand-in.
	Model results.Model
	File  *gguf.Model
	// Build is the build's name in the plan, and Release its tag, if it is one. Host is the name of the machine that made the run.
	Build, Release, Host string
	// Others are the plan's other builds, Reference the one of them that is trusted, and Toggles the plan's own toggles.
	Others    []string
	Reference string
	Toggles   []matrix.Toggle
}

// A Specimen is a subject with its setup.
type Specimen struct {
	Subject
	Setup Setup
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
	// Alike makes a failure of another kind than the subject's tell nothing, as when an old release does not start.
	Alike bool
	// Command asks for the recipe's command even if the trial passes.
	Command bool
}

// with returns the trial's request under another's change.
func (t Trial) with(change Trial) Trial {
	t.Change, t.Unset, t.Numbers = change.Change, change.Unset, true
	return t
}

// Overlaid returns a new map of options or variables, with those of over in place of base's. Either may be nil.
func Overlaid(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// An Outcome is how a trial went.
type Outcome struct {
	// Finding has the verdict Pass if all was well, and Error if the trial tells nothing.
	Finding results.Finding
	// Onset is the position at which a recital went wrong, or 0.
	Onset int
	// Recipe is empty unless the trial failed, or asked for the command.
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
	// Driver is the version that the engine's driver states, where the stack has none.
	Driver string
	// Steps are sent in turn, and the requests of one step at once. Shown is the failing one among the last step's.
	Steps [][]engine.Request
	Shown int
	// Body gives a request in the form that the engine takes. Nil stands for llama.cpp's own.
	Body func(engine.Request) (path string, body map[string]any)
	// Text gives a prompt as text, and whether the engine reads that as the very same tokens. It is nil until the recipe is presented.
	Text func(tokens []int) (text string, exact bool)
	// Stock are the arguments with which llama-completion was seen to show the fault, beside the model and the prompt.
	Stock []string
	// Got is the failing reply's text. Answer is the known one, and Reference the reference's.
	Got, Answer, Reference string
	// Odds are the reference's at the last token of the last reply, for drift. Ours are the build's.
	Odds, Ours []engine.Odds
	Timeout    time.Duration
	Log        string
}

// Last returns the request that showed the fault, or an empty one.
func (r Recipe) Last() engine.Request {
	if len(r.Steps) == 0 {
		return engine.Request{}
	}
	return r.Steps[len(r.Steps)-1][r.Shown]
}

// An Exhibit is the failure to write up.
type Exhibit struct {
	Outcome
	Setup Setup
	trial Trial
	// Cure names a toggle with which the same request passed, and Cured is that command.
	Cure  string
	Cured Recipe
	// Rounds is how often the requests must be sent to be fairly sure of seeing it.
	Rounds int
}
