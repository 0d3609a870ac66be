package results

import (
	"math"

	"github.com/montanaflynn/stats"
)

// Samples are repeated measurements of one quantity.
type Samples struct {
	Median float64 `json:"median"`
	// Spread is the sample standard deviation, and nil for a single sample.
	Spread *float64 `json:"spread,omitempty"`
	// Samples is empty for an imported row that gave only its mean, which is then Median.
	Samples []float64 `json:"samples"`
}

// Summarize returns the summary of values, or nil if there are none.
func Summarize(values []float64) *Samples {
	median, err := stats.Median(values)
	if err != nil {
		return nil
	}
	s := &Samples{Median: median, Samples: values}
	if spread, err := stats.StandardDeviationSample(values); err == nil && !math.IsNaN(spread) {
		s.Spread = &spread
	}
	return s
}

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
