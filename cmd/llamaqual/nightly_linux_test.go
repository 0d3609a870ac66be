package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// measured returns the speeds of the cells that have run, by id.
func measured(dir string) map[string]float64 {
	speeds := map[string]float64{}
	if run, err := results.Open(dir); err == nil {
		for _, c := range run.Cells {
			if c.PP != nil {
				speeds[c.ID] = c.PP.Median
			}
		}
	}
	return speeds
}

func TestKillAndResume(t *testing.T) {
	t.Parallel()
	const mark = "MARK_OF_KILL_AND_RESUME"
	dir := filepath.Join(t.TempDir(), "run")
	plan := writeFile(t, "plan.toml", quick+build(t, "cpu", "b9222", map[string]string{"MARK": mark + dir})+
		lengths(32, 48, 64, 80, 96, 112)+"flash_attn = [\"on\", \"off\"]\nubatch = [64, 512]\n")
	args := []string{"run", plan, "--out", dir, "--resume"}
	// The moments are spread over the start and the first cells, however fast this machine is.
	began := time.Now()
	llamaqual(t, 0, "run", writeFile(t, "plan.toml", quick+build(t, "cpu", "b9222")+lengths(32, 48)))
	span, random := time.Since(began), rand.New(rand.NewPCG(20, 8))
	finished := map[string]float64{}
	keepsFinished := func() {
		now := measured(dir)
		for id, speed := range finished {
			if now[id] != speed {
				t.Fatalf("%s was lost or repeated: %g became %g", id, speed, now[id])
			}
		}
		finished = now
	}
	for range 20 {
		cmd := program(t, args...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(random.Float64() * 1.5 * float64(span)))
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		eventually(t, "no engine is left", func() bool { return len(marked(mark+dir)) == 0 })
		keepsFinished()
	}
	t.Logf("%d cells were measured between the kills", len(finished))
	r := openRun(t, dir, llamaqual(t, 0, "run", "--out", dir, "--resume"))
	keepsFinished()
	wantText(t, r.stdout, "24 of 24 cells passed")

	changed := program(t, args...)
	changed.Env = append(changed.Env, "GGML_NEW_SWITCH=1")
	if o := finish(t, changed); o.code != 2 || !strings.Contains(o.stderr, "env GGML_NEW_SWITCH") {
		t.Errorf("a changed stack was not refused: %s", o)
	}
	wantText(t, llamaqual(t, 2, append(args, "--gen", "8")...).stderr, "another plan")
	llamaqual(t, 0, args...)
}

func TestCellThatKeepsEndingTheRunBecomesACrash(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	killer := writeFile(t, "killer", "#!/bin/sh\ncase \"$*\" in *'-ub 64'*) kill -9 $PPID; exit;; esac\nexec \"$@\"\n")
	args := []string{"run", "--out", dir, "--resume", writeFile(t, "plan.toml", quick+build(t, "cpu", "b9222")+
		"wrapper = [\""+killer+"\"]\n"+lengths(32)+"ubatch = [64, 512]\n")}
	llamaqual(t, -1, args...)
	// Between two attempts the machine seems to restart, twice.
	for attempt := range 2 {
		var journal map[string]any
		data, err := os.ReadFile(filepath.Join(dir, "journal.json"))
		if err != nil || json.Unmarshal(data, &journal) != nil {
			t.Fatal(err)
		}
		journal["Boot"] = 1
		data, _ = json.Marshal(journal)
		if err := os.WriteFile(filepath.Join(dir, "journal.json"), data, 0o644); err != nil {
			t.Fatal(err)
		}
		llamaqual(t, 2*attempt-1, args...)
	}
	r := openRun(t, dir, outcome{})
	r.want(results.Crash, "the machine went down twice", "ubatch=64")
	r.want(results.Pass, "", "ubatch=512")

	args[2] = filepath.Join(t.TempDir(), "again")
	for range 3 {
		llamaqual(t, -1, args...)
	}
	openRun(t, args[2], llamaqual(t, 1, args...)).want(results.Crash, "killed three times", "ubatch=64")
}

func TestFullDiskLeavesTheRunReadable(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	// Once the run has begun, the wrapper sends the second cell's evidence to a device that is always full.
	trap := filepath.Join(dir, runPlan(t, 0, quick+build(t, "cpu", "b9222")+lengths(48)).cell("p48").Evidence+".new")
	wrapper := writeFile(t, "wrapper", fmt.Sprintf("#!/bin/sh\ncd %s && [ ! -e freed ] && mkdir -p cells && ln -sf /dev/full %s\nexec \"$@\"\n", dir, trap))
	args := []string{"run", "--out", dir, "--resume", writeFile(t, "plan.toml", quick+build(t, "cpu", "b9222")+"wrapper = [\""+wrapper+"\"]\n"+lengths(32, 48, 64))}
	r := openRun(t, dir, llamaqual(t, 3, args...))
	wantText(t, r.stderr, "the run stopped", "no space left on device")
	r.want(results.Pass, "", "p32")
	r.want(results.Error, "the run ended", "p48")
	if err := os.Rename(trap, filepath.Join(dir, "freed")); err != nil {
		t.Fatal(err)
	}
	wantText(t, llamaqual(t, 0, args...).stdout, "3 of 3 cells passed")
}

func TestWaivers(t *testing.T) {
	t.Parallel()
	plan := quick + faulty(t, "nightly", "misread from=400") + lengths(64, 448) +
		"\n[[waive]]\nprompt = \">400\"\nreason = \"upstream knows\"\nuntil = %s\n\n[[waive]]\nprompt = 64\nreason = \"mended long ago\"\n"
	r := runPlan(t, 0, fmt.Sprintf(plan, "2999-01-01"))
	r.want(results.Corrupt, "known-answer", "p448")
	wantText(t, r.stdout, "waived: upstream knows", "(mended long ago) no longer matches")
	wantText(t, runPlan(t, 1, fmt.Sprintf(plan, "2020-01-31")).stdout, "ended on 2020-01-31")
}

// Each decode call sleeps, so that the speeds depend on the injected fault and not on how busy this machine is.
func TestAWeekOfNights(t *testing.T) {
	t.Parallel()
	runs := t.TempDir()
	plan := writeFile(t, "nightly.toml", fmt.Sprintf("baseline = \"last:%s\"\nslower = \"50%%\"\n", runs)+quick+
		build(t, "nightly", "b9222", enginetest.Fault(t, "slow ms=1"), map[string]string{"FAULT": "${TONIGHT}"})+ownModel(t)+"\n[matrix]\nprompt = 32\ngen = 0\n")
	const usual = "slow ms=80 path=prompt"
	for night, test := range []struct {
		fault   string
		verdict results.Verdict
	}{
		{usual, results.Pass}, {usual, results.Pass}, {"spam token=309 model=mine", results.Corrupt}, {usual, results.Pass},
		{usual, results.Pass}, {"slow ms=400 path=prompt", results.Slower}, {"slow ms=400 path=prompt", results.Slower},
	} {
		dir := filepath.Join(runs, fmt.Sprint("night", night+1))
		cmd := program(t, "run", plan, "--out", dir, "-r", "3")
		cmd.Env = append(cmd.Env, "TONIGHT="+test.fault)
		r := openRun(t, dir, finish(t, cmd))
		c := r.cell("nightly")
		if c.Verdict != test.verdict || (r.code == 0) != (test.verdict == results.Pass) || r.code > 1 {
			t.Fatalf("night %d should be %s: %s", night+1, test.verdict, r.outcome)
		}
		if night > 0 && c.Verdict != results.Corrupt && !strings.HasPrefix(c.Numeric.Reference, "run night") {
			t.Errorf("night %d took its numbers from %s", night+1, c.Numeric.Reference)
		}
	}
	story := finish(t, program(t, "history", runs)).stdout
	t.Log(story)
	for _, event := range [][]string{{"night3", "corrupt", "spam token=309"}, {"night6", "pp", "slow ms=400"}} {
		if !slices.ContainsFunc(strings.Split(story, "\n\n"), func(part string) bool {
			return !slices.ContainsFunc(event, func(word string) bool { return !strings.Contains(part, word) })
		}) {
			t.Errorf("the history does not tell of %v", event)
		}
	}
	shorter := program(t, "run", plan, "--prompt", "48")
	shorter.Env = append(shorter.Env, "TONIGHT="+usual)
	wantText(t, finish(t, shorter).stdout, "cells that this run lacks (1): nightly/mine/F16/d0/p32/g0")
}
