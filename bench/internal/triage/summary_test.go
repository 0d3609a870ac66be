package triage

import (
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func TestASummaryHasASentenceForEachFinding(t *testing.T) {
	got := summarize(&results.Fault{
		Finding: results.Finding{Verdict: results.Corrupt}, Status: results.Reproduced, Failed: 5, Tried: 5, Cures: []string{"A=1"}, Culprit: &results.Culprit{Op: "ADD"},
		Experiments: []results.Experiment{{Kind: "toggle", Name: "A=1", Verdict: results.Pass}, {Kind: "toggle", Name: "-fa off", Verdict: results.Corrupt}},
	})
	if want := []string{"It failed in 5 of 5 fresh processes.", "It is cured by A=1.", "The culprit is ADD.", "It is not cured by -fa off."}; !slices.Equal(got[1:], want) {
		t.Errorf("got %q", got)
	}
}
