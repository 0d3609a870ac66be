package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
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

func openModel(path string) (*gguf.Model, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; give the path of a GGUF file", path)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; give a GGUF file, or a glob such as %s", path, filepath.Join(path, "*.gguf"))
	}
	return gguf.Open(path)
}

// matchFiles opens the models that a path or glob names, leaving out projectors and later parts.
func matchFiles(pattern string) ([]*ModelFile, error) {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil && strings.ContainsAny(pattern, "*?[") {
		if paths, err = glob(pattern); err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		paths = slices.DeleteFunc(paths, gguf.IsLaterPart)
	}
	var files []*ModelFile
	for _, path := range paths {
		model, err := openModel(path)
		if err != nil {
			return nil, err
		}
		// A glob is for the models that write text.
		if model.Generates() && model.Pooling == 0 || model.Embeds() && path == pattern {
			name, quant := describeFile(path, model.Quant)
			files = append(files, &ModelFile{Name: name, Quant: quant, GGUF: model})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s matches no language model; give a GGUF file, and any projector as mmproj", pattern)
	}
	return files, nil
}

// glob takes the folders that exist as they are, since one may have brackets in its name.
func glob(pattern string) ([]string, error) {
	dir := filepath.Dir(pattern)
	for _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	rest, err := filepath.Rel(dir, pattern)
	if err != nil {
		return nil, err
	}
	paths, err := fs.Glob(os.DirFS(dir), filepath.ToSlash(rest))
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths, err
}

var (
	fileEnding = regexp.MustCompile(`(?i)(-\d{5}-of-\d{5})?\.gguf$`)
	quantName  = regexp.MustCompile(`^\w[\w-]*$`)
	quantLabel = regexp.MustCompile(`(?i)^(.*?)(?:^|[-._])((?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]{1,3}){1,3}|(?:BF16|MXFP4)(?:_R\d+)?|FP?16|FP?32|F8_E\dM\d|MXFP4_MOE|NVFP4))($|[-.].*)`)
)

// describeFile takes the quant from the file's name where it has one: Q4_K_L
// and Q4_K_XL both call themselves Q4_K_M in their headers.
func describeFile(path, stated string) (name, quant string) {
	name, quant = fileEnding.ReplaceAllString(filepath.Base(path), ""), stated
	if m := quantLabel.FindStringSubmatch(name); m != nil {
		// In model-f16-Q4_K_M, the first label says what the file was made from.
		if later := quantLabel.FindStringSubmatch(m[3]); later != nil && !strings.ContainsAny(m[2], "Qq4") {
			m = []string{name, strings.TrimSuffix(name, m[3]) + later[1], later[2], later[3]}
		}
		name, quant = m[1]+m[3], strings.ToUpper(m[2])
		if bits, ok := strings.CutPrefix(quant, "FP"); ok {
			quant = "F" + bits
		}
	}
	if name = nameFrom(name); name == "" {
		name = "model"
	}
	if quant == "" {
		quant = "unknown"
	}
	return name, quant
}

// chooseQuants keeps the quants asked for of each model, and marks the missing ones to be made.
func chooseQuants(files []*ModelFile, written any) ([]*ModelFile, error) {
	quants, err := texts(written)
	if err != nil || len(quants) == 0 {
		return files, err
	}
	var chosen []*ModelFile
	for _, name := range modelNames(files) {
		var done []string
		for _, quant := range quants {
			if quant = strings.ToUpper(strings.TrimSpace(quant)); slices.Contains(done, quant) {
				continue
			}
			f, err := chooseQuant(files, name, quant)
			if err != nil {
				return nil, err
			}
			chosen, done = append(chosen, f), append(done, quant)
		}
	}
	return chosen, nil
}

// unquantized are the types that a missing quant is made from, best first.
var unquantized = []string{"F32", "BF16", "F16"}

func chooseQuant(files []*ModelFile, name, quant string) (*ModelFile, error) {
	if !quantName.MatchString(quant) {
		return nil, fmt.Errorf(`%q is not a quant; list each by itself, as in ["Q4_K_M", "Q8_0"]`, quant)
	}
	for _, source := range append([]string{quant}, unquantized...) {
		if i := slices.IndexFunc(files, func(f *ModelFile) bool { return f.Name == name && f.Quant == source }); i >= 0 {
			f := *files[i]
			f.Quant, f.ToMake = quant, source != quant
			// Giving one name to two models must not quietly drop one of them.
			if j := slices.IndexFunc(files[i+1:], func(g *ModelFile) bool { return g.Name == name && g.Quant == source }); j >= 0 {
				return nil, sameFiles(files[i], files[i+1+j])
			}
			return &f, nil
		}
	}
	return nil, fmt.Errorf("%s has no %s file, and no F32, F16 or BF16 file to make one from; add one, or drop that quant", name, quant)
}

func modelNames(files []*ModelFile) []string {
	var names []string
	for _, f := range files {
		if !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func quantNames(files []*ModelFile) []string {
	var quants []string
	for _, f := range files {
		quants = append(quants, f.Quant)
	}
	return slices.Compact(slices.Sorted(slices.Values(quants)))
}
