package results

import (
	"math"

	moremath "github.com/aclements/go-moremath/stats"
	"github.com/montanaflynn/stats"
)

// Samples are repeated measurements of one quantity.
type Samples struct {
	Median float64 `json:"median"`
	// Spread is the sample standard deviation, and nil for a single sample.
	Spread *float64 `json:"spread,omitempty"`
	// Samples may be empty for a row imported from llama-bench, whose mean always stands as Median.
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

// Margin returns half the width of the 95% interval on the mean, as a share of the mean.
func (s *Samples) Margin() float64 {
	mean, low, _ := moremath.MeanCI(s.Samples, 0.95)
	return (mean - low) / mean
}
