package compare

import (
	"reflect"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func onHost(host, kernel string, pp float64, v results.Verdict) *results.Run {
	run := runOf(cell("b", 512, pp, 50), failed(cell("b", 8192, 900, 40), v))
	run.Host, run.Builds[0].Stack.Kernel = host, kernel
	return run
}

func TestTheOddHostIsNamedInAnyOrder(t *testing.T) {
	for at := range 4 {
		runs := []*results.Run{onHost("a", "6.1", 1000, results.Pass), onHost("b", "6.1", 1010, results.Pass), onHost("c", "6.1", 990, results.Pass), onHost("d", "6.1", 1000, results.Pass)}
		if c := mustCompare(t, Options{By: "host"}, runs...); c.Odd != nil || c.Regressed() || !c.Paired() {
			t.Fatalf("like hosts: %+v", c)
		}
		runs[at] = onHost("odd", "6.2", 700, results.Corrupt)
		c := mustCompare(t, Options{By: "host"}, runs...)
		if want := []Odd{{Host: "odd", Verdicts: 1, Slower: 1, Facts: []string{"kernel"}}}; !reflect.DeepEqual(c.Odd, want) || !c.Regressed() {
			t.Errorf("at %d: odd is %+v, regressed %v", at, c.Odd, c.Regressed())
		}
	}
}

func TestAnEvenSplitHasNoOddHost(t *testing.T) {
	c := mustCompare(t, Options{By: "host"}, onHost("a", "", 1000, results.Pass), onHost("a", "", 1000, results.Pass), onHost("b", "", 500, results.Crash), onHost("", "", 500, results.Crash))
	if c.Odd != nil || !c.Regressed() || c.Columns[1].Label != "a (B)" || c.Columns[3].Label != "D" {
		t.Errorf("odd %+v, columns %+v", c.Odd, c.Columns)
	}
}

func TestAWaivedFailureIsNoRegression(t *testing.T) {
	base, other := onHost("a", "", 1000, results.Pass), onHost("a", "", 1000, results.Drift)
	if other.Cells[1].Findings[0].Waived = "known"; mustCompare(t, Options{}, base, other).Regressed() {
		t.Error("it regressed")
	}
}
