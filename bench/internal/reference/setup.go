package reference

import (
	"maps"
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// A setup is the build and settings that stand as the reference for a cell.
type setup struct {
	name     string
	build    *target.Build
	settings engine.Settings
}

func setupFor(c *target.Cell) setup {
	own := c.Settings()
	s := setup{build: c.Set.BuildOf(c.Set.Matrix.Reference), settings: engine.Settings{Model: c.Model.GGUF, Builtin: own.Builtin, NoDrafts: true, Vectors: own.Vectors, WholeBatches: c.Swept, Options: map[string]string{}}}
	var gpus []engine.Device
	// A build that is told to make another model of the file, as by --rope-scale, is no judge of this one's output.
	if s.build == nil || s.build.Remote != nil || !own.Builtin && !c.Build.SameModelAs(s.build.Args, s.build.Env) {
		s.build, s.name = c.Build, c.Build.Name+" on the CPU"
	} else {
		gpus, s.name = s.build.GPUs(s.build.Options["device"]), s.build.Name
	}
	options := s.settings.Options
	if len(gpus) > 0 {
		// A GPU holds the model only if it is split as the cell's is.
		maps.Copy(options, c.Spec.Settings)
		maps.DeleteFunc(options, func(key, _ string) bool { return !slices.Contains(engine.OptionKeys(), key) })
		if s.settings.NGL, _ = c.Spec.Layers(); c.Swept && c.NGL > 0 {
			s.settings.NGL = c.NGL
		}
	}
	options["threads"] = own.Options["threads"]
	maps.Copy(options, s.build.Options)
	if len(gpus) == 0 {
		maps.Copy(options, engine.OnCPU())
	}
	for _, key := range []string{"cache_type_k", "cache_type_v"} {
		options[key] = own.InForce()[key]
	}
	delete(options, "ctx")
	return s
}

// with returns the setup with other options.
func (s setup) with(options map[string]string) setup {
	s.settings.Options = maps.Clone(s.settings.Options)
	maps.Copy(s.settings.Options, options)
	return s
}

// harmless returns the setup with its cache rounded otherwise, which moves a model about as far as another healthy backend does.
func (s setup) harmless() setup {
	values, other := s.settings.InForce(), map[string]string{}
	for _, key := range []string{"cache_type_k", "cache_type_v"} {
		if values[key] == "q8_0" {
			other[key] = "f16"
		} else if key == "cache_type_k" || values["flash_attn"] != "off" {
			other[key] = "q8_0"
		}
	}
	return s.with(other)
}

// noiseGain makes up for the layers before the first with a cache, which a harmless change does not reach.
// Rounding errors add up as the root of their number. It is 0 for a model with no such layer.
func noiseGain(m *gguf.Model) float64 {
	first := m.FirstAttending()
	if first < 0 || first >= m.Layers {
		return 0
	}
	return math.Sqrt(float64(m.Layers) / float64(m.Layers-first))
}

// otherAttention returns the setup with flash attention switched, for a build that has nothing else to be held to.
func (s setup) otherAttention() setup {
	if s.name += " with other attention kernels"; s.settings.InForce()["flash_attn"] == "off" {
		return s.with(map[string]string{"flash_attn": "on"})
	}
	return s.with(map[string]string{"flash_attn": "off", "cache_type_v": "f16"})
}

func (s setup) numeric() map[string]string { return s.build.NumericSettings(s.settings) }

// absent reports whether there is no engine to ask. A running server has no CPU run of its own, and would judge itself.
func (s setup) absent(c *target.Cell) bool {
	return c.Set.Matrix.NoReference || s.build.Remote != nil || c.Settings().Served.IsPlain()
}

// exempt returns why no engine is started for the cell's numbers and slips, or "".
func exempt(c *target.Cell) string {
	drafts := !c.Settings().Builtin && c.Build.Engine != nil && c.Build.Engine.Drafts() || c.Settings().Speculation != ""
	switch s := setupFor(c); {
	case s.absent(c):
		return judge.NoReference
	case s.build == c.Build && !drafts && c.Spec.Users() == 1 && maps.Equal(s.numeric(), c.Build.NumericSettings(c.Settings())):
		return "the reference is this same build, with the same settings"
	case c.Set.Profile.Brief && c.Set.Matrix.Reference == nil:
		return judge.Unnamed
	}
	return ""
}

// verified keeps out the answers that were cached with no check that the files still had these hashes.
const verified = "verified"

// identity is the cache's key for everything but the request.
func (s setup) identity(m *target.Model) string {
	stack := s.build.Record.Stack
	stack.Models, stack.MemoryBytes, stack.Devices = nil, 0, slices.Clone(stack.Devices)
	for i := range stack.Devices {
		stack.Devices[i].MemoryBytes = 0
	}
	return cache.Key(verified, stack, s.numeric(), s.settings.Builtin, m.Hash, m.ProjectorHash)
}
