package target

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Model is one model file of the plan, with what the run has learnt of it.
type Model struct {
	*matrix.ModelFile
	Hash, ProjectorHash string
	// Book is made by the first engine that loads the file, and serves all.
	Book    *recital.Book
	Edition recital.Edition
	// CutBatches leaves the engine its checkpoints while it is timed, as a stored run did.
	CutBatches bool
	// FirstTiming keeps to edition 0 of [results.Cell.Timing], as a stored run did.
	FirstTiming bool
	// Maker is the build whose llama-quantize makes a missing file; Unmade is why it could not.
	Maker  *Build
	Unmade error
	// ToShare is the name under which the cache is to give the file to every build, once it is known to be sound.
	ToShare string
	// Unfit is why a built-in model cannot be had at a quant that is new to it.
	Unfit string
	// StandIn is the model that is swept in its place, once one is needed.
	StandIn *Model
}

// NewModel returns a model of which nothing has been learnt.
func NewModel(file *matrix.ModelFile) *Model {
	return &Model{ModelFile: file, Edition: recital.Latest(file.GGUF)}
}

func (m *Model) String() string { return m.Name + " " + m.Quant }

// Describe returns the model's entry in the manifest.
func (m *Model) Describe() results.Model {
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
		Name: m.Name, Quant: m.Quant, Path: cmp.Or(g.Files...), SHA256: m.Hash, Builtin: m.Builtin != "",
		Type:  strings.Join(strings.Fields(g.Arch+" "+g.SizeLabel+" "+m.Quant), " "),
		Bytes: g.Bytes, Params: g.Params, Layers: g.Layers + 1, TokenBytes: m.tokenBytes(),
	}
}

// tokenBytes returns the weights that are read for one token, or 0 if that is not known.
func (m *Model) tokenBytes() int64 {
	if m.GGUF.Experts > 0 && m.GGUF.ExpertsUsed == 0 || m.ToMake {
		return 0
	}
	// Without an output matrix, the embeddings serve as one and are read whole.
	tied := !slices.ContainsFunc(m.GGUF.Tensors, func(t gguf.Tensor) bool { return t.Name == "output.weight" })
	var bytes int64
	for _, t := range m.GGUF.Tensors {
		if strings.Contains(t.Name, "exps.") && m.GGUF.Experts > 0 {
			bytes += t.Bytes * int64(m.GGUF.ExpertsUsed) / int64(m.GGUF.Experts)
		} else if !strings.Contains(t.Name, "_embd.") || tied && t.Name == "token_embd.weight" {
			bytes += t.Bytes
		}
	}
	return bytes
}
