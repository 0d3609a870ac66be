package history

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/results"
)

// Noise is a standard deviation of the logarithm of speed: 0.01 is about 1%.
const (
	// falseAlarms is the chance allowed, over all comparisons, of calling slower a build that is just within the limit.
	falseAlarms = 0.05
	// assumedNoise stands in for the noise between nights until they show their own, and loneNoise does so for a single sample.
	assumedNoise = 0.02
	loneNoise    = 0.05
	// assumedWeight is how many nights the assumption counts for, and assumedFreedom how far it is trusted.
	assumedWeight  = 3
	assumedFreedom = 12
	// leastNoise holds however quiet the nights were.
	leastNoise = 0.01
	// noiseNights is how many of the latest nights show the noise.
	noiseNights = 60
	// madToDeviation turns a median absolute deviation into a standard one.
	madToDeviation = 1.4826
)

// noise is how far one night's speed strays from its level.
type noise struct {
	deviation float64
	freedom   int
}

// nightlyNoise measures noise by the change from each night to the next, so
// that a step or a freak night spoils only one or two terms, which are capped.
func nightlyNoise(logs []float64, tonight *results.Samples) noise {
	assumed := assumedNoise
	if tonight.Spread == nil {
		assumed = loneNoise
	}
	changes := append(make([]float64, 0, len(logs)), assumed/madToDeviation)
	for i := 1; i < len(logs); i++ {
		changes = append(changes, math.Abs(logs[i]-logs[i-1])/math.Sqrt2)
	}
	limit := 3 * max(assumed, madToDeviation*slices.Sorted(slices.Values(changes))[(len(changes)-1)/2])
	squares, n := assumedWeight*assumed*assumed, len(changes)-1
	for _, change := range changes[1:] {
		squares += min(change, limit) * min(change, limit)
	}
	// Neighbouring changes share a night, so three are worth two independent ones.
	return noise{max(leastNoise, math.Sqrt(squares/float64(assumedWeight+n))), assumedFreedom + 2*n/3}
}

// ownNoise is the least noise that a night's own samples admit: that of their
// median, and half their spread for the luck that they all share.
func ownNoise(s *results.Samples) float64 {
	if s.Spread == nil {
		return 0
	}
	return *s.Spread / s.Median * math.Sqrt(math.Pi/2/float64(max(2, len(s.Samples)))+0.25)
}

// critical returns the number of deviations that noise exceeds with the given chance.
func critical(freedom int, chance float64) float64 {
	return moremath.InvCDF(moremath.TDist{V: float64(freedom)})(1 - chance)
}

// medianNoise is the noise of the median of n nights, as a share of one night's.
func medianNoise(n int) float64 {
	if n <= 2 {
		return 1 / math.Sqrt(float64(n))
	}
	return math.Sqrt(math.Pi / 2 / (float64(n) + 0.5))
}

// median takes at least one value.
func median(values []float64) float64 {
	m, _ := stats.Median(values)
	return m
}
