package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// faultyFolder returns a build's folder whose llama-server is that of build 9222 with a fault, for commands that take no plan.
func faultyFolder(t *testing.T, fault string) string {
	t.Helper()
	env := enginetest.Fault(t, fault)
	return filepath.Dir(writeFile(t, "llama-server", fmt.Sprintf("#!/bin/sh\nLD_PRELOAD='%s' FAULT='%s' exec '%s/bin/llama-server' \"$@\"\n",
		env["LD_PRELOAD"], env["FAULT"], enginetest.Build(t, "b9222"))))
}

func TestBenchTakesLlamaBenchsFlags(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	o := llamaqual(t, 1, "bench", "--build", "new="+faultyFolder(t, "crash from=500"), "--out", dir,
		"-p", "32-64*2,512", "-n", "8", "-pg", "64,8", "-d", "0,128", "-t", "1", "-r", "2", "-o", "json", "-oe", "md")
	var rows []struct {
		Prompt  int       `json:"n_prompt"`
		Gen     int       `json:"n_gen"`
		Depth   int       `json:"n_depth"`
		Samples []float64 `json:"samples_ts"`
		Verdict string
	}
	if err := json.Unmarshal([]byte(o.stdout), &rows); err != nil || len(rows) != 10 {
		t.Fatal(err, o)
	}
	for _, row := range rows {
		if fails := row.Prompt == 512; fails != (row.Verdict == "crash") || !fails && (row.Verdict != "pass" || len(row.Samples) != 2) {
			t.Errorf("got %+v", row)
		}
	}
	wantText(t, o.stderr, "pp32 @ d128", "tg8", "pp64+tg8", "new is rejected")
	if c := openRun(t, dir, o).cell("d0", "p0"); c.LeadIn == 0 || c.PP != nil {
		t.Errorf("a tg test has its lead-in and no prompt speed: %+v", c)
	}
	exported := writeFile(t, "bench.json", o.stdout)
	wantText(t, llamaqual(t, 0, "report", exported).stdout, "crash")
	wantText(t, llamaqual(t, 0, "compare", dir, dir).stdout, "~")
	wantText(t, llamaqual(t, 2, "bench", "-rpc", "a:1").stderr, "-rpc")
	wantText(t, llamaqual(t, 0, "bench", "--help").stdout, "-ngl")
}

func TestBenchSaysWhereTheEngineGivesLlamaBenchAnotherSpeed(t *testing.T) {
	t.Parallel()
	const note = "pp256: llama-bench's pp can be far higher on this BLAS build"
	o := llamaqual(t, 0, "bench", "--build", enginetest.Build(t, "b9222"), "-p", "250,256", "-n", "0", "-fa", "0,1", "-t", "1", "-r", "1", "--out", filepath.Join(t.TempDir(), "run"))
	if wantText(t, o.stderr, "Note on b9222, "+note); strings.Contains(o.stdout, "Note") || strings.Count(o.stderr, "Note") != 1 {
		t.Error(o)
	}
}

func TestADepthSweepReadsEachTokenAtMostOnce(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	r := openRun(t, dir, llamaqual(t, 0, "bench", "--build", enginetest.Build(t, "b9222"), "--out", dir, "-p", "256", "-n", "8", "-d", "512,1024", "-t", "1", "-r", "3"))
	log, err := os.ReadFile(filepath.Join(dir, r.Cells[0].Engine.Log))
	if err != nil {
		t.Fatal(err)
	}
	read := 0
	for _, m := range regexp.MustCompile(`prompt eval time = .* ms / +(\d+) tokens`).FindAllSubmatch(log, -1) {
		n, _ := strconv.Atoi(string(m[1]))
		read += n
	}
	// Most of the last prompt at 512 is part of the next depth. Each pp test may read a lead-in more, and each tg test a batch.
	if due := 1024 + 2*3*256 - 200; read < due-56 || read > due+2*(40+75) {
		t.Errorf("the engine read %d prompt tokens, of which %d were due", read, due)
	}
}

// llama-bench's tg48 decodes the positions from the depth on, 48 in all, and so must a cell's.
func TestGenerationIsTimedInLlamaBenchsContext(t *testing.T) {
	t.Parallel()
	model := filepath.Join(t.TempDir(), "mine-F16.gguf")
	llamaqual(t, 0, "probe-model", "--out", model)
	tg := func(code int, depth, fault string) results.Cell {
		dir := filepath.Join(t.TempDir(), "run")
		return openRun(t, dir, llamaqual(t, code, "bench", "--build", faultyFolder(t, fault+" model=mine"), "-m", model, "--out", dir,
			"-p", "0", "-n", "48", "-d", depth, "-t", "1", "-r", "2")).Cells[0]
	}
	tg(0, "0", "crash from=48")
	tg(0, "10", "crash from=58")
	tg(0, "200", "crash from=248")
	tg(1, "0", "crash from=47")
	tg(1, "200", "crash from=247")
	// The first 8 tokens alone then take 0.4 s.
	if c := tg(0, "0", "slow ms=50 until=7 path=gen"); c.TG.Median > 48/0.4 || c.Timing != 1 {
		t.Errorf("the first positions were not timed: %+v", c.TG)
	}
	// The last timed request alone goes wrong, in the second case only once.
	for _, fault := range []string{"spam token=300 path=gen request=3", "bytes from=34 every=3"} {
		if c := tg(1, "0", fault); c.Verdict != results.Corrupt {
			t.Errorf("%s gave %s", fault, c.Verdict)
		}
	}
	// Bytes past the known answer are no fault. The server refuses the first kind only in a whole reply, and the second cost the timings.
	tg(0, "10", "spam token=229 from=54")
	if c := tg(3, "10", "bytes from=54"); c.Verdict != results.Error {
		t.Errorf("got %+v", c)
	}
}

// In these tests each decode call sleeps, so that the speeds do not depend on how busy the machine is.

func TestPrecisionStopsEarly(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, "precision = \"50%\"\nrepetitions = 20\nworkloads = []\n"+faulty(t, "steady", "slow ms=60 path=prompt")+"\n[matrix]\nprompt = 32\ngen = 0\n")
	if n := len(r.cell("steady").PP.Samples); n < 3 || n > 10 {
		t.Errorf("it took %d samples", n)
	}
}

func TestSlowerIsJudgedOnFreshRounds(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, "baseline = \"old\"\nslower = \"50%\"\n"+quick+faulty(t, "old", "slow ms=80 path=prompt")+faulty(t, "same", "slow ms=80 path=prompt")+
		faulty(t, "slow", "slow ms=400 path=prompt")+build(t, "fast", "b9222")+"\n[matrix]\nprompt = 32\ngen = 0\n")
	r.want(results.Pass, "", "same")
	r.want(results.Slower, "pp (prompt processing)", "slow")
	if retests := r.cell("slow").Retests; len(retests) != 1 || len(retests[0].Build) < 4 || retests[0].High >= 0.5 {
		t.Errorf("got %+v", retests)
	}
	wantText(t, strings.Join(r.cell("fast").Notes, "\n"), "do the same work")
	llamaqual(t, 1, "compare", r.dir, "--slower", "50%")
}
