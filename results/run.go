package results

import (
	"encoding/json"
	"time"
)

// Format is the version of the stored run that this release writes.
const Format = 1

// A Run is a manifest and its cells.
type Run struct {
	Manifest
	Verdict Outcome `json:"verdict"`
	Cells   []Cell  `json:"cells"`
	// Dir is the folder that Open read the run from.
	Dir string `json:"-"`
	// Bandwidth, in bytes a second, is the user's figure for the memory that held the weights. Zero leaves it to the GPU's name.
	Bandwidth float64 `json:"-"`
}

// A Manifest says what a run set out to do, and on what.
type Manifest struct {
	Format  int       `json:"format"`
	Tool    string    `json:"tool,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Finished is zero if the run was interrupted or is still going.
	Finished time.Time `json:"finished,omitzero"`
	// Imported marks a run that was read from a llama-bench file.
	Imported bool `json:"imported,omitempty"`
	// Logs is the number of files that an imported run was gathered from, and 0 for a file that was read alone.
	Logs int `json:"logs,omitempty"`
	// Host is the machine's name.
	Host string `json:"host,omitempty"`
	// Shard is nil for a run of a whole plan.
	Shard *Shard `json:"shard,omitempty"`
	// Baseline names one of Builds. BaselineRun is instead the folder of the stored run that served as one.
	Baseline    string `json:"baseline,omitempty"`
	BaselineRun string `json:"baseline_run,omitempty"`
	// Notes concern the whole run, such as a waiver that matched nothing.
	Notes []string `json:"notes,omitempty"`
	// Slower is the loss of speed that counts as a regression: 0.05 is 5%.
	Slower float64 `json:"slower,omitempty"`
	Strict bool    `json:"strict,omitempty"`
	// Plan is the plan with its defaults and paths resolved, and without secrets.
	Plan   json.RawMessage `json:"plan,omitempty"`
	Builds []Build         `json:"builds"`
	Models []Model         `json:"models,omitempty"`
}

// A Shard is one part of a plan that was split among machines.
type Shard struct {
	// Index counts from 1 to Count.
	Index int `json:"index"`
	Count int `json:"count"`
	// Plan is a digest of the whole plan's cells, the same in every shard.
	Plan string `json:"plan"`
}

// A Build is one llama.cpp build with its driver and environment.
type Build struct {
	Name string `json:"name"`
	// Verdict is derived by Run.Judge.
	Verdict Outcome `json:"verdict,omitempty"`
	// Findings are those of the probe that runs before the build's cells.
	Findings []Finding `json:"findings,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
	Stack    Stack     `json:"stack"`
}

// ProbeCell returns a stand-in for the probe that runs before the build's cells, to follow it as they are followed.
func (b Build) ProbeCell() *Cell {
	return &Cell{ID: b.Name, Key: "(first probe)", Build: b.Name, Verdict: Worst(b.Findings).Verdict, Findings: b.Findings}
}

// A Model is one model file, or the parts of a split one.
type Model struct {
	Name    string `json:"name"`
	Quant   string `json:"quant"`
	Path    string `json:"path,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Builtin bool   `json:"builtin,omitempty"`
	// Label and QuantLabel are what people call an imported model, where the name of its file or log tells.
	Label      string `json:"label,omitempty"`
	QuantLabel string `json:"quant_label,omitempty"`
	// Type describes it as llama-bench does: "llama 8B Q4_K - Medium".
	Type   string `json:"type,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
	Params int64  `json:"params,omitempty"`
	// TokenBytes are the weights that are read to generate a token, and 0 if that is unknown.
	TokenBytes int64 `json:"token_bytes,omitempty"`
	// Layers counts the output layer too, as -ngl does.
	Layers int `json:"layers,omitempty"`
	// WeightTypes are the tensor types of its matrices: most quants are mixtures.
	WeightTypes []string `json:"weight_types,omitempty"`
	// Traits are what sets a built-in model apart from its family, such as its head size.
	Traits map[string]string `json:"traits,omitempty"`
}
