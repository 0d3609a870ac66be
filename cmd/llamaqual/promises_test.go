package main

import (
	"archive/zip"
	_ "embed"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// releasedCommits are the releases that every later commit must stay true to. Add a line for each new one.
var releasedCommits = []string{
	"3fb1670e3704be8187faf259ef981e4b0f42fef1",
}

func TestPromises(t *testing.T) {
	t.Parallel()
	today := edition{source: root, cache: t.TempDir()}
	for _, commit := range releasedCommits {
		t.Run(commit[:7], func(t *testing.T) {
			// The two share a cache, as they do on a machine that is upgraded.
			u := upgrade{old: buildRelease(t, commit, today.cache), now: today}
			t.Run("commands and flags", u.keepsCommandLine)
			t.Run("plan keys", u.keepsPlanKeys)
			t.Run("cell ids", u.keepsCellIDs)
			t.Run("types", u.keepsTypes)
			t.Run("stored runs", u.keepsRuns)
		})
	}
}

// An upgrade is the step from a release to the working tree.
type upgrade struct{ old, now edition }

// An edition is llamaqual at one commit. With no binary, it is the program under test.
type edition struct{ source, binary, cache string }

//go:embed promises_grammar_test.go
var grammarLister []byte

func buildRelease(t *testing.T, commit, cache string) edition {
	t.Helper()
	e := edition{source: t.TempDir(), binary: filepath.Join(t.TempDir(), "llamaqual.exe"), cache: cache}
	archive := finish(t, exec.Command("git", "-C", root, "archive", "--format=zip", commit))
	if archive.code != 0 {
		t.Fatalf("the release %s is not in this checkout's history. In a shallow clone, run `git fetch --unshallow`.\n%s", commit, archive.stderr)
	}
	files, err := zip.NewReader(strings.NewReader(archive.stdout), int64(len(archive.stdout)))
	stopOn(t, err)
	stopOn(t, os.CopyFS(e.source, files))
	stopOn(t, os.WriteFile(filepath.Join(e.source, "cmd", "llamaqual", "list_grammar.go"), grammarLister, 0o644))
	e.goTool(t, "build", "-o", e.binary, "./cmd/llamaqual")
	return e
}

// goTool runs a command of the go tool in the edition's source, and returns its output.
func (e edition) goTool(t *testing.T, command string, args ...string) string {
	t.Helper()
	flags := []string{"-C", e.source, command, "-buildvcs=false"}
	if e.binary != "" {
		flags = append(flags, "-trimpath") // Or else each new temporary folder would miss the build cache.
	}
	o := finish(t, exec.Command("go", append(flags, args...)...))
	if o.code != 0 {
		t.Fatalf("go %s in %s: %s", command, e.source, o)
	}
	return o.stdout
}

func (e edition) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := program(t, args...)
	if e.binary != "" {
		cmd.Path = e.binary
	}
	cmd.Env = append(cmd.Env, "LLAMAQUAL_CACHE="+e.cache)
	return cmd
}

// exits runs a command, and fails the test unless it exits with the given code.
func (e edition) exits(t *testing.T, code int, args ...string) outcome {
	t.Helper()
	cmd := e.command(t, args...)
	o := finish(t, cmd)
	if o.code != code {
		t.Fatalf("%s %s: want exit %d, got %s", filepath.Base(cmd.Path), strings.Join(args, " "), code, o)
	}
	return o
}

// promises are statements about an edition that a user may rely on, such as "run takes --out".
type promises map[string]bool

// wantKept fails for each promise that only the release makes. New ones are welcome.
func wantKept(t *testing.T, old, now promises) {
	t.Helper()
	if len(old) == 0 {
		t.Error("nothing was found in the release, so nothing was checked")
	}
	for _, promise := range slices.Sorted(maps.Keys(old)) {
		if !now[promise] {
			t.Errorf("no longer true: %s", promise)
		}
	}
}

func stopOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
