package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

func TestCacheListAndPrune(t *testing.T) {
	t.Parallel()
	mine := writeFile(t, "mine.txt", "not llamaqual's")
	do := func(args ...string) string {
		cmd := program(t, args...)
		cmd.Env = append(cmd.Env, "LLAMAQUAL_CACHE="+filepath.Dir(mine))
		return finish(t, cmd).String()
	}
	fill := func() { wantText(t, do("run", "--dry-run", "--build", enginetest.Build(t, "b9222")), "exit 0") }
	fill()
	for _, flags := range []string{"", "--older-than=30", "--older-than=0d", "--older-than=-1h", "--max-size=200", "--max-size=0GB", "--max-size=lots"} {
		wantText(t, do(strings.Fields("cache prune "+flags)...), "exit 2")
	}
	wantText(t, do("cache", "prune", "--older-than", "1d", "--max-size", "1 GiB"), "exit 0", "Removed 0 B")
	wantText(t, do("cache", "list"), "exit 0", "probe-F16")
	for _, flag := range []string{"--max-size=1kb", "--all"} {
		fill()
		wantText(t, do("cache", "prune", flag), "exit 0", "probe-F16")
		if left := do("cache", "list", "--format", "json"); strings.Contains(left, "probe-F16") {
			t.Error(flag, left)
		}
	}
	if _, err := os.Stat(mine); err != nil {
		t.Error(err)
	}
}
