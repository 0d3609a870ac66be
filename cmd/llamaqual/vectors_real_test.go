//go:build real

package main

import (
	"fmt"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func TestRealEmbedderAndReranker(t *testing.T) {
	t.Parallel()
	embedder, reranker := enginetest.Encoders(t)
	plan := "reference = \"good\"\nrepetitions = 2\n" + build(t, "good", "b9222") + build(t, "vulkan", "b9222", enginetest.Mesa26(t), noCoopmat) +
		"allow_software = true\n" + faulty(t, "bad", "noise sigma=4 vectors") + fmt.Sprintf("[[model]]\npath = %q\n[[model]]\npath = %q\n[matrix]\nprompt = 128\n", embedder, reranker)
	r := runPlan(t, 1, plan, "--quants", "F16,Q8_0,Q4_0")
	for _, c := range r.Cells {
		if want := map[bool]results.Verdict{true: results.Drift, false: results.Pass}[c.Build == "bad"]; c.Verdict != want {
			t.Errorf("%s is %s: %+v", c.ID, c.Verdict, c.Findings)
		}
	}
	t.Log(r.stdout)
}
