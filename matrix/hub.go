package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// A choice is the files of a repository that one [[model]] needs.
type choice struct {
	files     []fetch.HubFile
	projector *fetch.HubFile
}

// defaultQuant is llama.cpp's for a repository.
const defaultQuant = "Q4_K_M"

var (
	projectorFile = regexp.MustCompile(`(?i)mmproj[^/]*$`)
	// Importance matrices and draft heads are GGUF files too.
	companionFile = regexp.MustCompile(`(?i)(^|/)(mtp-[^/]*|imatrix[^/]*|[^/]*[-._]imatrix\.gguf)$`)
	// Whole models that have such a head are often named with MTP in capitals.
	draftFile = regexp.MustCompile(`(mtp|(?i:eagle3|dflash|dspark))-[^/]*$`)
)

// choose lists the model's repository, and writes its name and quants back. key is the one at fault.
func (p *Plan) choose(ctx context.Context, spec *ModelSpec) (c *choice, key string, err error) {
	quants, key, err := spec.readRepo()
	if err != nil {
		return nil, key, err
	}
	listed, err := p.client.List(ctx, spec.HF)
	if err != nil {
		return nil, "hf", err
	}
	models := slices.DeleteFunc(slices.Clone(listed), func(f fetch.HubFile) bool {
		if spec.HFFile != "" {
			return !isNamed(f, spec.HFFile)
		}
		return projectorFile.MatchString(f.Path) || companionFile.MatchString(f.Path)
	})
	switch models = withoutDrafts(models); {
	case len(models) == 0 && spec.HFFile != "" && len(listed) > 0:
		return nil, "hf_file", unknownName("file", spec.HFFile, hubPaths(listed))
	case len(models) == 0:
		return nil, "hf", fmt.Errorf("%s has no GGUF model; name a repository that has, whose name often ends in -GGUF", spec.HF)
	}
	c = &choice{}
	if len(quants) == 0 {
		c.files = []fetch.HubFile{models[max(0, slices.IndexFunc(models, hasQuant(asListed(models, defaultQuant))))]}
	} else if spec.Quants, err = c.addQuants(models, quants, spec.HFFile != ""); err != nil {
		return nil, key, fmt.Errorf("%s %w", spec.HF, err)
	}
	name, _ := describeFile(c.files[0].Path, "")
	spec.Name, spec.Fetched, spec.FetchedMMProj = cmp.Or(spec.Name, name), nil, ""
	if !spec.Slice {
		c.projector = chooseProjector(listed, filledIn(spec.MMProj))
	}
	return c, "", nil
}

// withoutDrafts leaves out the files that are named as draft heads. If all are, that is just the model's name.
func withoutDrafts(files []fetch.HubFile) []fetch.HubFile {
	if rest := slices.DeleteFunc(slices.Clone(files), func(f fetch.HubFile) bool { return draftFile.MatchString(f.Path) }); len(rest) > 0 {
		return rest
	}
	return files
}

// readRepo takes any quant off the repository's name, and returns the quants asked for and the key that gave them.
func (spec *ModelSpec) readRepo() (quants []string, key string, err error) {
	if key, err := spec.checkSource(); err != nil {
		return nil, key, err
	}
	if spec.HFFile, err = substitute(spec.HFFile); err != nil {
		return nil, "hf_file", err
	}
	if quants, err = texts(spec.Quants); err != nil {
		return nil, "quants", err
	}
	written, err := substitute(spec.HF)
	repo, quant, _ := strings.Cut(written, ":")
	if fetch.IsURL(written) {
		repo = written
	}
	switch err = cmp.Or(err, fetch.CheckRepo(repo)); {
	case err != nil:
		return nil, "hf", err
	case quant != "" && len(quants) > 0:
		return nil, "quants", errors.New("quants are given both here and in hf; keep one of them")
	case quant != "" && spec.HFFile == "":
		spec.HF = repo
		return []string{quant}, "hf", nil
	}
	spec.HF = repo
	return quants, "quants", nil
}

func isNamed(f fetch.HubFile, name string) bool {
	return strings.EqualFold(f.Path, name) || strings.EqualFold(path.Base(f.Path), name)
}

func hubPaths(files []fetch.HubFile) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}

func hasQuant(quant string) func(fetch.HubFile) bool {
	return func(f fetch.HubFile) bool {
		_, own := describeFile(f.Path, "")
		return own == quant
	}
}

// asListed returns a quant's name with the prefix UD-, if the repository has it only so.
func asListed(models []fetch.HubFile, quant string) string {
	if !slices.ContainsFunc(models, hasQuant(quant)) && slices.ContainsFunc(models, hasQuant("UD-"+quant)) {
		return "UD-" + quant
	}
	return quant
}

// addQuants adds the file of each quant, or one to make it from, and returns the quants as the repository names them.
// From a file that the plan named, any quant may be made that the build turns out to offer.
func (c *choice) addQuants(models []fetch.HubFile, written []string, named bool) (quants []string, err error) {
	for _, quant := range written {
		quant = asListed(models, strings.ToUpper(strings.TrimSpace(quant)))
		f, err := fileFor(models, quant, named || madeQuant.MatchString(quant))
		if err != nil {
			return nil, err
		}
		if quants = append(quants, quant); !slices.Contains(hubPaths(c.files), f.Path) {
			c.files = append(c.files, f)
		}
	}
	return quants, nil
}

// madeQuant is the form of llama-quantize's types, the fork's too. A slip must not cost the download of the largest file.
var madeQuant = regexp.MustCompile(`^([IT]?Q\d_(\d|K(_[SML])?|X{0,2}S|M|NL)|IQ\d_(KSS?|K[TL]|BN)|Q8_KV|B?F16|F32|F8_E\dM\d|MXFP4(_MOE)?)(_R\d+)?$`)

func fileFor(models []fetch.HubFile, quant string, makeable bool) (fetch.HubFile, error) {
	sources := []string{quant}
	if makeable {
		sources = append(sources, unquantized...)
	}
	for _, source := range sources {
		found := slices.DeleteFunc(slices.Clone(models), func(f fetch.HubFile) bool { return !hasQuant(source)(f) })
		// Some repositories hold a model both whole and split.
		name := func(f fetch.HubFile) string { return fileEnding.ReplaceAllString(path.Base(f.Path), "") }
		if slices.ContainsFunc(found, func(f fetch.HubFile) bool { return name(f) != name(found[0]) }) {
			return fetch.HubFile{}, fmt.Errorf("has several %s files; name one with hf_file (-hff): %s", source, strings.Join(hubPaths(found), ", "))
		} else if len(found) > 0 {
			return found[0], nil
		}
	}
	return fetch.HubFile{}, fmt.Errorf("has no %s file, and none can be made; choose from %s, or name an unquantized one with hf_file (-hff) to make it from", quant, strings.Join(hubPaths(models), ", "))
}

// chooseProjector returns the repository's projector that written names, or its usual one. Any other name is a local file's.
func chooseProjector(listed []fetch.HubFile, written string) *fetch.HubFile {
	isProjector := func(f fetch.HubFile) bool { return projectorFile.MatchString(f.Path) }
	i := slices.IndexFunc(listed, func(f fetch.HubFile) bool { return isNamed(f, written) })
	if written == "" {
		if i = slices.IndexFunc(listed, func(f fetch.HubFile) bool { return isProjector(f) && hasQuant("F16")(f) }); i < 0 {
			i = slices.IndexFunc(listed, isProjector)
		}
	}
	if i < 0 {
		return nil
	}
	return &listed[i]
}

func (c *choice) download(ctx context.Context, client *fetch.Client, spec *ModelSpec) (err error) {
	paths := make([]string, len(c.files))
	for i, f := range c.files {
		if paths[i], err = fetchModel(ctx, client, f, spec.Slice); err != nil {
			return err
		}
	}
	if c.projector != nil {
		if spec.FetchedMMProj, err = client.Model(ctx, *c.projector); err != nil {
			return err
		}
	}
	spec.Fetched = paths
	return nil
}

// hubFiles opens what was fetched for the model, or gives stand-ins for what is pending.
func (d *downloads) hubFiles(spec *ModelSpec) (files []*ModelFile, err error) {
	if chosen := d.of(spec); chosen != nil {
		for _, f := range chosen.files {
			name, quant := describeFile(f.Path, "")
			files = append(files, &ModelFile{Name: name, Quant: quant, GGUF: &gguf.Model{Files: []string{spec.HF + "/" + f.Path}, Bytes: f.Bytes}})
		}
		return files, nil
	}
	if !spec.isFetched() {
		return nil, notFetched(fetch.Redact(spec.HF))
	}
	for _, path := range spec.Fetched {
		matched, err := matchFiles(path)
		if err != nil {
			return nil, err
		}
		files = append(files, matched...)
	}
	return files, nil
}
