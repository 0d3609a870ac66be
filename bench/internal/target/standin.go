package target

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
)

// Reach returns the longest prompt of a sweep that concerns the cell.
func (c *Cell) Reach() int { return c.ReachAt(c.Length()) }

// ReachAt returns the reach that the cell would have with a prompt of that length.
func (c *Cell) ReachAt(length int) int {
	return min(max(length+c.Spec.Gen, sweep.LeastReach), c.Room()-2)
}

// NewStandIn returns a model that is swept in the place of this one.
func (m *Model) NewStandIn(file *gguf.Model, builtin string) (*Model, error) {
	standIn := NewModel(&matrix.ModelFile{Name: m.Name + "-slice", Quant: m.Quant, GGUF: file, Builtin: builtin})
	if builtin != "" {
		standIn.Name = builtin
	}
	return standIn, standIn.TakeHashes()
}

// On returns a new cell for a sweep up to the given length, with this one's settings on a stand-in for its model.
func (c *Cell) On(standIn *Model, reach int) *Cell {
	spec, whole, kept := c.Spec, c.Model.GGUF.Layers, standIn.GGUF.Layers
	spec.File, spec.Depth, spec.Prompt, spec.Gen = standIn.ModelFile, 0, reach, 0
	on := c.Set.NewCell(spec, c.Build, standIn)
	on.NGL, on.NoGPU, on.Rules = c.NGL, c.NoGPU, c.Rules
	if c.NGL > 0 {
		// The output layer goes to a GPU first, and alone it is no layer of the model's.
		on.NGL = 1 + share(c.NGL-1, whole, kept)
	}
	if n, _ := strconv.Atoi(spec.Options()["n_cpu_moe"]); n > 0 {
		on.overrides = map[string]string{"n_cpu_moe": strconv.Itoa(share(n, whole, kept))}
	}
	on.Swept = true
	return on
}

// share returns the part of a stand-in's layers that matches n of the whole model's. A split stays a split.
func share(n, whole, kept int) int {
	switch {
	case n <= 0:
		return 0
	case n >= whole:
		return kept
	}
	return max(1, min(kept-1, int(math.Round(float64(n*kept)/float64(whole)))))
}

// TypesBeyond returns the types of the model's weights that a stand-in lacks.
func (m *Model) TypesBeyond(standIn *Model) []string {
	types := map[string]bool{}
	for _, t := range m.Describe().WeightTypes {
		types[t] = true
	}
	for _, t := range standIn.GGUF.Tensors {
		delete(types, t.Type)
	}
	return slices.Sorted(maps.Keys(types))
}
