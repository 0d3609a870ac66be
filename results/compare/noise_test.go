package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

// A machine has noise between repetitions, and between processes. Each cell has a process of its own.
type machine struct {
	cells, samples  int
	within, between float64
}

func (m machine) run(random *rand.Rand, firstPP float64) *results.Run {
	measure := func(speed float64) *results.Samples {
		speed *= math.Exp(m.between * random.NormFloat64())
		samples := make([]float64, m.samples)
		for i := range samples {
			samples[i] = speed * math.Exp(m.within*random.NormFloat64())
		}
		return results.Summarize(samples)
	}
	var cells []results.Cell
	for i := range m.cells {
		c := cell("a", 1+i, 0, 0)
		c.PP, c.TG = measure(firstPP), measure(10)
		cells, firstPP = append(cells, c), 100
	}
	return runOf(cells...)
}

const trials = 200

func (m machine) regressions(t *testing.T, firstPP float64) int {
	random, n := rand.New(rand.NewPCG(5, 6)), 0
	for range trials {
		if mustCompare(t, Options{}, m.run(random, 100), m.run(random, firstPP)).Regressed() {
			n++
		}
	}
	t.Logf("%+v with one speed at %g%%: %d of %d regress", m, firstPP, n, trials)
	return n
}

func TestNoisyTwinRarelyRegresses(t *testing.T) {
	for _, m := range []machine{{1, 5, 0.005, 0.02}, {1, 5, 0.1, 0.03}, {3, 5, 0.005, 0.03}, {12, 5, 0.005, 0.03}, {12, 5, 0.01, 0.05}, {12, 5, 0.1, 0.05}} {
		if n := m.regressions(t, 100); n > trials/20 {
			t.Errorf("%+v: %d false alarms in %d", m, n, trials)
		}
	}
}

func TestFewSamplesFromABusyMachineRarelyRegress(t *testing.T) {
	for samples := 1; samples <= 3; samples++ {
		for _, m := range []machine{{1, samples, 0.15, 0.05}, {6, samples, 0.15, 0.05}} {
			if n := m.regressions(t, 100); n > trials/20 {
				t.Errorf("%+v: %d false alarms in %d", m, n, trials)
			}
		}
	}
}

func TestLoneSampleStillShowsACollapse(t *testing.T) {
	if n := (machine{1, 1, 0.02, 0.02}).regressions(t, 33); n < trials {
		t.Errorf("caught %d of %d", n, trials)
	}
}

func TestLossOfAQuarterInOneSpeedIsCaught(t *testing.T) {
	for _, m := range []machine{{1, 5, 0.01, 0.01}, {1, 5, 0.04, 0.02}, {12, 5, 0.02, 0.015}, {5, 3, 0.002, 0.005}} {
		if n := m.regressions(t, 75); n < trials*9/10 {
			t.Errorf("%+v: caught %d of %d", m, n, trials)
		}
	}
}

func TestALossInHalfTheCellsIsNotTakenForNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, cells := range []int{4, 8, 700} {
		m := machine{cells, 5, 0.005, 0.005}
		slow := m.run(random, 100)
		for i := 0; i < cells; i += 2 {
			slow.Cells[i].PP = steady(0.8 * slow.Cells[i].PP.Median)
		}
		if !mustCompare(t, Options{}, m.run(random, 100), slow).Regressed() {
			t.Errorf("among %d cells it passed", cells)
		}
	}
}

func TestIntervalsAreSymmetricAndWidenWithTheirNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	draw := func() *results.Samples {
		samples := make([]float64, 1+random.IntN(6))
		for i := range samples {
			samples[i] = math.Exp(random.NormFloat64() / 20)
		}
		return results.Summarize(samples)
	}
	for range 200 {
		a, b := draw(), draw()
		there, back, many := estimate(a, b, leastBetween, 1), estimate(b, a, leastBetween, 1), estimate(a, b, leastBetween, 50)
		if math.Abs(there.Low*back.High-1) > 1e-6 || !(many.Low < there.Low && there.Low < there.Ratio && there.Ratio < there.High && there.High < many.High) {
			t.Fatalf("%v against %v: %+v, back %+v, among many %+v", b.Samples, a.Samples, there, back, many)
		}
	}
}
