package history

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// A machine makes nights whose speeds stray by its noise, and samples that stray by half a percent.
type machine struct {
	random *rand.Rand
	noise  float64
	cells  int
}

func newMachine(seed uint64, noise float64, cells int) machine {
	return machine{rand.New(rand.NewPCG(seed, 8)), noise, cells}
}

func (m machine) samples(speed float64) *results.Samples {
	speed *= math.Exp(m.noise * m.random.NormFloat64())
	values := make([]float64, 5)
	for i := range values {
		values[i] = speed * (1 + 0.005*m.random.NormFloat64())
	}
	return results.Summarize(values)
}

// night runs at the given share of the usual speed, and was held to the night before.
func (m machine) night(n int, pace float64) *results.Run {
	started := time.Date(2026, 1, 1+n, 3, 0, 0, 0, time.UTC)
	run := &results.Run{Dir: fmt.Sprint("runs/night", n), Manifest: results.Manifest{
		Format: results.Format, Started: started, Finished: started.Add(time.Hour), Slower: 0.05, BaselineRun: fmt.Sprint("runs/night", n-1),
		Builds: []results.Build{{Name: "nightly", Stack: results.Stack{Kernel: "6.1"}}},
	}}
	for i := range m.cells {
		key := fmt.Sprint("wren/Q8_0/p", i)
		run.Cells = append(run.Cells, results.Cell{
			ID: "nightly/" + key, Key: key, Build: "nightly", Model: "wren", Quant: "Q8_0",
			PP: m.samples(pace * 1000 * float64(i+1)), TG: m.samples(pace * 50),
		})
	}
	run.Judge()
	return run
}

func (m machine) nights(n int) []*results.Run {
	runs := make([]*results.Run, n)
	for i := range runs {
		runs[i] = m.night(i, 1)
	}
	return runs
}

// judged gives tonight its findings, and reports whether it is rejected.
func judged(past []*results.Run, tonight *results.Run) bool {
	for i := range tonight.Cells {
		c := &tonight.Cells[i]
		c.Findings, c.Notes = JudgeSpeed(past, c, 1, 0.05, 2*len(tonight.Cells))
	}
	tonight.Judge()
	return tonight.Verdict == results.Rejected
}
