package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// The tests run this binary again as the real program, so that signals and exit codes are real.
const asProgram = "LLAMAQUAL_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	cache, err := os.MkdirTemp("", "llamaqual-cache-")
	if err != nil {
		panic(err)
	}
	// A GPU of the machine that runs the tests must not change their results.
	env := enginetest.NoVulkan()
	env["LLAMAQUAL_CACHE"], env[asProgram] = cache, "1"
	env["GITHUB_API_URL"] = "unset" // No test may reach GitHub.
	for name, value := range env {
		_ = os.Setenv(name, value)
	}
	code := m.Run()
	_ = os.RemoveAll(cache)
	os.Exit(code)
}

// An outcome is how one command ended.
type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string { return fmt.Sprintf("exit %d\n%s\n%s", o.code, o.stdout, o.stderr) }

// program returns the command for llamaqual, in an empty working folder.
func program(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env = t.TempDir(), os.Environ()
	return cmd
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// llamaqual runs a command, and fails the test unless it exits with the given code.
func llamaqual(t *testing.T, code int, args ...string) outcome {
	t.Helper()
	o := finish(t, program(t, args...))
	if o.code != code {
		t.Fatalf("llamaqual %s: want exit %d, got %s", strings.Join(args, " "), code, o)
	}
	return o
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// A ran is a run that a test made.
type ran struct {
	*results.Run
	outcome
	t   *testing.T
	dir string
}

// runPlan runs a plan with one thread, so that tests can run side by side.
func runPlan(t *testing.T, code int, plan string, args ...string) ran {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	args = append([]string{"run", writeFile(t, "plan.toml", plan), "--out", dir}, args...)
	return openRun(t, dir, llamaqual(t, code, args...))
}

func openRun(t *testing.T, dir string, o outcome) ran {
	t.Helper()
	run, err := results.Open(dir)
	if err != nil {
		t.Fatal(err, o)
	}
	return ran{run, o, t, dir}
}

// cell returns the one cell whose id has all the given parts, such as "nightly" and "p512".
func (r ran) cell(parts ...string) results.Cell {
	r.t.Helper()
	found := slices.DeleteFunc(slices.Clone(r.Cells), func(c results.Cell) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains("/"+c.ID+"/", "/"+part+"/") })
	})
	if len(found) != 1 {
		r.t.Fatalf("%d cells have %v in their id\n%s", len(found), parts, r.outcome)
	}
	return found[0]
}

// want checks a cell's verdict, and that the check and detail of its worst finding have the given text.
func (r ran) want(verdict results.Verdict, text string, parts ...string) results.Finding {
	r.t.Helper()
	c := r.cell(parts...)
	f := results.Worst(c.Findings)
	if c.Verdict != verdict || !strings.Contains(f.Check+": "+f.Detail, text) {
		r.t.Errorf("%s is %s (%s: %s), want %s with %q\n%s", c.ID, c.Verdict, f.Check, f.Detail, verdict, text, r.stdout)
	}
	return f
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// build returns a [[build]] table for an installed engine, with one thread. More keys may follow it.
func build(t *testing.T, name, engine string, envs ...map[string]string) string {
	t.Helper()
	env := map[string]string{}
	for _, more := range envs {
		maps.Copy(env, more)
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, fmt.Sprintf("%s = %q", key, env[key]))
	}
	return fmt.Sprintf("\n[[build]]\nname = %q\npath = %q\nargs = [\"-t\", \"1\"]\nenv = { %s }\n", name, enginetest.Build(t, engine), strings.Join(pairs, ", "))
}

// faulty returns a [[build]] table for build 9222 with a fault injected.
func faulty(t *testing.T, name, fault string) string {
	t.Helper()
	return build(t, name, "b9222", enginetest.Fault(t, fault))
}

// ownModel returns a [[model]] table for a copy of the probe that is given by its path, and so is judged as a user's model.
// It has no slice, which takes seconds.
func ownModel(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mine-F16.gguf")
	llamaqual(t, 0, "probe-model", "--out", path)
	return fmt.Sprintf("\n[[model]]\npath = %q\nsweep = false\n", path)
}

// sliced gives a model from ownModel its slice again.
func sliced(model string) string { return strings.Replace(model, "sweep = false\n", "", 1) }

// quick starts a plan that makes as few requests as it can.
const quick = "repetitions = 1\nworkloads = []\n"

// lengths returns a [matrix] table with the given prompt lengths. More axes may follow it.
func lengths(prompts ...int) string {
	return fmt.Sprintf("\n[matrix]\ngen = 24\nprompt = %s\n", strings.ReplaceAll(fmt.Sprint(prompts), " ", ", "))
}
