package compare

import (
	"math"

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
	// quartileToDeviation turns the lower quartile of the gaps between normal values into their standard deviation.
	quartileToDeviation = 2.219
	// mostRatios are enough to show the scatter, and bound the number of gaps.
	mostRatios = 300
)

// betweenProcesses estimates the noise between processes from the gaps between
// the cells' ratios (Rousseeuw and Croux's Qn). The smaller gaps are noise even
// when half the cells share a real loss, as all the long prompts may.
func betweenProcesses(pairs []pair) float64 {
	ratios := map[string][]float64{}
	for i := 0; i < len(pairs); i += len(pairs)/mostRatios | 1 {
		p := pairs[i]
		ratios[p.metric] = append(ratios[p.metric], math.Log(p.entry.Speed.Median/p.base.Speed.Median))
	}
	var gaps []float64
	for _, values := range ratios {
		for i := 1; i < len(values) && len(values) > 3; i++ {
			for _, other := range values[:i] {
				gaps = append(gaps, math.Abs(values[i]-other))
			}
		}
	}
	gap, err := stats.PercentileNearestRank(gaps, 25)
	if err != nil {
		return leastBetween
	}
	return min(max(quartileToDeviation*gap/math.Sqrt2, leastBetween), mostBetween)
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
	within := *s.Spread / s.Median
	sampled := math.Pi / 2 * within * within / n
	// Two or three samples often agree by luck, so the fewer there are, the more is allowed.
	return sampled + math.Pow(max(between, within/2, loneNoise/(n*n)), 2), sampled * sampled / (n - 1)
}
