package judge

import (
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/judge/endurance"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Rules are what the plan asks of one cell. They lie outside its evidence, so that no retry can lose them.
type Rules struct {
	Answer Certainty
	Limits Limits
	// WarmUp is set if the ragged request and its trace are due, and Timed if speeds are.
	WarmUp, Timed bool
	// Alone marks a probe or a trial, which is not one of a series of lengths.
	Alone bool
	// AnyQuant marks a built-in model at a quant, for which a backend need not have kernels.
	AnyQuant bool
	// SliceOnly marks a cell whose model is itself a slice, and so has its sweep and nothing else.
	SliceOnly bool
	// Experts marks a model whose routing can move single places far.
	Experts bool
	// Cores and OnGPU are for a soak, as [endurance.Rules] has them.
	Cores int
	OnGPU bool
	// Slower is the share of speed whose loss rejects.
	Slower float64
	// Waivers are those in force that select the cell.
	Waivers []matrix.Waiver
}

// Certainty is how well the right output of a recital is known.
type Certainty int

const (
	// Likely is a trained model's, which may miss its answer.
	Likely Certainty = iota
	// Exact is known by construction, so that any other output convicts.
	Exact
	// None is that of a built-in model at a quant that loses its answer. Only numbers can judge it.
	None
)

// RulesFor returns the rules for a cell of a plan, in a run that began at the given time.
func RulesFor(plan *matrix.Matrix, c matrix.Cell, warmUp bool, began time.Time) Rules {
	r := Rules{Answer: certainty(c), WarmUp: warmUp && c.Case == nil, Timed: c.Case == nil, Slower: plan.Slower,
		AnyQuant: c.File.Builtin != "" && quantized(c.File), Experts: c.File.GGUF.Experts > 0}
	if r.SliceOnly = c.File.GGUF.CutFrom > 0 && c.Case == nil; r.SliceOnly {
		r.WarmUp, r.Timed = false, false
	}
	if c.Soak != nil {
		// A known answer needs no reference, which would take long over so large a model.
		r.WarmUp, r.Timed, r.AnyQuant, r.SliceOnly = r.Answer != Exact, false, false, false
	}
	if c.Vectors() != "" || c.File.Served[c.Build.Name].IsPlain() {
		r.WarmUp = false
	}
	r.Limits = limits(c, r.Answer, plan.MaxDrift)
	for _, w := range plan.Waivers {
		if !Expired(w, began) && w.Matches(c) {
			r.Waivers = append(r.Waivers, w)
		}
	}
	return r
}

// Endurance returns those of the rules that a soak needs.
func (r Rules) Endurance() endurance.Rules {
	return endurance.Rules{Exact: r.Answer == Exact, Cores: r.Cores, OnGPU: r.OnGPU}
}

// OneOff returns the rules for a probe or a trial in the cell's place, of which nothing is due but what it asks.
func (r Rules) OneOff() Rules {
	r.WarmUp, r.Timed, r.Alone = false, false, true
	return r
}

// Mute reports whether the file is a built-in model at a quant that loses its answer.
func Mute(f *matrix.ModelFile) bool { return f.Builtin != "" && !probe.Recites(f.Builtin, f.Quant) }

func quantized(f *matrix.ModelFile) bool {
	return !slices.Contains([]string{"F32", "F16", "BF16"}, f.Quant)
}

func certainty(c matrix.Cell) Certainty {
	switch {
	case c.Vectors() != "":
		return Likely
	case Mute(c.File):
		return None
	case c.File.Builtin != "" && fineCache(c):
		return Exact
	}
	return Likely
}

// fineCache reports whether the cache has eight bits or more.
func fineCache(c matrix.Cell) bool {
	fine := func(key string) bool {
		return slices.Contains([]string{"", "f32", "f16", "bf16", "q8_0"}, c.Options()[key])
	}
	return fine("cache_type_k") && fine("cache_type_v")
}

// Expired reports whether a waiver had ended at the given time.
func Expired(w matrix.Waiver, at time.Time) bool { return !w.Until.IsZero() && at.After(w.Until) }

// Accepts reports whether a waiver covers a finding of a cell that it selects. A check that is still to come is no failure to accept.
func Accepts(w matrix.Waiver, f results.Finding) bool {
	return f.Check != Pending && f.Check != notRun && (len(w.Verdicts) == 0 || slices.Contains(w.Verdicts, string(f.Verdict)))
}

// waiver returns the plan's reason for accepting a finding, or "".
func (r Rules) waiver(f results.Finding) string {
	if i := slices.IndexFunc(r.Waivers, func(w matrix.Waiver) bool { return Accepts(w, f) }); i >= 0 {
		return r.Waivers[i].Reason
	}
	return ""
}
