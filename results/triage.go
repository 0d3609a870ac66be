package results

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// A Triage is what experiments have shown about a run's failures. It changes none of the run's verdicts.
type Triage struct {
	Format int `json:"format"`
	// Dir holds this record, the engines' logs and the bundles.
	Dir      string   `json:"dir,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Cells has one entry for each fault, under the cell that stood for it.
	Cells []*Fault `json:"cells"`
}

// A Fault is a group of failed cells that look alike, and what was learnt from one of them.
type Fault struct {
	ID string `json:"id"`
	// Alike are the ids of the group's other cells.
	Alike   []string    `json:"alike,omitempty"`
	Finding Finding     `json:"finding"`
	Status  FaultStatus `json:"status"`
	// Witness, if not nil, is the smaller model on which the experiments were made.
	Witness *Witness `json:"witness,omitempty"`
	// Unfinished says why experiments are missing, and is empty if none is.
	Unfinished string `json:"unfinished,omitempty"`
	// Summary is the finding in three sentences, or fewer if it was not reproduced.
	Summary []string `json:"summary"`
	// Pattern is what the run's matrix shows by itself, such as "only Q4_K_M".
	Pattern []string `json:"pattern,omitempty"`
	// Failed of Tried fresh processes showed the fault, each given the request up to Rounds times.
	Failed int `json:"failed"`
	Tried  int `json:"tried"`
	Rounds int `json:"rounds,omitempty"`

	// ShortestFailing is a prompt's length in tokens, and nil if the length was not narrowed.
	ShortestFailing *int `json:"shortest_failing"`
	// Onset is the position, prompt included, at which that request's output first went wrong.
	Onset int `json:"onset,omitempty"`
	// Shape is "threshold", "some-lengths" or "every-length".
	Shape            string `json:"shape,omitempty"`
	RoundLengthsPass bool   `json:"round_lengths_pass,omitempty"`
	// FewestLayers is the lowest ngl that was seen to fail.
	FewestLayers *int `json:"fewest_layers,omitempty"`
	// Cures names the toggles with which the fault was gone.
	Cures []string `json:"cures"`
	// FirstBad is empty unless bisection found a good build before a bad one.
	FirstBad string `json:"first_bad,omitempty"`
	LastGood string `json:"last_good,omitempty"`
	// Commits is the address of the commits between those two, if both are releases.
	Commits string `json:"commits,omitempty"`
	// Culprit is nil unless the fault was pinned on an operation.
	Culprit *Culprit `json:"culprit,omitempty"`
	// NoCulprit says what the search for one came to instead.
	NoCulprit string `json:"no_culprit,omitempty"`

	Experiments []Experiment `json:"experiments,omitempty"`
	Notes       []string     `json:"notes,omitempty"`
	// Bundle is the folder with the scripts and the issue text, and Archive the same as one file. Both are within Dir.
	Bundle  string `json:"bundle,omitempty"`
	Archive string `json:"archive,omitempty"`
}

// A Witness is a built-in model or a slice that shows the fault of a user's model.
type Witness struct {
	Model string `json:"model"`
	Quant string `json:"quant"`
	// Confirmed is set if the user's model failed again, and then passed with what cures the witness.
	Confirmed bool `json:"confirmed"`
}

// A Culprit is the operation that a fault lies in.
type Culprit struct {
	// Op is ggml's name for it, such as "MUL_MAT".
	Op string `json:"op"`
	// Tensors are the kinds that show the fault when nothing else is on the device, such as "attn_q".
	// If Together is set, none does by itself. There are none for an operation without weights.
	Tensors  []string `json:"tensors"`
	Together bool     `json:"together,omitempty"`
	// Type is theirs, such as "q4_K". Several are joined by commas.
	Type string `json:"type"`
	// Least names the fewest tensors that were seen to show it. Shape is that of the first, with the size of a row first; for attention it is the head size.
	Least []string `json:"least,omitempty"`
	Shape []int64  `json:"shape,omitempty"`
	// Batches are the numbers of tokens read at once that fail, and PassingBatches those that do not.
	Batches        []int `json:"batches,omitempty"`
	PassingBatches []int `json:"passing_batches,omitempty"`
	// Node is the first that llama-eval-callback shows to be wrong, as in "Qcur-0 = MUL_MAT".
	Node string `json:"node,omitempty"`
	// Test is the first of the operation's cases that test-backend-ops fails.
	Test string `json:"test,omitempty"`
}

// A FaultStatus says whether a fault showed again.
type FaultStatus string

// The statuses. NotTried is for verdicts that experiments cannot narrow, and for faults that were not reached.
const (
	Reproduced    FaultStatus = "reproduced"
	NotReproduced FaultStatus = "not-reproduced"
	NotTried      FaultStatus = "not-tried"
)

// An Experiment is one variant of the failing request, tried in one or more fresh processes.
type Experiment struct {
	// Kind is "control", "toggle", "length", "ngl", "bisect", "kernel" or "confirm".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Verdict is Error if the experiment tells nothing.
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"`
	Tries   int     `json:"tries"`
	// Speed maps "pp" and "tg" to the speed with a cure over that without it.
	Speed map[string]float64 `json:"speed,omitempty"`
}

const triageFolder = "triage"

// CreateTriage makes the next numbered folder under a run's triage/, and returns it with its path.
func CreateTriage(run string) (Folder, string, error) {
	if err := os.MkdirAll(filepath.Join(run, triageFolder), 0o755); err != nil {
		return Folder{}, "", err
	}
	for n := 1; ; n++ {
		dir := filepath.Join(run, triageFolder, strconv.Itoa(n))
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return Folder{dir}, dir, err
		}
	}
}
