package judge

import (
	"fmt"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

func TestBatchesBlameTheOneThatSpoiltTheCache(t *testing.T) {
	// Each prompt is its batches, of which a negative one is far off.
	for want, prompts := range map[string][][]int{
		"[65] [1 7 64]": {{64, 1, 7, 1}, {-65, -1, -9, -1}},
		"[65] [1 64]":   {{64, 1}, {65, -1}},
		"[1] [64 65]":   {{64, -1}, {65, -1}},
	} {
		round := &evidence.Round{}
		for prompt, batches := range prompts {
			for _, n := range batches {
				round.Stops = append(round.Stops, &evidence.Stop{Mark: sweep.Mark{Prompt: prompt, Batch: max(n, -n)},
					Known: 5, Odds: []engine.Odds{{Token: 5}}, Drift: new(float64(max(0, -n)))})
			}
		}
		e := &evidence.Cell{Sweep: &evidence.Sweep{Rounds: []*evidence.Round{round}}}
		if got := fmt.Sprint(Batches(e, Rules{Answer: Exact, Limits: Limits{Reject: 0.1, Tight: true}})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyALikeFailureCounts(t *testing.T) {
	inRequest, atLoad := results.Finding{Verdict: results.Crash, Request: "sweep", Length: 22}, results.Finding{Verdict: results.Crash, Request: "sweep"}
	corrupt, drifts := results.Finding{Verdict: results.Corrupt}, results.Finding{Verdict: results.Drift}
	for _, test := range []struct {
		got, sought results.Finding
		want        results.Verdict
	}{
		{drifts, corrupt, results.Drift}, {atLoad, corrupt, results.Error}, {atLoad, inRequest, results.Error},
		{inRequest, inRequest, results.Crash}, {atLoad, atLoad, results.Crash}, {corrupt, inRequest, results.Error},
	} {
		if got := Alike(test.got, test.sought).Verdict; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
