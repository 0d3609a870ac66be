package judge

import (
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func TestACollapseOfAcceptedDraftsIsSlower(t *testing.T) {
	for _, c := range []struct {
		then, drafted, accepted int
		want                    results.Verdict
	}{{80, 100, 60, results.Pass}, {80, 100, 30, results.Slower}, {80, 0, 0, results.Slower}, {10, 100, 0, results.Pass}} {
		d := healthy()
		d.peers.Baseline.Result.Verdict = results.Pass
		d.peers.Baseline.Result.Speculation = &results.Speculation{RecitalDrafted: 100, RecitalAccepted: c.then}
		if d.Record.Speculation = (&results.Speculation{RecitalDrafted: c.drafted, RecitalAccepted: c.accepted}); d.verdict() != c.want {
			t.Errorf("%+v is %s", c, d.verdict())
		}
	}
}
