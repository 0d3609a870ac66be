package bench

import (
	"context"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A model is one model file of the plan, with what the run has learnt of it.
type model struct {
	*matrix.ModelFile
	hash, projectorHash string
	// book is made by the first engine that loads the file, and serves all.
	book *recital.Book
	// maker is the build whose llama-quantize makes a missing file; unmade is why it could not.
	maker  *build
	unmade error
}

func (m *model) String() string { return m.Name + " " + m.Quant }

// readyModel hashes a model's files, after making them if they are missing.
func (j *Job) readyModel(ctx context.Context, m *model) (err error) {
	if m.hash, err = hashParts(m.GGUF.Files); err != nil {
		return err
	}
	if m.MMProj != "" {
		if m.projectorHash, err = cache.Hash(m.MMProj); err != nil {
			return err
		}
	}
	if !m.ToMake {
		return nil
	}
	path, err := j.makeQuant(ctx, m)
	switch {
	case m.unmade != nil:
		m.hash = ""
		return ctx.Err()
	case err != nil:
		return err
	}
	if m.GGUF, err = gguf.Open(path); err != nil {
		return err
	}
	m.ToMake = false
	m.hash, err = hashParts(m.GGUF.Files)
	return err
}

// hashParts returns one file's SHA-256, or a digest of those of several parts.
func hashParts(paths []string) (string, error) {
	hashes := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if hashes[i], err = cache.Hash(path); err != nil {
			return "", err
		}
	}
	if len(hashes) == 1 {
		return hashes[0], nil
	}
	return cache.Key(hashes), nil
}

func (m *model) describe() results.Model {
	g := m.GGUF
	var types []string
	for _, t := range g.Tensors {
		// Every file has its norms in f32, and embeddings are only looked up.
		if t.Type != "" && !strings.Contains(t.Name, "norm") && !strings.Contains(t.Name, "gate_inp") && t.Name != "token_embd.weight" && !m.ToMake {
			types = append(types, t.Type)
		}
	}
	slices.Sort(types)
	return results.Model{
		WeightTypes: slices.Compact(types), Traits: probe.Traits(m.Builtin),
		Name: m.Name, Quant: m.Quant, Path: g.Files[0], SHA256: m.hash, Builtin: m.Builtin != "",
		Type:  strings.Join(strings.Fields(g.Arch+" "+g.SizeLabel+" "+m.Quant), " "),
		Bytes: g.Bytes, Params: g.Params, Layers: g.Layers + 1,
	}
}
