package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// inFolder runs a command in dir, with no llama-server on PATH.
func inFolder(t *testing.T, dir string, code int, args ...string) outcome {
	t.Helper()
	cmd := program(t, args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PATH="+t.TempDir())
	o := finish(t, cmd)
	if o.code != code {
		t.Fatalf("llamaqual %s: want exit %d, got %s", strings.Join(args, " "), code, o)
	}
	return o
}

func TestInitWritesAPlanThatRuns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wantText(t, inFolder(t, dir, 2, "init").stderr, "--build")
	at := func(name string) string { return filepath.Join(dir, name) }
	if err := errors.Join(os.MkdirAll(at("Bob's \"models\"/old"), 0o755), os.Symlink(enginetest.Build(t, "b9222"), at("tonight")),
		os.Symlink(".", at("loop")), os.WriteFile(at("cut-short.gguf"), []byte("GGUF"), 0o644)); err != nil {
		t.Fatal(err)
	}
	llamaqual(t, 0, "probe-model", "--out", at("Bob's \"models\"/wren-F16.gguf"))
	llamaqual(t, 0, "probe-model", "--out", at("Bob's \"models\"/old/wren-F16.gguf"))
	llamaqual(t, 0, "probe-model", "--projector", "--out", at("mmproj.gguf"))

	inFolder(t, dir, 0, "init")
	wantText(t, inFolder(t, dir, 2, "init").stderr, "overwrites nothing")
	// The plan's paths are relative, so it moves with its folder.
	moved := filepath.Join(t.TempDir(), "moved")
	if err := os.Rename(dir, moved); err != nil {
		t.Fatal(err)
	}
	o := inFolder(t, moved, 0, "run", "plan.toml", "--out", "run", "--prompt", "128", "--gen", "24", "-r", "1", "--threads", "1", "--workloads", "none")
	r := openRun(t, filepath.Join(moved, "run"), o)
	for _, model := range []string{"probe", "wren", "wren-2"} {
		r.want(results.Pass, "", "tonight", model)
	}
	if len(r.Cells) != 3 {
		t.Error(o)
	}
}

func TestInitTakesWhatIsNamed(t *testing.T) {
	t.Parallel()
	dir, builds := t.TempDir(), []string{"--build", "old=" + enginetest.Build(t, "b7327"), "--build", enginetest.Build(t, "b9222")}
	wantText(t, inFolder(t, dir, 2, append([]string{"init", "-m", "absent.gguf"}, builds...)...).stderr, "absent.gguf does not exist")
	inFolder(t, dir, 0, append([]string{"init", "-m", "probe"}, builds...)...)
	wantText(t, inFolder(t, dir, 0, "run", "plan.toml", "--dry-run").stdout, "old/probe/F16/", "b9222/probe/F16/", "4 cells")
	llamaqual(t, 0, "probe-model", "--out", filepath.Join(dir, "wren-F16.gguf"))
	inFolder(t, dir, 0, "init", "-m", "wren-F16.gguf", "--out", "wren.toml", builds[2], builds[3])
	wantText(t, inFolder(t, dir, 0, "run", "wren.toml", "--dry-run").stdout, "b9222/probe/F16/", "b9222/wren/F16/")
}

func TestTheNightlyExampleIsAValidPlan(t *testing.T) {
	t.Parallel()
	plan, err := filepath.Abs("../../docs/examples/nightly.toml")
	if err != nil {
		t.Fatal(err)
	}
	cmd := program(t, "run", plan, "--dry-run")
	cmd.Env = append(cmd.Env, "TONIGHT="+enginetest.Build(t, "b9222"))
	wantText(t, finish(t, cmd).String(), "exit 0", "8 cells")
}
