package starter

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/llamaqual/llamaqual/matrix"
)

const (
	// enabledModels is how many of the models found are switched on, so that the first run is short.
	enabledModels = 3
	listedModels  = 30
)

// A Request says what a plan is made from.
type Request struct {
	// Builds and Models are as for --build and -m. Where none is given, Dir is searched, and for a build PATH too.
	Builds, Models []string
	Dir            string
	// File is where the plan will lie. Paths below its folder are written relative to it.
	File string
	GPUs []GPU
	// Host serves to check a build that is a release or an app.
	Host matrix.Host
}

// A GPU is one hardware GPU. MemoryBytes is 0 if unknown.
type GPU struct {
	Name        string
	MemoryBytes int64
}

type model struct {
	matrix.ModelSpec
	bytes int64
	// Off leaves the model commented out.
	Off bool
	// Large marks one that does not fit in the GPUs' memory.
	Large bool
}

// theProbe is in every plan, as its right answers are known with no reference.
var theProbe = model{ModelSpec: matrix.ModelSpec{Builtin: "probe"}}

//go:embed plan.toml.tmpl
var planTemplate string

// Write writes a commented plan that is ready to run.
func Write(ctx context.Context, w io.Writer, r Request) error {
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		return err
	}
	var servers, files []string
	if len(r.Builds) == 0 || len(r.Models) == 0 {
		servers, files = search(dir)
	}
	plan := &matrix.Plan{}
	plan.RunOn(r.Host)
	for _, build := range r.Builds {
		plan.AddBuild(build)
	}
	if len(r.Builds) == 0 {
		if plan.Builds = usableBuilds(servers); len(plan.Builds) == 0 {
			return errors.New("there is no llama-server on PATH, or in or near this folder; name a llama.cpp build with --build PATH, or have one fetched with --build latest")
		}
	}
	for _, m := range r.Models {
		plan.AddModel(m)
	}
	// The check fills in what it finds, so the plan as given is kept apart.
	builds, models := slices.Clone(plan.Builds), []model{}
	for _, spec := range plan.Models {
		models = append(models, model{ModelSpec: spec})
	}
	checked, err := plan.Preview(ctx)
	if err != nil {
		return err
	}
	for i := range builds {
		builds[i].Name = checked.Builds[i].Name
	}
	if len(r.Models) == 0 {
		models = r.choose(ctx, usableModels(files), plan.Builds[:1])
	} else if !slices.ContainsFunc(checked.Files, func(f *matrix.ModelFile) bool { return strings.EqualFold(f.Name, theProbe.Builtin) }) {
		models = slices.Insert(models, 0, theProbe)
	}
	return r.render(w, builds, models)
}

// choose keeps the models that a plan accepts, after the probe, and renames any that would share a name and quant.
func (r Request) choose(ctx context.Context, found []model, builds []matrix.BuildSpec) []model {
	models, taken := []model{theProbe}, names{}
	taken.claim("probe", "F16")
	var memory int64
	for _, gpu := range r.GPUs {
		memory += gpu.MemoryBytes
	}
	for _, m := range found[:min(len(found), listedModels)] {
		checked, err := (&matrix.Plan{Builds: slices.Clone(builds), Models: []matrix.ModelSpec{m.ModelSpec}}).Preview(ctx)
		if err != nil {
			continue
		}
		m.Name, m.Large = taken.claim(checked.Files[0].Name, checked.Files[0].Quant), memory > 0 && m.bytes > memory
		m.Off = m.Large || len(models) > enabledModels
		models = append(models, m)
	}
	return models
}

type names map[[2]string]bool

// claim returns name, numbered if it is already in use within the scope.
func (n names) claim(name, scope string) string {
	free := name
	for i := 2; n[[2]string{strings.ToLower(free), scope}]; i++ {
		free = fmt.Sprint(name, "-", i)
	}
	n[[2]string{strings.ToLower(free), scope}] = true
	return free
}

func (r Request) render(w io.Writer, builds []matrix.BuildSpec, models []model) error {
	home, err := filepath.Abs(filepath.Dir(r.File))
	if err != nil {
		return err
	}
	t := template.Must(template.New("plan").Funcs(template.FuncMap{
		"quote": quote,
		"gib":   func(bytes int64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30)) },
		"line":  func(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsControl), " ") },
		"near": func(path string) string {
			if relative, err := filepath.Rel(home, path); err == nil && filepath.IsLocal(relative) && !strings.HasPrefix(relative, "~") {
				return filepath.ToSlash(relative)
			}
			return path
		},
	}).Parse(planTemplate))
	return t.Execute(w, map[string]any{"File": filepath.Base(r.File), "Builds": builds, "Models": models, "GPUs": r.GPUs})
}

// quote returns s as a TOML string on one line.
func quote(s string) (string, error) {
	line, err := toml.Marshal(map[string]string{"k": s})
	return strings.TrimSpace(strings.TrimPrefix(string(line), "k = ")), err
}
