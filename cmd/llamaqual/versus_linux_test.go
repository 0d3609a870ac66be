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
	command         []string
	wall, cpu       time.Duration
	ownCPU, ownPeak float64
	speeds          map[string][]float64
}

func (c *contender) run(b *testing.B) {
	b.Helper()
	var out strings.Builder
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Dir, cmd.Stdout = b.TempDir(), &out
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	ownCPU, err := c.follow(int32(cmd.Process.Pid), done)
	c.wall, c.cpu, c.ownCPU = c.wall+time.Since(began), c.cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), c.ownCPU+ownCPU
	var rows []struct {
		Prompt  int       `json:"n_prompt"`
		Gen     int       `json:"n_gen"`
		Depth   int       `json:"n_depth"`
		Samples []float64 `json:"samples_ts"`
	}
	if err != nil || json.Unmarshal([]byte(out.String()), &rows) != nil {
		b.Fatal(c.command, err, out.String())
	}
	for _, row := range rows {
		name := fmt.Sprintf("p%d-n%d-d%d", row.Prompt, row.Gen, row.Depth)
		c.speeds[name] = append(c.speeds[name], row.Samples...)
	}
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
	tools, model := enginetest.Build(b, "b9222"), filepath.Join(b.TempDir(), "smollm2-Q8_0.gguf")
	if out, err := exec.Command(filepath.Join(tools, "bin", "llama-quantize"), enginetest.TrainedModel(b), model, "Q8_0").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	self, _ := os.Executable()
	for _, test := range []struct{ name, flags string }{
		{"default", ""}, {"no-blas", ""}, {"flash", "-fa 1"}, {"depth", "-p 512 -n 32 -d 0,1024,2048,3072,4096 -r 3"},
	} {
		b.Run(test.name, func(b *testing.B) {
			if test.name == "no-blas" {
				b.Setenv("LD_PRELOAD", withoutBLAS(b))
			}
			flags := append([]string{"-m", model, "-o", "json"}, strings.Fields(test.flags)...)
			enter := func(command ...string) *contender {
				return &contender{command: slices.Concat(command, flags), speeds: map[string][]float64{}}
			}
			theirs, ours := enter(filepath.Join(tools, "bin", "llama-bench")), enter(self, "bench", "--build", tools)
			field := []*contender{theirs, ours}
			// --precision never stops before three repetitions, so the depth sweep has nothing to gain from it.
			precise := enter(self, "bench", "--build", tools, "--precision", "10%", "-r", "5")
			if test.name == "default" || test.name == "flash" {
				field = append(field, precise)
			}
			for b.Loop() {
				for _, c := range field {
					c.run(b)
				}
				slices.Reverse(field)
			}
			b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "wall-ratio")
			if precise.wall > 0 {
				b.ReportMetric(precise.wall.Seconds()/theirs.wall.Seconds(), "precision-wall-ratio")
			}
			b.ReportMetric(100*ours.ownCPU/ours.cpu.Seconds(), "own-cpu-%")
			b.ReportMetric(ours.ownPeak, "own-MB")
			b.Logf("llama-bench took %s, llamaqual %s", theirs.wall, ours.wall)
			compareSpeeds(b, theirs, ours)
		})
	}
}

// withoutBLAS returns a library that keeps the build's BLAS backend from registering, as in a build that has none.
func withoutBLAS(b *testing.B) string {
	b.Helper()
	library := filepath.Join(b.TempDir(), "no-blas.so")
	gcc := exec.Command("gcc", "-shared", "-fPIC", "-o", library, "-x", "c", "-")
	gcc.Stdin = strings.NewReader("void *ggml_backend_blas_reg(void) { return 0; }")
	if out, err := gcc.CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	return library
}

func compareSpeeds(b *testing.B, theirs, ours *contender) {
	b.Helper()
	for name, samples := range theirs.speeds {
		their, _ := stats.Median(samples)
		our, _ := stats.Median(ours.speeds[name])
		spread, _ := stats.StandardDeviationSample(samples)
		b.Logf("%s: llama-bench %.1f, llamaqual %.1f t/s", name, their, our)
		b.ReportMetric(our/their, name+"-ratio")
		b.ReportMetric(100*spread/their, name+"-noise-%")
	}
}
