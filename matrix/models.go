package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// A ModelFile is one quant of one model.
type ModelFile struct {
	Name, Quant string
	// GGUF is the file's header or, while ToMake is set, that of the file to make it from.
	GGUF   *gguf.Model
	ToMake bool
	MMProj string
	// Builtin names the member of the probe's family that this is, or is empty for a user's file.
	Builtin string
	// Sweep is the plan's word on whether it is swept, or nil.
	Sweep *bool

	// Served holds how each running server has it, by the name of that build. asked is the name that the plan gave for them.
	Served map[string]*engine.Served
	asked  string

	// blame says where the plan asked for this quant.
	blame func(error) error
}

// Blame prefixes err with where the plan asked for this quant.
func (f *ModelFile) Blame(err error) error { return f.blame(err) }

var builtins = probe.Names()

// noProjector as mmproj leaves out the projector that a repository has.
const noProjector = "none"

func isBuiltin(name string) bool {
	_, ok := find(builtins, name)
	return ok
}

func (p *Plan) models(pending *downloads) ([]*ModelFile, error) {
	var all []*ModelFile
	for i := range p.Models {
		files, key, err := p.model(&p.Models[i], pending)
		if err != nil {
			return nil, p.errorf(at("model", i, key), "%w", err)
		}
		for _, f := range files {
			f.blame = func(err error) error { return p.errorf(at("model", i, "quants"), "%w", err) }
			if j := slices.IndexFunc(all, func(g *ModelFile) bool { return g.Name == f.Name && g.Quant == f.Quant }); j >= 0 {
				return nil, p.errorf(at("model", i), "%w", sameFiles(all[j], f))
			}
			all = append(all, f)
		}
	}
	return all, nil
}

func sameFiles(a, b *ModelFile) error {
	if a.GGUF == nil || b.GGUF == nil {
		return fmt.Errorf("two models are named %s; keep one, or give each a [[model]] with its own name", a.Name)
	}
	return fmt.Errorf("%s and %s are both %s %s; give each a [[model]] with its own name", a.GGUF.Files[0], b.GGUF.Files[0], a.Name, a.Quant)
}

// model checks one model and writes its paths back. key is the one at fault.
func (p *Plan) model(spec *ModelSpec, pending *downloads) (files []*ModelFile, key string, err error) {
	if err := checkName(spec.Name); err != nil {
		return nil, "name", err
	}
	if key, err := spec.checkSource(); err != nil {
		return nil, key, err
	}
	switch {
	case spec.Served != "":
		name := nameFrom(spec.Served)
		return []*ModelFile{{Name: cmp.Or(spec.Name, name), asked: spec.Served}}, "", nil
	case spec.HF != "":
		key = "hf"
		files, err = pending.hubFiles(spec)
	case spec.Ollama != "":
		key = "ollama"
		files, err = spec.ollamaFiles()
	case spec.Builtin != "":
		key = "builtin"
		files, err = p.builtinFiles(spec.Builtin)
	default:
		key = "path"
		if spec.Path, err = p.path(spec.Path); err == nil {
			files, err = matchFiles(spec.Path)
		}
	}
	if err != nil {
		return nil, key, err
	}
	mmproj, err := p.projector(spec, pending)
	if err != nil {
		return nil, "mmproj", err
	}
	for _, f := range files {
		if f.MMProj, f.Sweep = mmproj, spec.Sweep; spec.Name != "" {
			f.Name = spec.Name
		}
	}
	if files, err = chooseQuants(files, spec.Quants); err != nil || !spec.Slice || spec.Builtin != "" {
		return files, "quants", err
	}
	return files, key, takeSlices(files, pending != nil)
}

func (spec *ModelSpec) checkSource() (key string, err error) {
	switch sources := slices.DeleteFunc([]string{spec.Path, spec.HF, spec.Ollama, spec.Builtin, spec.Served}, func(s string) bool { return s == "" }); {
	case len(sources) != 1:
		return "", errors.New(`give the model one of path = "FILE.gguf", hf = "owner/repo", ollama = "name:tag" and builtin = "probe"`)
	case spec.HFFile != "" && spec.HF == "":
		return "hf_file", errors.New(`hf_file names a file of a repository; add hf = "owner/repo", or use path`)
	case fetch.IsURL(spec.Path):
		return "path", errors.New(`a model's path cannot be a web address; use hf = "owner/repo", or download the file`)
	}
	return "", nil
}

func (p *Plan) builtinFiles(written string) ([]*ModelFile, error) {
	if p.Soak != nil && written == probe.Ballast {
		return p.Soak.ballastFiles()
	}
	name, ok := find(builtins, written)
	if !ok {
		return nil, unknownName("built-in model", written, builtins)
	}
	model, err := engine.Builtin(name)
	if err != nil {
		return nil, err
	}
	return []*ModelFile{{Name: name, Quant: model.Quant, GGUF: model, Builtin: name}}, nil
}

func (p *Plan) projector(spec *ModelSpec, pending *downloads) (path string, err error) {
	switch chosen := pending.of(spec); {
	case chosen != nil && chosen.projector != nil:
		return chosen.projector.Path, nil
	case spec.FetchedMMProj != "":
		_, err := openModel(spec.FetchedMMProj)
		return spec.FetchedMMProj, err
	case spec.MMProj == "", strings.EqualFold(spec.MMProj, noProjector):
		return "", nil
	case spec.Builtin != "" && strings.EqualFold(spec.MMProj, "builtin"):
		return engine.ProbeProjector()
	}
	if spec.MMProj, err = p.path(spec.MMProj); err != nil {
		return "", err
	}
	projector, err := openModel(spec.MMProj)
	if err == nil && projector.Arch != "clip" {
		return "", fmt.Errorf("%s is a model, not a projector; give the mmproj file that came with it", spec.MMProj)
	}
	return spec.MMProj, err
}
