package judge

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Limits are those on drift, in nats.
type Limits struct {
	Warn, Reject float64
	// Tight is set where healthy noise is known to lie far below them, so that the worst place counts and not the median.
	Tight bool
	// FourBits, if above 0, takes the place of both where a GPU may have rounded activations to four bits.
	FourBits float64
	// Noisy is set for a user's model, whose limits follow from its own noise where that is known.
	Noisy bool
	// MaxDrift is the plan's limit for such a model, or 0. FP4 is set if it has weights whose activations a GPU may round to four bits.
	MaxDrift float64
	FP4      bool
}

// docs/drift.md says how the limits were set.
const (
	// Rounding to eight bits or fewer adds noise of its own, so a quantized cache or model gets more room. So does a state that carries errors on.
	probeLimit        = 0.1
	probeCacheLimit   = 0.15
	probeWeightsLimit = 0.25
	probeFourBitLimit = 1.0

	// These hold for a trained model whose noise is not known, and twice as much is the most that noise can make of them.
	trainedWarn  = 0.5
	trainedLimit = 1.0

	// fourBitTimes is the multiple of the noise that allows for activations of four bits.
	fourBitTimes = 40
	// leastYardstick is the share of the noise that is allowed for, however close a baseline came.
	leastYardstick = 0.85
)

// A scale makes limits of a model's noise: so many times that, and at least so much.
type scale struct{ warnTimes, leastWarn, rejectTimes, leastReject float64 }

var (
	wholeScale = scale{3.5, 0.2, 10, 0.5}
	// A slice's figure is steadier, as it comes from many prompts.
	sliceScale = scale{1.75, 0.07, 5, probeWeightsLimit}
)

func limits(c matrix.Cell, answer Certainty, maxDrift float64) Limits {
	reject, caches := probeLimit, c.Options()["cache_type_k"]+c.Options()["cache_type_v"]
	switch {
	case answer == Likely, answer == None && (c.File.Builtin == "probe" || probe.Specialist(c.File.Builtin) || !fineCache(c)):
		return Limits{Warn: trainedWarn, Reject: cmp.Or(maxDrift, trainedLimit), Noisy: c.File.Builtin == "", MaxDrift: maxDrift, FP4: hasFP4(c.File)}
	case strings.Contains(c.File.Quant, "FP4"):
		return Limits{Warn: probeWeightsLimit, Reject: probeWeightsLimit, Tight: true, FourBits: probeFourBitLimit}
	case quantized(c.File) || c.File.Quant == "BF16" || probe.Recurrent(c.File.Builtin):
		reject = probeWeightsLimit
	case strings.Contains(caches, "q") || strings.Contains(caches, "bf16"):
		reject = probeCacheLimit
	}
	return Limits{Warn: reject, Reject: reject, Tight: true}
}

func hasFP4(f *matrix.ModelFile) bool {
	return strings.Contains(f.Quant, "FP4") || slices.ContainsFunc(f.GGUF.Tensors, func(t gguf.Tensor) bool { return strings.Contains(t.Type, "fp4") })
}

// A yardstick is what is known of how far healthy backends lie apart on one model, whole or sliced.
type yardstick struct {
	noise *float64
	// baseline is the figure of a baseline on the same device.
	baseline *results.Numeric
	// fourBits is set if a GPU is known to round activations so.
	fourBits bool
	sliced   bool
}

// by returns the limits that hold in the light of a yardstick.
func (l Limits) by(y yardstick) Limits {
	if l.FourBits > 0 && y.fourBits {
		l.Warn, l.Reject = l.FourBits, l.FourBits
	}
	if !l.Noisy {
		return l
	}
	noise := 0.0
	if l.Warn, l.Reject = trainedWarn, trainedLimit; y.noise != nil {
		noise = *y.noise
		l.Warn, l.Reject = y.multiples()
	}
	if l.FP4 {
		// Any backend may come to round so, which then costs a warning and no more.
		if l.Reject = min(max(l.Reject, probeFourBitLimit, fourBitTimes*noise), 3*trainedLimit); y.fourBits {
			l.Warn = l.Reject / 2
		}
	}
	l.Warn, l.Reject = math.Round(l.Warn*1000)/1000, math.Round(l.Reject*100)/100
	// The plan's limit is one for the whole model. A slice drifts less, and is never rejected below it.
	if l.MaxDrift > 0 && (!y.sliced || l.MaxDrift > l.Reject) {
		l.Reject = l.MaxDrift
	}
	return l
}

// multiples returns the limits that follow from a known noise.
func (y yardstick) multiples() (warn, reject float64) {
	noise, usual, s := *y.noise, *y.noise, wholeScale
	if y.sliced {
		s = sliceScale
	}
	// A figure that is high for the noise is no measure, or a fault would be the next night's yardstick.
	if b := y.baseline; b != nil && b.Figure() <= max(s.leastWarn, s.warnTimes*noise) {
		usual = max(b.Figure(), leastYardstick*noise)
	}
	return min(max(s.warnTimes*usual, s.leastWarn), 2*trainedWarn), min(max(s.rejectTimes*max(noise, usual), s.leastReject), 2*trainedLimit)
}
