package main

import (
	"bufio"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// marked returns the processes that have the mark in their environment.
func marked(mark string) []string {
	var found []string
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if env, _ := os.ReadFile(path); strings.Contains(string(env), mark) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func TestNoEngineOutlivesLlamaqual(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		mark, dir := rand.Text(), filepath.Join(t.TempDir(), "run")
		// This wrapper forks, so the engine is not even llamaqual's own child.
		plan := quick + build(t, "cpu", "b9222", enginetest.Fault(t, "hang from=500"), map[string]string{"MARK": mark}) +
			"wrapper = [\"" + writeFile(t, "fork", "#!/bin/sh\n\"$@\"\nexit $?\n") + "\"]\n" + lengths(64, 640)
		cmd := program(t, "run", writeFile(t, "plan.toml", plan), "--out", dir)
		progress, err := cmd.StderrPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start", err)
		}
		for lines := bufio.NewScanner(progress); lines.Scan() && !strings.Contains(lines.Text(), "/p640/"); {
			t.Log(lines.Text())
		}
		if len(marked(mark)) != 2 {
			t.Errorf("want the wrapper and the engine running, got %v", marked(mark))
		}
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()
		eventually(t, "the engine is gone", func() bool { return len(marked(mark)) == 0 })
		r := openRun(t, dir, outcome{code: cmd.ProcessState.ExitCode()})
		r.want(results.Pass, "", "p64")
		r.want(results.Error, "the run ended before this cell", "p640")
		if r.Verdict != results.Inconclusive || signal == syscall.SIGINT && r.code != 3 {
			t.Errorf("after %v the run is %s, with exit %d", signal, r.Verdict, r.code)
		}
	}
}
