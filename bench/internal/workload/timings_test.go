package workload

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestGenerationSpeedCountsEachPositionOnce(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		// A token costs more the later it comes, as attention does.
		n, stepped, base, slope := 2+dice.IntN(200), dice.IntN(34), 1+dice.Float64(), dice.Float64()
		var steps []float64
		var all, generated float64
		for i := range max(n, stepped) {
			ms := base + slope*float64(i)
			if i < n {
				all += ms
			}
			if i < stepped {
				steps = append(steps, ms)
			} else {
				generated += ms
			}
		}
		if got, want := generationSpeed(n, steps, generated/float64(max(1, n-stepped))), 1000*float64(n)/all; math.Abs(got/want-1) > 1e-9 {
			t.Fatalf("%d tokens, %d steps: got %v, want %v", n, stepped, got, want)
		}
	}
}

func TestSamplingTellsOnlyOnAFastEngineWithALargeVocabulary(t *testing.T) {
	if small, large := samplingShare(49152, 50), samplingShare(151936, 150); small >= telling || large < 0.05 || large > 0.07 {
		t.Error(small, large)
	}
}
