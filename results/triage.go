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

	Experiments []Experiment `json:"experiments,omitempty"`
	Notes       []string     `json:"notes,omitempty"`
	// Bundle is the folder with the scripts and the issue text, within Dir.
	Bundle string `json:"bundle,omitempty"`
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
	// Kind is "control", "toggle", "length", "ngl" or "bisect".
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
