package results

import (
	"math"

	moremath "github.com/aclements/go-moremath/stats"
)

// A Retest holds one speed of a cell and of its baseline over interleaved
// rounds, each in a fresh process, and the interval on their ratio.
type Retest struct {
	// Metric is "pp" or "tg".
	Metric   string    `json:"metric"`
	Baseline []float64 `json:"baseline"`
	Build    []float64 `json:"build"`
	// Ratio is the build's speed over the baseline's; it lies within Low and High with the given Confidence.
	Ratio      float64 `json:"ratio"`
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
	Confidence float64 `json:"confidence"`
}

// Estimate sets the ratio and its interval from two or more rounds. It pairs
// the two sides by round, so that a machine which is warming up affects neither.
func (r *Retest) Estimate(confidence float64) {
	logs := make([]float64, len(r.Build))
	for i := range logs {
		logs[i] = math.Log(r.Build[i] / r.Baseline[i])
	}
	mean, low, high := moremath.MeanCI(logs, confidence)
	r.Ratio, r.Low, r.High, r.Confidence = math.Exp(mean), math.Exp(low), math.Exp(high), confidence
}
