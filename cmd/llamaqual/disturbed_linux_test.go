package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// What happens to llamaqual or to its files in mid-run is no evidence for a build, or against one.

// disturbed runs a command, and calls act once its progress shows the given text.
func disturbed(t *testing.T, cmd *exec.Cmd, text string, act func()) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	progress, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start", err)
	}
	for lines := bufio.NewScanner(io.TeeReader(progress, &stderr)); lines.Scan(); {
		if act != nil && strings.Contains(lines.Text(), text) {
			act()
			act = nil
		}
	}
	_ = cmd.Wait()
	o := outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if act != nil {
		t.Fatalf("the progress never showed %q: %s", text, o)
	}
	return o
}

func TestAResumedRunThatIsInterruptedIsUnfinished(t *testing.T) {
	t.Parallel()
	stuck := filepath.Join(t.TempDir(), "stuck")
	// The first cell leaves the device stuck, and is waived. The second has drift, which only the reference can show.
	nightly := scriptedBuild(t, "nightly", `case "$*" in *"-ub 64"*) [ -e `+stuck+`.reset ] || : >`+stuck+`;; esac; [ -e `+stuck+` ] && export FAULT=crash`,
		enginetest.Fault(t, "noise sigma=2 model=mine"))
	plan := cleanReference + quick + faulty(t, "clean", "slow ms=30 model=mine") + nightly + ownModel(t) + lengths(96) + "ubatch = [64, 512]\n" +
		onlyAsReference + "\n[[waive]]\nubatch = 64\nreason = \"known\"\n"
	r := runPlan(t, 3, plan)
	r.want(results.Error, "so did the probe", "ubatch=512")
	if err := os.Rename(stuck, stuck+".reset"); err != nil {
		t.Fatal(err)
	}
	cmd := program(t, "run", "--resume", "--out", r.dir)
	again := openRun(t, r.dir, disturbed(t, cmd, "asking the reference", func() { _ = cmd.Process.Signal(os.Interrupt) }))
	if again.want(results.Error, "the reference has not been asked", "ubatch=512"); again.code != 3 || !again.Finished.IsZero() {
		t.Error(again.outcome)
	}
	llamaqual(t, 1, "run", "--resume", "--out", r.dir)
}

// swapping returns a script that moves a file over another, once, when the engine is started with the given argument.
func swapping(argument, from, to string) string {
	return fmt.Sprintf(`case "$*" in *'%s'*) [ -e '%s' ] && mv -T '%[2]s' '%s';; esac`, argument, from, to)
}

func symlink(t *testing.T, target, name string) string {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestALinkThatMovesToAnotherBuildStopsTheRun(t *testing.T) {
	t.Parallel()
	dir, first := t.TempDir(), enginetest.Build(t, "b9222")
	current, next := symlink(t, first, filepath.Join(dir, "current")), symlink(t, enginetest.Build(t, "b7327"), filepath.Join(dir, "next"))
	plan := strings.Replace(quick+scriptedBuild(t, "b", swapping("-ub 128", next, current)), first, current, 1) + lengths(32) + "ubatch = [64, 128]\n"
	r := runPlan(t, 3, plan)
	wantText(t, r.stdout, "the build b ("+current, "changed during the run")
	r.want(results.Error, "the run ended", "ubatch=128")
	llamaqual(t, 2, "run", "--resume", "--out", r.dir)
	if err := os.Rename(symlink(t, first, filepath.Join(dir, "back")), current); err != nil {
		t.Fatal(err)
	}
	wantText(t, llamaqual(t, 0, "run", "--resume", "--out", r.dir).stdout, "2 of 2 cells passed")
}

func TestAModelThatIsReplacedSpoilsNoLaterRun(t *testing.T) {
	t.Parallel()
	model, other := filepath.Join(t.TempDir(), "mine-F16.gguf"), filepath.Join(t.TempDir(), "other.gguf")
	llamaqual(t, 0, "probe-model", "--out", model)
	llamaqual(t, 0, "probe-model", "--name", "probe-head64", "--out", other)
	plan := cleanReference + quick + scriptedBuild(t, "clean", swapping("mine-F16", other, model)) + build(t, "nightly", "b9222") +
		fmt.Sprintf("\n[[model]]\npath = %q\n", model) + lengths(96) + onlyAsReference
	wantText(t, runPlan(t, 3, plan).stderr, "the model mine F16", "changed during the run")
	if err := os.Remove(model); err != nil {
		t.Fatal(err)
	}
	llamaqual(t, 0, "probe-model", "--out", model)
	if n := runPlan(t, 0, plan).cell("nightly").Numeric; n == nil || n.Figure() > 0 {
		t.Errorf("the reference's numbers are not this file's: %+v", n)
	}
}

func TestAPauseIsNoHangAndNoSample(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	mark := "MARK_OF_A_PAUSE" + dir
	cmd := program(t, "run", "--out", dir, writeFile(t, "plan.toml", "timeout = \"2s\"\n"+quick+
		build(t, "b", "b9222", enginetest.Fault(t, "slow ms=100 path=gen request=2"), map[string]string{"MARK": mark})+"\n[matrix]\nprompt = 8\ngen = 24\n"))
	// A scheduler stops the engine too.
	signalAll := func(signal syscall.Signal) {
		_ = cmd.Process.Signal(signal)
		for _, process := range marked(mark) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			_ = syscall.Kill(pid, signal)
		}
	}
	r := openRun(t, dir, disturbed(t, cmd, "/p8/g24", func() {
		time.Sleep(time.Second)
		signalAll(syscall.SIGSTOP)
		time.Sleep(8 * time.Second)
		signalAll(syscall.SIGCONT)
	}))
	// A sample that held the pause would be below 3 tokens a second.
	if r.want(results.Pass, "", "p8"); r.code != 0 || r.cell("p8").TG.Median < 3 {
		t.Error(r.outcome)
	}
}

func TestResumingWithoutThePlanNeedsItsSecrets(t *testing.T) {
	t.Parallel()
	guarded := scriptedBuild(t, "b", `[ "$LICENCE_KEY" = hunter2 ] || exit 9`, map[string]string{"LICENCE_KEY": "hunter2"})
	dir := filepath.Join(t.TempDir(), "run")
	cmd := program(t, "run", "--out", dir, writeFile(t, "plan.toml", quick+guarded+lengths(32)))
	disturbed(t, cmd, "probing", func() { _ = cmd.Process.Signal(os.Interrupt) })
	wantText(t, llamaqual(t, 2, "run", "--resume", "--out", dir).stderr, "LICENCE_KEY of build b is a secret", "set it in the environment")
	cmd = program(t, "run", "--resume", "--out", dir)
	cmd.Env = append(cmd.Env, "LICENCE_KEY=hunter2")
	if o := finish(t, cmd); o.code != 0 {
		t.Error(o)
	}
}

func TestAClosedPipeCostsNoVerdict(t *testing.T) {
	t.Parallel()
	for code, engine := range []string{build(t, "b", "b9222"), faulty(t, "b", "misread")} {
		dir := filepath.Join(t.TempDir(), "run")
		cmd := program(t, "run", "--out", dir, writeFile(t, "plan.toml", quick+engine+lengths(64)))
		reader, writer, err := os.Pipe()
		if err != nil || reader.Close() != nil {
			t.Fatal(err)
		}
		cmd.Stdout, cmd.Stderr = writer, writer
		_ = cmd.Run()
		writer.Close()
		if r := openRun(t, dir, outcome{}); cmd.ProcessState.ExitCode() != code || r.Finished.IsZero() {
			t.Errorf("it ended with %s, and the run is %s", cmd.ProcessState, r.Verdict)
		}
	}
}
