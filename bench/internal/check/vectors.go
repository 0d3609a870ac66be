package check

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// Alone and a number name a request for one input's vector, and InBatch that for all of those at once.
const (
	Alone   = "alone "
	InBatch = "batch"
)

// Apart returns the distance between two vectors of length 1, or between two scores as a share of the range that the model's scores span.
func Apart(a, b []float64, span float64) float64 {
	if len(a) != len(b) {
		return farthest
	} else if len(a) == 1 {
		return math.Abs(a[0]-b[0]) / max(span, math.Abs(b[0]), 1e-3)
	}
	sum := 0.0
	for i := range a {
		sum += (a[i] - b[i]) * (a[i] - b[i])
	}
	return math.Sqrt(sum)
}

// vectorSymptoms finds what no model gives. The server makes a vector of NaN or of infinities into one of zeros.
func vectorSymptoms(reply engine.Reply) []Symptom {
	if reply.NaN || slices.ContainsFunc(reply.Vectors, func(v []float64) bool { return len(v) > 1 && Apart(v, make([]float64, len(v)), 1) == 0 }) {
		return []Symptom{{Check: results.CheckNaN, Detail: "a vector or a score is NaN, or all zeros"}}
	}
	return nil
}
