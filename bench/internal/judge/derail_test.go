package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/results"
)

// goingOn returns a cell whose last timed request is to go on for 40 tokens past its answer, and did so with the given ones.
func goingOn(tail []int, exempt string) (*docket, *check.Exchange) {
	d := healthy()
	x := d.Exchanges[3]
	d.Exempt, x.Request.Generate, x.Reply = exempt, x.Known+40, new(reply(answer+" and on", slices.Concat(rightTokens, tail)))
	return d, x
}

func TestAReplyThatDerailsPastItsAnswerIsPutToTheReference(t *testing.T) {
	varied := slices.Repeat([]int{7, 7, 8, 9}, 10)
	for name, c := range map[string]struct {
		tail          []int
		exempt, cause string
	}{
		"stuck":            {slices.Concat(varied[:8], slices.Repeat([]int{3}, 24), varied[:8]), "", "repeats one token 24 times"},
		"stuck in a bench": {slices.Repeat([]int{3}, 40), Unnamed, "repeats one token 40 times"},
		"ended":            {varied[:10], "", "ends after 16 of the 46 tokens"},
		"a short run":      {slices.Concat(varied[:17], slices.Repeat([]int{3}, 23)), "", ""},
	} {
		d, x := goingOn(c.tail, c.exempt)
		if asked := slices.Contains(Doubts(d.Cell), x); asked != (c.cause != "") {
			t.Errorf("%s: asked is %v", name, asked)
		} else if !asked {
			continue
		}
		if x.Opinion = opinion("", nil); d.verdict() != results.Pass {
			t.Errorf("%s is %s, though the reference could have written it", name, d.verdict())
		}
		x.Opinion = opinion("", &check.Departure{Index: 14, Gap: 9})
		if f := results.Worst(Cell(d.Cell, d.rules, d.peers).Findings); f.Verdict != results.Corrupt || !strings.Contains(f.Detail, c.cause) {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestAStuckReplyThatNothingCanWeighGetsAFootnote(t *testing.T) {
	d, _ := goingOn(slices.Repeat([]int{3}, 40), NoReference)
	c := Cell(d.Cell, d.rules, d.peers)
	if len(Doubts(d.Cell)) > 0 || c.Verdict != results.Pass || !strings.Contains(strings.Join(c.Notes, "\n"), "repeats one token 40 times") {
		t.Errorf("%s, with %q", c.Verdict, c.Notes)
	}
}
