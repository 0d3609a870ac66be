package triage

import (
	"math"
	"math/rand/v2"
	"testing"
)

func failsIf(bad bool) answer {
	if bad {
		return fails
	}
	return passes
}

func TestThresholdsAreFoundWithinTwoPercent(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		onset := 100 + dice.IntN(1<<(7+dice.IntN(9)))
		failing := onset + dice.IntN(3*onset)
		s := newSurvey(func(n int) answer { return failsIf(n >= onset) })
		s.narrowLength(0, failing, failing+1)
		shortest, shape, roundPass := s.shape()
		if shortest < onset || float64(shortest) > 1.02*float64(onset) || shape != threshold || roundPass || len(s.seen) > 27 {
			t.Fatalf("onset %d from %d: got %d, %s, in %d trials", onset, failing, shortest, shape, len(s.seen))
		}
	}
}

func TestShapes(t *testing.T) {
	for name, test := range map[string]struct {
		bad       func(int) bool
		shortest  int
		shape     string
		roundPass bool
	}{
		"ragged lengths": {func(n int) bool { return n > 64 && n%32 != 0 }, 65, someLengths, true},
		"a gap":          {func(n int) bool { return n > 100 && n < 300 || n > 900 }, 101, someLengths, false},
		"always":         {func(int) bool { return true }, shortestRecital, everyLength, false},
	} {
		s := newSurvey(func(n int) answer { return failsIf(test.bad(n)) })
		s.narrowLength(0, 1023, 1024)
		if shortest, shape, roundPass := s.shape(); shortest != test.shortest || shape != test.shape || roundPass != test.roundPass {
			t.Errorf("%s: got %d, %s, %v", name, shortest, shape, roundPass)
		}
	}
}

func TestBisectionStepsAroundUnknowns(t *testing.T) {
	dice := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		last := 1 + dice.IntN(60)
		firstBad, broken := 1+dice.IntN(last), dice.IntN(last+1)
		s := newSurvey(func(n int) answer {
			if n == broken {
				return unknown
			}
			return failsIf(n >= firstBad)
		})
		good, bad := s.bisect(0, last, between)
		if good >= firstBad || bad < firstBad || bad-good > 1 && (bad-good > 2 || good+1 != broken) {
			t.Fatalf("first bad %d of %d, %d broken: got %d and %d", firstBad, last, broken, good, bad)
		}
	}
}

func TestPassesNeededOutlastTheRate(t *testing.T) {
	for failed := 1; failed < processes; failed++ {
		if miss := math.Pow(1-float64(failed)/processes, float64(passesNeeded(failed, processes))); miss > missChance {
			t.Errorf("a fault seen %d times would be missed with chance %g", failed, miss)
		}
	}
}
