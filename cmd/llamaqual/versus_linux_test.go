//go:build real

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/montanaflynn/stats"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

// A contender is one program's totals over the rounds of a benchmark.
type contender struct {
	command   []string
	wall, cpu time.Duration
	// floor is the engine's time for the timed tokens alone, in seconds.
	floor           float64
	ownCPU, ownPeak float64
	speeds          map[string][]float64
	// account is nil for llama-bench.
	account account
}

func (c *contender) run(b *testing.B) {
	b.Helper()
	var out strings.Builder
	progress := newTimeline()
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.TempDir(), &out, progress
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	ownCPU, err := c.follow(int32(cmd.Process.Pid), done)
	wall := time.Since(progress.began)
	c.wall, c.cpu, c.ownCPU = c.wall+wall, c.cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), c.ownCPU+ownCPU
	if err != nil {
		b.Fatal(c.command, err, out.String())
	}
	floor := c.addSpeeds(b, out.String())
	if c.floor += floor; c.account != nil {
		c.account.add(b, filepath.Join(cmd.Dir, "run"), progress, wall.Seconds(), floor)
	}
}

// addSpeeds reads llama-bench's JSON, and returns the seconds that its samples took.
func (c *contender) addSpeeds(b *testing.B, out string) (seconds float64) {
	b.Helper()
	var rows []struct {
		Prompt  int       `json:"n_prompt"`
		Gen     int       `json:"n_gen"`
		Depth   int       `json:"n_depth"`
		Samples []float64 `json:"samples_ts"`
	}
	if err := json.Unmarshal([]byte(out), &rows); err != nil {
		b.Fatal(c.command, err, out)
	}
	for _, row := range rows {
		name := fmt.Sprintf("p%d-n%d-d%d", row.Prompt, row.Gen, row.Depth)
		c.speeds[name] = append(c.speeds[name], row.Samples...)
		for _, speed := range row.Samples {
			seconds += float64(row.Prompt+row.Gen) / speed
		}
	}
	return seconds
}

// follow reads the process's own use, without its children's, until it ends.
func (c *contender) follow(pid int32, done chan error) (seconds float64, _ error) {
	p := &process.Process{Pid: pid}
	for {
		if times, err := p.Times(); err == nil {
			seconds = times.User + times.System
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		var kib float64
		if _, peak, ok := strings.Cut(string(status), "VmHWM:"); ok {
			_, _ = fmt.Sscan(peak, &kib)
			c.ownPeak = max(c.ownPeak, kib*1024/1e6)
		}
		select {
		case err := <-done:
			return seconds, err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// BenchmarkVersusLlamaBench runs both programs in turn, in alternating order, and reports llamaqual's figures as ratios.
func BenchmarkVersusLlamaBench(b *testing.B) {
	tools, model := enginetest.Build(b, "b9222"), trainedQ8(b)
	self, _ := os.Executable()
	// Every later run finds the files' hashes in the cache.
	if out, err := exec.Command(self, "bench", "--build", tools, "-m", model, "-p", "8", "-n", "0", "--out", filepath.Join(b.TempDir(), "run")).CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	for _, test := range []struct{ name, flags string }{
		{"default", "-fa 1"}, {"depth", "-fa 1 -p 512 -n 32 -d 0,1024,2048,3072,4096 -r 3"}, {"blas", "-fa 0 -n 0"}, {"no-blas", "-fa 0 -n 0"},
	} {
		b.Run(test.name, func(b *testing.B) {
			if test.name == "no-blas" {
				// The build's BLAS backend then does not register, as in a build that has none.
				b.Setenv("LD_PRELOAD", sharedLibrary(b, "void *ggml_backend_blas_reg(void) { return 0; }"))
			}
			flags := append([]string{"-m", model, "-o", "json"}, strings.Fields(test.flags)...)
			enter := func(a account, command ...string) *contender {
				return &contender{command: slices.Concat(command, flags), speeds: map[string][]float64{}, account: a}
			}
			bench := []string{self, "bench", "--build", tools, "--out", "run", "--progress"}
			theirs, ours := enter(nil, filepath.Join(tools, "bin", "llama-bench")), enter(account{}, bench...)
			field := []*contender{theirs, ours}
			// --precision never stops before three repetitions, so the depth sweep has nothing to gain from it.
			precise := enter(nil, append(bench, "--precision", "10%", "-r", "5")...)
			if test.name == "default" {
				field = append(field, precise)
			}
			for b.Loop() {
				for _, c := range field {
					c.run(b)
				}
				slices.Reverse(field)
			}
			compareWallTimes(b, "", theirs, ours)
			if precise.wall > 0 {
				compareWallTimes(b, "precision-", theirs, precise)
				b.ReportMetric(float64(len(precise.speeds["p512-n0-d0"])+len(precise.speeds["p0-n128-d0"]))/float64(2*b.N), "precision-samples")
			}
			b.ReportMetric(theirs.wall.Seconds()/theirs.floor, "their-wall/floor")
			b.ReportMetric(100*ours.ownCPU/ours.cpu.Seconds(), "own-cpu-%")
			b.ReportMetric(ours.ownPeak, "own-MB")
			ours.account.report(b)
			compareSpeeds(b, theirs, ours)
		})
	}
}

func trainedQ8(b *testing.B) string {
	b.Helper()
	model := filepath.Join(b.TempDir(), "smollm2-Q8_0.gguf")
	if out, err := exec.Command(filepath.Join(enginetest.Build(b, "b9222"), "bin", "llama-quantize"), enginetest.TrainedModel(b), model, "Q8_0").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	return model
}

// sharedLibrary compiles C source, to be preloaded.
func sharedLibrary(b *testing.B, source string) string {
	b.Helper()
	library := filepath.Join(b.TempDir(), "preload.so")
	gcc := exec.Command("gcc", "-shared", "-fPIC", "-o", library, "-x", "c", "-", "-ldl")
	gcc.Stdin = strings.NewReader(source)
	if out, err := gcc.CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	return library
}

func compareWallTimes(b *testing.B, prefix string, theirs, ours *contender) {
	b.Helper()
	b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), prefix+"wall-ratio")
	b.ReportMetric(ours.floor/theirs.wall.Seconds(), prefix+"floor-ratio")
	b.ReportMetric(ours.wall.Seconds()/ours.floor, prefix+"wall/floor")
}

func compareSpeeds(b *testing.B, theirs, ours *contender) {
	b.Helper()
	for name, samples := range theirs.speeds {
		their, _ := stats.Median(samples)
		our, _ := stats.Median(ours.speeds[name])
		spread, _ := stats.StandardDeviationSample(samples)
		b.ReportMetric(our/their, name+"-ratio")
		b.ReportMetric(100*spread/their, name+"-noise-%")
	}
}
