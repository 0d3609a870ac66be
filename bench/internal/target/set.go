// Package target describes what a run works on: its builds, model files and cells.
// It starts no engine but to ask a build what it can do.
package target

import (
	"context"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Set is the builds, model files and cells of one run, on this machine.
type Set struct {
	Matrix  *matrix.Matrix
	Machine devices.Inventory
	Profile Profile
	// Began is the time by which waivers end.
	Began time.Time
	// Probe is the model that every build runs first.
	Probe  *Model
	Builds []*Build
	Models []*Model
	Cells  []*Cell
}

// A Profile says how thoroughly the cells are run.
type Profile struct {
	// WarmUp is set if each cell has its ragged request.
	WarmUp bool
	// Brief is for llama-bench's tests, where wall time counts: the checks only ride on requests that are made anyway.
	Brief bool
}

// NewSet inspects the matrix's builds, and sets up its cells, or one shard of them.
func NewSet(ctx context.Context, m *matrix.Matrix, shard *results.Shard, warmUp bool) (_ *Set, err error) {
	cells := m.Cells
	if shard != nil {
		if cells, err = m.Shard(shard.Index, shard.Count); err != nil {
			return nil, err
		}
	}
	s := &Set{Matrix: m, Profile: Profile{WarmUp: warmUp, Brief: m.Plan.Bench}, Began: time.Now()}
	machine := make(chan devices.Inventory, 1)
	go func() { machine <- devices.Discover(ctx) }()
	probe, err := engine.Probe()
	if err != nil {
		return nil, err
	}
	s.Probe = NewModel(&matrix.ModelFile{Name: "probe", Quant: probe.Quant, GGUF: probe, Builtin: "probe"})
	for _, spec := range m.Builds {
		b, err := Inspect(ctx, spec, probe, m.Timeout)
		if err != nil {
			return nil, err
		}
		if s.Builds = append(s.Builds, b); m.Plan.Bench {
			b.noteBenchDefault(ctx)
		}
	}
	if err := s.checkValues(); err != nil {
		return nil, err
	}
	s.Machine = <-machine
	for _, file := range m.Files {
		if slices.ContainsFunc(cells, func(spec matrix.Cell) bool { return spec.File == file }) {
			s.Models = append(s.Models, NewModel(file))
		}
	}
	for _, spec := range cells {
		s.Cells = append(s.Cells, s.NewCell(spec, s.BuildOf(spec.Build), s.ModelOf(spec.File)))
	}
	return s, nil
}

// BuildOf returns nil for a nil spec.
func (s *Set) BuildOf(spec *matrix.Build) *Build {
	if i := slices.Index(s.Matrix.Builds, spec); i >= 0 {
		return s.Builds[i]
	}
	return nil
}

// ModelOf returns the model of a file that has cells in the set.
func (s *Set) ModelOf(file *matrix.ModelFile) *Model {
	return s.Models[slices.IndexFunc(s.Models, func(m *Model) bool { return m.ModelFile == file })]
}

// CellsOf returns the cells of a build and a model file, where nil means any.
func (s *Set) CellsOf(b *Build, m *Model) []*Cell {
	var cells []*Cell
	for _, c := range s.Cells {
		if (b == nil || c.Build == b) && (m == nil || c.Model == m) {
			cells = append(cells, c)
		}
	}
	return cells
}
