package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func TestMergeRealShards(t *testing.T) {
	t.Parallel()
	plan := quick + build(t, "b", "b9222") + lengths(128, 160)
	var shards []string
	for i := range 3 {
		shards = append(shards, runPlan(t, 0, plan, "--shard", fmt.Sprintf("%d/3", i+1)).dir)
	}
	nights := t.TempDir()
	merge := func(code int, name string, shards ...string) outcome {
		return llamaqual(t, code, append([]string{"merge", "--out", filepath.Join(nights, name)}, shards...)...)
	}
	whole := openRun(t, filepath.Join(nights, "whole"), merge(0, "whole", shards...))
	if len(whole.Notes) > 0 {
		t.Errorf("shards from one machine have notes: %q", whole.Notes)
	}
	for _, prompt := range []string{"p128", "p160"} {
		whole.want(results.Pass, "", prompt)
		for _, name := range []string{whole.cell(prompt).Evidence, whole.cell(prompt).Engine.Log} {
			if _, err := os.Stat(filepath.Join(whole.dir, name)); err != nil {
				t.Error(err)
			}
		}
	}
	wantText(t, merge(3, "partial", shards[1:]...).stdout, "Shard 1/3 is missing.", "Verdict: inconclusive")
	wantText(t, merge(2, "double", shards[0], shards[0]).stderr, "both shard 1/3")
	wantText(t, merge(2, "whole", shards...).stderr, "never overwritten")
	wantText(t, llamaqual(t, 0, "history", nights).stdout, "whole", "2/2", "1 of 2 runs qualified")
	wantText(t, llamaqual(t, 2, "history", t.TempDir()).stderr, "no run to read")
}
