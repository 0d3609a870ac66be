package compare

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

// randomInputs have speeds near enough to tie at times, and some crashes.
func randomInputs(random *rand.Rand) []Input {
	inputs := make([]Input, 2+random.IntN(3))
	for i := range inputs {
		var cells []results.Cell
		for prompt := range 4 {
			c := cell("build", 512<<prompt, 100+10*random.Float64(), 10+random.Float64())
			if prompt > 0 && random.IntN(5) == 0 {
				c.PP.Median, c.Findings = 1e6, []results.Finding{{Verdict: results.Crash}}
			}
			cells = append(cells, c)
		}
		inputs[i] = Input{fmt.Sprint("stack", i), runOf(cells...)}
	}
	return inputs
}

func TestTheRankingFollowsTheSpeedsAndNotTheBaseline(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 50 {
		inputs := randomInputs(random)
		c, err := Runs(inputs, Options{})
		moved, movedErr := Runs(inputs, Options{Baseline: inputs[len(inputs)-1].Label})
		if err != nil || movedErr != nil {
			t.Fatal(err, movedErr)
		}
		for i, col := range c.Columns {
			if other := moved.Columns[(i+1)%len(inputs)]; other.Label != col.Label || other.Standing != col.Standing || col.Rows != c.Columns[0].Rows || col.OfBest > 1 {
				t.Fatalf("%+v became %+v", col, other)
			}
		}
		for _, row := range c.Rows {
			if best := row.fastest(); best != nil && slices.ContainsFunc(row.Entries, func(e *Entry) bool {
				return e.Failed() && e.Best || e.timed() && (e.Best && e.Speed.Median < 0.95*best.Median || !e.Best && e.Speed.Median > 0.99*best.Median)
			}) {
				t.Fatalf("the best are marked wrongly in %v", row.Fields)
			}
		}
	}
}
