package matrix

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/matrix/internal/apps"
)

const backendVariable = "GGML_BACKEND_PATH"

// findApp locates a build's app. If a stored plan's server is gone, it keeps to that flavour.
func (p *Plan) findApp(spec *BuildSpec) error {
	asked := spec.Flavour
	if spec.Resolved != nil {
		asked = spec.Resolved.Flavour
	}
	e, note, err := apps.Find(spec.App, asked, p.gpus())
	if err == nil {
		spec.Fetched = e.Server
		p.settle(spec, &Resolved{Flavour: e.Flavour, Libraries: e.Libraries, Backend: e.Backend, Notes: []string{note}})
	}
	return err
}

// addLibraries sets the variables that an app gives its server. The plan's own backend wins, and its library path follows the app's.
func (b *Build) addLibraries(r *Resolved) {
	if len(r.Libraries) == 0 {
		return
	}
	variable, folders := apps.LibraryVariable(), slices.Clone(r.Libraries)
	if rest := b.Environment()[variable]; rest != "" {
		folders = append(folders, rest)
	}
	b.ownEnv, b.Env = b.Env, maps.Clone(b.Env)
	// On Windows, Path is PATH.
	maps.DeleteFunc(b.Env, func(name, _ string) bool { return strings.EqualFold(name, variable) })
	b.Env[variable] = strings.Join(folders, string(os.PathListSeparator))
	if r.Backend != "" {
		b.Env[backendVariable] = cmp.Or(b.Env[backendVariable], r.Backend)
	}
}

// WithServer returns the build with another program in it, and without any app's libraries, which that program would load in place of its own.
func (b Build) WithServer(server string) *Build {
	if b.Server = server; b.ownEnv != nil {
		b.Env, b.ownEnv = b.ownEnv, nil
	}
	return &b
}

// ollamaFiles opens a model that Ollama holds. A stored plan keeps its blobs for as long as Ollama does.
func (spec *ModelSpec) ollamaFiles() (files []*ModelFile, err error) {
	if spec.Ollama, err = substitute(spec.Ollama); err != nil {
		return nil, err
	}
	if !spec.isFetched() {
		held, err := apps.OllamaModel(spec.Ollama)
		if err != nil {
			return nil, err
		}
		spec.Ollama, spec.Fetched, spec.FetchedMMProj = held.Name, []string{held.File}, ""
		if spec.MMProj == "" {
			spec.FetchedMMProj = held.Projector
		}
	}
	if files, err = matchFiles(spec.Fetched[0]); err != nil {
		return nil, err
	}
	// A blob is named by its hash. A tag such as 4b-it-q8_0 says what a file's name would.
	f := files[0]
	f.Name, f.Quant = describeFile(strings.ReplaceAll(path.Base(spec.Ollama), ":", "-"), f.GGUF.Quant)
	return files, nil
}
