// Package matrix turns a plan, from a file or from flags, into a validated and
// ordered list of cells.
//
// A [Plan] is what the user wrote. [Plan.Fetch] downloads what it names, and
// [Plan.Expand] checks it against the files and gives a [Matrix].
package matrix

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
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
	// Soak is nil but in a plan that MakeSoak made.
	Soak *Soak `toml:"-" json:"soak,omitempty"`

	Builds   []BuildSpec  `toml:"build,omitempty" json:"build,omitempty"`
	Models   []ModelSpec  `toml:"model,omitempty" json:"model,omitempty"`
	Matrix   Table        `toml:"matrix,omitempty" json:"matrix,omitempty"`
	Groups   []Table      `toml:"group,omitempty" json:"group,omitempty"`
	Excludes []Table      `toml:"exclude,omitempty" json:"exclude,omitempty"`
	Cases    []CaseSpec   `toml:"case,omitempty" json:"case,omitempty"`
	Waivers  []Table      `toml:"waive,omitempty" json:"waive,omitempty"`
	Toggles  []ToggleSpec `toml:"toggle,omitempty" json:"toggle,omitempty"`

	// file is the plan's file, and origins says where each key was written, by paths such as "build.0.path".
	file    string
	origins map[string]string
	// notes go on the record of every build.
	notes []string
	// client is kept apart from the fields that are stored, since it may hold a token.
	client fetch.Client
	host   Host
	// previewing keeps a dry run from pulling an image.
	previewing bool
	// images and servers hold what each was found to be, so that it is asked once.
	images  map[string]*engine.Image
	servers map[string]*engine.Remote
}

// A Table maps keys to one value or to a list of them.
type Table map[string]any

// A BuildSpec is one [[build]].
type BuildSpec struct {
	Name          string   `toml:"name,omitempty" json:"name,omitempty"`
	Path          string   `toml:"path,omitempty" json:"path,omitempty"`
	URL           string   `toml:"url,omitempty" json:"url,omitempty"`
	Release       string   `toml:"release,omitempty" json:"release,omitempty"`
	Repo          string   `toml:"repo,omitempty" json:"repo,omitempty"`
	App           string   `toml:"app,omitempty" json:"app,omitempty"`
	Image         string   `toml:"image,omitempty" json:"image,omitempty"`
	Server        string   `toml:"server,omitempty" json:"server,omitempty"`
	Flavour       string   `toml:"flavour,omitempty" json:"flavour,omitempty"`
	SHA256        string   `toml:"sha256,omitempty" json:"sha256,omitempty"`
	Device        string   `toml:"device,omitempty" json:"device,omitempty"`
	Env           Table    `toml:"env,omitempty,inline" json:"env,omitempty"`
	Args          []string `toml:"args,omitempty" json:"args,omitempty"`
	Wrapper       []string `toml:"wrapper,omitempty" json:"wrapper,omitempty"`
	AllowSoftware bool     `toml:"allow_software,omitempty" json:"allow_software,omitempty"`
	// Fetched is the llama-server that Fetch unpacked from the archive, URL or release, or that the app has.
	Fetched string `toml:"-" json:"fetched,omitempty"`
	// Resolved is nil but for a release or an app.
	Resolved *Resolved `toml:"-" json:"resolved,omitempty"`
}

// A ModelSpec is one [[model]].
type ModelSpec struct {
	Name   string `toml:"name,omitempty" json:"name,omitempty"`
	Path   string `toml:"path,omitempty" json:"path,omitempty"`
	HF     string `toml:"hf,omitempty" json:"hf,omitempty"`
	HFFile string `toml:"hf_file,omitempty" json:"hf_file,omitempty"`
	Ollama string `toml:"ollama,omitempty" json:"ollama,omitempty"`
	// Served is the name by which a running server knows a model that is not here.
	Served  string `toml:"served,omitempty" json:"served,omitempty"`
	Builtin string `toml:"builtin,omitempty" json:"builtin,omitempty"`
	Quants  any    `toml:"quants,omitempty" json:"quants,omitempty"`
	MMProj  string `toml:"mmproj,omitempty" json:"mmproj,omitempty"`
	// Slice has the model's slice take its place. Sweep, if not nil, overrules whether the model is swept.
	Slice bool  `toml:"slice,omitempty" json:"slice,omitempty"`
	Sweep *bool `toml:"sweep,omitempty" json:"sweep,omitempty"`
	// Fetched and FetchedMMProj are the files that Fetch took from the repository, or that Ollama holds.
	Fetched       []string `toml:"-" json:"fetched,omitempty"`
	FetchedMMProj string   `toml:"-" json:"fetched_mmproj,omitempty"`
}

// A ToggleSpec is one [[toggle]].
type ToggleSpec struct {
	Name    string   `toml:"name,omitempty" json:"name,omitempty"`
	Env     Table    `toml:"env,omitempty,inline" json:"env,omitempty"`
	Args    []string `toml:"args,omitempty" json:"args,omitempty"`
	Backend string   `toml:"backend,omitempty" json:"backend,omitempty"`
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
// PATH is a folder, an archive or a URL, or else a release or an app with any :FLAVOUR.
func (p *Plan) AddBuild(arg string) {
	name, path, named := strings.Cut(arg, "=")
	if !named || strings.ContainsAny(name, `/\`) {
		name, path = "", arg
	}
	i := slices.IndexFunc(p.Builds, func(b BuildSpec) bool { return name != "" && strings.EqualFold(p.nameOf(b), name) })
	if i < 0 || p.origins[at("build", i)] == "--build" {
		i, p.Builds = len(p.Builds), append(p.Builds, BuildSpec{Name: name})
		p.FromFlag(at("build", i), "--build")
	}
	b := &p.Builds[i]
	b.Name = cmp.Or(b.Name, name)
	b.setSource(path)
	for _, key := range []string{"path", "url", "release", "app", "image", "server"} {
		p.FromFlag(at("build", i, key), "--build")
	}
}

func (spec *BuildSpec) setSource(arg string) {
	spec.Image, spec.Server = "", ""
	if spec.Path, spec.URL, spec.SHA256, spec.Fetched, spec.Resolved = "", "", "", "", nil; spec.setNamed(arg) {
		return
	}
	if spec.Release, spec.App, spec.Flavour, spec.Repo = "", "", "", ""; strings.HasPrefix(arg, serverPrefix) && !isOnDisk(arg) {
		spec.Server = arg[len(serverPrefix):]
	} else if ref, ok := strings.CutPrefix(arg, "image:"); ok && !isOnDisk(arg) {
		spec.Image = ref
	} else if fetch.IsURL(arg) {
		spec.URL = arg
	} else if arg != "" {
		spec.Path = absolute(".", arg)
	}
}

// nameOf returns the name that a build has or, unless it is an archive, will be given.
func (p *Plan) nameOf(b BuildSpec) string {
	if b.Name != "" || b.Path == "" {
		return cmp.Or(b.Name, b.defaultName())
	}
	return nameOfBuild(filepath.Join(absolute(p.dir(), b.Path), "llama-server"))
}

// Offline has Fetch use only what the cache has.
func (p *Plan) Offline() { p.client.Offline = true }

// AddModel adds a model given as a path, a glob, hf:OWNER/REPO[:QUANT], ollama:NAME[:TAG] or the name of a built-in model.
func (p *Plan) AddModel(arg string) {
	p.FromFlag(at("model", len(p.Models)), "--model")
	spec := ModelSpec{Path: absolute(".", arg)}
	repo, onHub := strings.CutPrefix(arg, "hf:")
	switch name, inOllama := strings.CutPrefix(arg, "ollama:"); {
	case onHub:
		spec = ModelSpec{HF: repo}
	case inOllama && name != "" && !isOnDisk(arg):
		spec = ModelSpec{Ollama: name}
	case isBuiltin(arg):
		spec = ModelSpec{Builtin: arg}
	case p.attaches() && arg != "" && !isOnDisk(arg) && !strings.ContainsAny(arg, "*?"):
		spec = ModelSpec{Served: arg}
	}
	p.Models = append(p.Models, spec)
}

// SetQuants replaces the quants of every model.
func (p *Plan) SetQuants(quants []string) {
	p.fillDefaults()
	for i := range p.Models {
		p.Models[i].Quants = quants
		if hf, err := substitute(p.Models[i].HF); err == nil {
			p.Models[i].HF, _, _ = strings.Cut(hf, ":")
		}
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

// SetAxis replaces one axis, in the matrix and in every group, with a flag's values.
func (p *Plan) SetAxis(key string, values []string) {
	if p.Matrix == nil {
		p.Matrix = Table{}
	}
	for _, table := range append([]Table{p.Matrix}, p.Groups...) {
		maps.DeleteFunc(table, func(written string, _ any) bool { return plainKey(written) == key })
	}
	for i := range p.Groups {
		delete(p.origins, at("group", i, key))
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
	if len(p.Models) == 0 && !p.attaches() {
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

// plainKey returns a key of a table in its one spelling.
func plainKey(written string) string { return strings.ToLower(strings.ReplaceAll(written, "-", "_")) }

// origin returns where the key, or the nearest table around it, was written.
func (p *Plan) origin(key string) string {
	for ; key != ""; key = key[:max(0, strings.LastIndex(key, "."))] {
		if origin, ok := p.origins[key]; ok {
			return origin
		}
	}
	return p.file
}

// errorf returns an error that begins with the key's origin.
func (p *Plan) errorf(key, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if origin := p.origin(key); origin != "" {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return err
}

// dir is the folder that the plan's relative paths start from.
func (p *Plan) dir() string { return filepath.Dir(p.file) }
