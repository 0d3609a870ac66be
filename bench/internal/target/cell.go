package target

import (
	"maps"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Cell is one cell of the plan, with its evidence so far.
type Cell struct {
	Spec  matrix.Cell
	Set   *Set
	Build *Build
	Model *Model
	// NGL is the number of layers to offload. NoGPU is why they cannot go to one, if that is known without running it.
	NGL   int
	NoGPU string
	Rules judge.Rules
	Seen  *evidence.Cell
	// Swept marks one that runs another's sweep, on a stand-in. overrides are the options that it has otherwise.
	Swept     bool
	overrides map[string]string
}

// NewCell returns a cell of which nothing has been seen.
func (s *Set) NewCell(spec matrix.Cell, b *Build, m *Model) *Cell {
	c := &Cell{Spec: spec, Set: s, Build: b, Model: m, Rules: judge.RulesFor(s.Matrix, spec, s.Profile.WarmUp, s.Began)}
	c.NGL, c.NoGPU = b.Offload(spec, s.Machine)
	c.Seen = &evidence.Cell{Record: results.Cell{
		ID: spec.ID(), Key: spec.Key(), Build: spec.Build.Name, Model: spec.File.Name, Quant: spec.File.Quant, NGL: c.NGL,
		Settings: spec.Settings, Depth: spec.Depth, Prompt: spec.Prompt, Gen: spec.Gen, Pending: true,
	}}
	if spec.Case != nil {
		c.Seen.Record.Case = spec.Case.Name
	} else if spec.Soak != nil {
		c.Seen.Record.Soak = &results.Soak{Planned: spec.Soak.Seconds}
		c.Rules.Cores, c.Rules.OnGPU = s.Machine.Host.Cores, c.OnHardware()
	}
	return c
}

// ID names the cell within the run.
func (c *Cell) ID() string { return c.Seen.Record.ID }

// Length is the cell's whole prompt, depth included.
func (c *Cell) Length() int { return judge.Length(&c.Seen.Record) }

// Timing returns the cell's [results.Cell.Timing].
func (c *Cell) Timing() int {
	if c.Model.FirstTiming || !HasTimings(&c.Seen.Record) {
		return 0
	}
	return 1
}

// HasTimings reports whether the editions of the timing differ for a cell.
func HasTimings(c *results.Cell) bool {
	return c.Case == "" && c.Soak == nil && (c.Prompt == 0 || c.Depth > 0)
}

// Room is the most tokens that the plan lets the cell's context hold.
func (c *Cell) Room() int { return c.Set.Matrix.Room(c.Spec) }

// GPUs returns the devices that the cell's engine opens. With no layer offloaded, large batches still go there.
func (c *Cell) GPUs() []engine.Device { return c.Build.GPUs(c.Spec.Options()["device"]) }

// OnHardware reports whether the cell's layers go to a real GPU.
func (c *Cell) OnHardware() bool { return c.NGL > 0 && slices.ContainsFunc(c.GPUs(), isHardware) }

// Settings returns what the cell's engine is started with, but for the size of its context.
func (c *Cell) Settings() engine.Settings {
	options := map[string]string{"threads": strconv.Itoa(c.Set.Machine.Host.Cores)}
	maps.Copy(options, c.Spec.Options())
	maps.Copy(options, c.overrides)
	// An adapter or a draft model would not fit a slice.
	s := engine.Settings{Model: c.Model.GGUF, NGL: c.NGL, Options: options, Builtin: c.Model.Builtin != "" || c.Swept, WholeBatches: !c.Model.CutBatches || c.Swept}
	if s.Served, s.Vectors = c.Model.Served[c.Build.Name], c.Spec.Vectors(); !c.Swept {
		if s.Slots = c.Spec.Users(); s.Vectors != "" {
			s.Slots = engine.VectorSlots
		}
		s.Speculation, s.Draft = c.Set.Matrix.Speculation(c.Spec)
	}
	if s.NoDrafts = c.Spec.Soak != nil || c.Spec.Settings["speculation"] != ""; c.Model.Builtin == probe.Ballast && options["load_mode"] == "" {
		options["mmap"] = "off" // Mapped copies would all be the same memory, and a reload would not renew it.
	}
	if c.Spec.Case != nil && c.Spec.Case.HasImage() {
		s.MMProj = c.Model.MMProj
	}
	return s
}

// Obstacle returns why the cell cannot even be tried, or nil.
func (c *Cell) Obstacle() *evidence.Obstacle {
	switch {
	case c.Build.Dead != nil:
		return nil // Trying to start it puts the cause on record.
	case c.NoGPU != "":
		return &evidence.Obstacle{Kind: evidence.NoGPU, Detail: c.NoGPU}
	case c.Model.Unfit != "":
		return &evidence.Obstacle{Kind: evidence.Unfit, Detail: c.Model.Unfit}
	case c.Model.Unmade != nil:
		return &evidence.Obstacle{Kind: evidence.Unmade, Detail: c.Model.String() + " could not be made: " + c.Model.Unmade.Error()}
	case c.Build.Stuck != "":
		return &evidence.Obstacle{Kind: evidence.Stuck, Detail: "not run: " + c.Build.Stuck}
	}
	return nil
}
