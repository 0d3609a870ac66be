package compare

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/results"
)

// Noise is a standard deviation of the logarithm of speed: 0.01 is about 1%.
const (
	confidence = 0.95
	// Two processes differ by more than the repetitions within one: memory is
	// laid out anew and clocks have moved. These bound the allowance for that.
	leastBetween = 0.015
	mostBetween  = 0.05
	// loneNoise stands in for the spread of a single sample, which may be from a busy machine.
	loneNoise = 0.2
	// usualRepetitions is llama-bench's default, for a row that gives a spread but no samples.
	usualRepetitions = 5
	// madToDeviation turns a median absolute deviation into a standard one.
	madToDeviation = 1.4826
)

// betweenProcesses estimates the noise between processes from how the cells'
// ratios scatter around their metric's median. A loss that all cells share
// leaves it alone, and so does a loss in a few.
func betweenProcesses(pairs []pair) float64 {
	ratios := map[string][]float64{}
	for _, p := range pairs {
		ratios[p.metric] = append(ratios[p.metric], math.Log(p.entry.Speed.Median/p.base.Speed.Median))
	}
	var residuals []float64
	for _, values := range ratios {
		centre, _ := stats.Median(values)
		for i, v := range values {
			values[i] = math.Abs(v - centre)
		}
		slices.Sort(values)
		if len(values) > 3 {
			residuals = append(residuals, values[1:]...) // The nearest made the median.
		}
	}
	scatter, err := stats.Median(residuals)
	if err != nil {
		return leastBetween
	}
	return min(max(madToDeviation*scatter/math.Sqrt2, leastBetween), mostBetween)
}

// estimate returns Welch's interval on the ratio, widened by Bonferroni's rule
// so that it holds together with the other comparisons.
func estimate(base, other *results.Samples, between float64, comparisons int) *Change {
	v1, u1 := variance(base, between)
	v2, u2 := variance(other, between)
	freedom := min((v1+v2)*(v1+v2)/(u1+u2), 1000)
	t := moremath.InvCDF(moremath.TDist{V: freedom})(1 - (1-confidence)/2/float64(comparisons))
	// The bound keeps the figures finite for two wild samples.
	ratio, margin := other.Median/base.Median, math.Exp(min(t*math.Sqrt(v1+v2), 10))
	return &Change{Ratio: ratio, Low: ratio / margin, High: ratio * margin}
}

// variance returns that of the logarithm of the median, and its term in
// Satterthwaite's formula. No number of repetitions shrinks the part between
// processes, which is taken to be at least half the spread within one.
func variance(s *results.Samples, between float64) (v, uncertainty float64) {
	n := float64(len(s.Samples))
	if s.Spread == nil || n == 1 {
		return loneNoise*loneNoise + between*between, 0
	} else if n == 0 {
		n = usualRepetitions
	}
	// Two or three samples often agree by luck, so the fewer there are, the less their spread is believed.
	within := max(*s.Spread/s.Median, 2*loneNoise/(n*n))
	sampled := math.Pi / 2 * within * within / n
	return sampled + math.Pow(max(between, within/2), 2), sampled * sampled / (n - 1)
}
