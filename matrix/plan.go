// Package matrix turns a plan, from a file or from flags, into a validated and
// ordered list of cells.
//
// A [Plan] is what the user wrote. [Plan.Expand] checks it against the files
// that it names and gives a [Matrix].
package matrix

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// A Plan is a plan as written. Fields of type any take the several forms that
// people write, such as one value or a list; nil leaves the default.
type Plan struct {
	Reference       string `toml:"reference,omitempty" json:"reference,omitempty"`
	ReferenceBudget any    `toml:"reference_budget,omitempty" json:"reference_budget,omitempty"`
	Baseline        string `toml:"baseline,omitempty" json:"baseline,omitempty"`
	Repetitions     any    `toml:"repetitions,omitempty" json:"repetitions,omitempty"`
	Precision       any    `toml:"precision,omitempty" json:"precision,omitempty"`
	Timeout         any    `toml:"timeout,omitempty" json:"timeout,omitempty"`
	Slower          any    `toml:"slower,omitempty" json:"slower,omitempty"`
	MaxDrift        any    `toml:"max_drift,omitempty" json:"max_drift,omitempty"`
	Workloads       any    `toml:"workloads,omitempty" json:"workloads,omitempty"`
	BeyondContext   bool   `toml:"beyond_trained_context,omitempty" json:"beyond_trained_context,omitempty"`
	// Bench marks a plan made from llama-bench's flags. No plan file can set it.
	Bench bool `toml:"-" json:"bench,omitempty"`

	Builds  []BuildSpec `toml:"build,omitempty" json:"build,omitempty"`
	Models  []ModelSpec `toml:"model,omitempty" json:"model,omitempty"`
	Matrix  Table       `toml:"matrix,omitempty" json:"matrix,omitempty"`
	Groups  []Table     `toml:"group,omitempty" json:"group,omitempty"`
	Exclude []Table     `toml:"exclude,omitempty" json:"exclude,omitempty"`
	Cases   []CaseSpec  `toml:"case,omitempty" json:"case,omitempty"`

	// file is the plan's file, and origins says where each key was written, by paths such as "build.0.path".
	file    string
	origins map[string]string
}

// A Table maps keys to one value or to a list of them.
type Table map[string]any

// A BuildSpec is one [[build]].
type BuildSpec struct {
	Name          string   `toml:"name,omitempty" json:"name,omitempty"`
	Path          string   `toml:"path,omitempty" json:"path,omitempty"`
	Device        string   `toml:"device,omitempty" json:"device,omitempty"`
	Env           Table    `toml:"env,omitempty,inline" json:"env,omitempty"`
	Args          []string `toml:"args,omitempty" json:"args,omitempty"`
	Wrapper       []string `toml:"wrapper,omitempty" json:"wrapper,omitempty"`
	AllowSoftware bool     `toml:"allow_software,omitempty" json:"allow_software,omitempty"`
}

// A ModelSpec is one [[model]].
type ModelSpec struct {
	Name    string `toml:"name,omitempty" json:"name,omitempty"`
	Path    string `toml:"path,omitempty" json:"path,omitempty"`
	Builtin string `toml:"builtin,omitempty" json:"builtin,omitempty"`
	Quants  any    `toml:"quants,omitempty" json:"quants,omitempty"`
	MMProj  string `toml:"mmproj,omitempty" json:"mmproj,omitempty"`
}

// A CaseSpec is one [[case]].
type CaseSpec struct {
	Name        string        `toml:"name,omitempty" json:"name,omitempty"`
	Model       string        `toml:"model,omitempty" json:"model,omitempty"`
	MessageSpec               // A lone user turn may stand in the case itself.
	Prompt      string        `toml:"prompt,omitempty" json:"prompt,omitempty"`
	Messages    []MessageSpec `toml:"messages,omitempty" json:"messages,omitempty"`
	Expect      string        `toml:"expect,omitempty" json:"expect,omitempty"`
	Gen         int           `toml:"gen,omitempty" json:"gen,omitempty"`
}

// A MessageSpec is one turn of a case: the file's text, then Text, after the image.
type MessageSpec struct {
	Role  string `toml:"role,omitempty" json:"role,omitempty"`
	Text  string `toml:"text,omitempty" json:"text,omitempty"`
	File  string `toml:"file,omitempty" json:"file,omitempty"`
	Image string `toml:"image,omitempty" json:"image,omitempty"`
}

// AddBuild adds a build given as [NAME=]PATH, or gives the plan's build of that name a new path.
func (p *Plan) AddBuild(arg string) {
	name, path, named := strings.Cut(arg, "=")
	if !named || strings.ContainsAny(name, `/\`) {
		name, path = "", arg
	}
	i := slices.IndexFunc(p.Builds, func(b BuildSpec) bool { return name != "" && b.Name == name })
	if i < 0 || p.origins[at("build", i)] == "--build" {
		i, p.Builds = len(p.Builds), append(p.Builds, BuildSpec{Name: name})
		p.FromFlag(at("build", i), "--build")
	}
	p.Builds[i].Path = absolute(".", path)
	p.FromFlag(at("build", i, "path"), "--build")
}

// AddModel adds a model given as a path, a glob or the name of a built-in model.
func (p *Plan) AddModel(arg string) {
	p.FromFlag(at("model", len(p.Models)), "--model")
	if isBuiltin(arg) {
		p.Models = append(p.Models, ModelSpec{Builtin: arg})
	} else {
		p.Models = append(p.Models, ModelSpec{Path: absolute(".", arg)})
	}
}

// SetQuants replaces the quants of every model.
func (p *Plan) SetQuants(quants []string) {
	p.fillDefaults()
	for i := range p.Models {
		p.Models[i].Quants = quants
		p.FromFlag(at("model", i, "quants"), "--quants")
	}
}

// AllowSoftware lets a software device count as a GPU in every build.
func (p *Plan) AllowSoftware() {
	p.fillDefaults()
	for i := range p.Builds {
		p.Builds[i].AllowSoftware = true
	}
}

// SetAxis replaces one axis of the matrix with a flag's values.
func (p *Plan) SetAxis(key string, values []string) {
	if p.Matrix == nil {
		p.Matrix = Table{}
	}
	p.Matrix[key] = values
	p.FromFlag(at("matrix", key), "--"+strings.ReplaceAll(key, "_", "-"))
}

// FromFlag records that a key's value came from a flag, for messages about it.
func (p *Plan) FromFlag(key, flag string) {
	if p.origins == nil {
		p.origins = map[string]string{}
	}
	p.origins[key] = flag
}

func (p *Plan) fillDefaults() {
	if len(p.Builds) == 0 {
		p.Builds = []BuildSpec{{}}
	}
	if len(p.Models) == 0 {
		p.Models = []ModelSpec{{Builtin: "probe"}}
	}
}

// at returns the path of a key, such as "build.0.path".
func at(parts ...any) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = fmt.Sprint(part)
	}
	return strings.Join(texts, ".")
}

// errorf returns an error that begins with where the key, or the nearest table around it, was written.
func (p *Plan) errorf(key, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	for ; key != ""; key = key[:max(0, strings.LastIndex(key, "."))] {
		if origin, ok := p.origins[key]; ok {
			return fmt.Errorf("%s: %w", origin, err)
		}
	}
	if p.file != "" {
		return fmt.Errorf("%s: %w", p.file, err)
	}
	return err
}

// dir is the folder that the plan's relative paths start from.
func (p *Plan) dir() string { return filepath.Dir(p.file) }

// Redacted returns a copy of the plan without its secrets.
func (p Plan) Redacted() Plan {
	p.Builds = slices.Clone(p.Builds)
	for i, b := range p.Builds {
		env := Table{}
		for name, value := range b.Env {
			env[name] = engine.RedactValue(name, fmt.Sprint(value))
		}
		p.Builds[i].Env, p.Builds[i].Args, p.Builds[i].Wrapper = env, engine.RedactArgs(b.Args), engine.RedactArgs(b.Wrapper)
	}
	return p
}
