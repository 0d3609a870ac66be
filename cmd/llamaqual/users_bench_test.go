//go:build real && linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// usersRun returns the run, and the share of a core that llamaqual itself took.
func usersRun(b *testing.B, users string, gen int) (*results.Run, float64) {
	dir, self := filepath.Join(b.TempDir(), "run"), 0.0
	cmd := exec.Command(os.Args[0], "run", "--build", enginetest.Build(b, "b9222"), "-m", enginetest.TrainedModel(b), "--quants", "Q8_0", "--users", users,
		"--prompt", "64", "--gen", fmt.Sprint(gen), "-r", "2", "--threads", "1", "--workloads", "none", "--reference", "none", "--out", dir)
	began, done := time.Now(), make(chan error)
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case <-time.After(100 * time.Millisecond):
			self = max(self, devices.ProcessSeconds(cmd.Process.Pid))
		case <-done:
			run, err := results.Open(dir)
			if err != nil {
				b.Fatal(err)
			}
			return run, self / time.Since(began).Seconds()
		}
	}
}

// BenchmarkVersusBatchedBench gives the users' tg over llama-batched-bench's, in turns, and llamaqual's own load at 64 users.
func BenchmarkVersusBatchedBench(b *testing.B) {
	ratios := map[int][]float64{}
	for b.Loop() {
		run, _ := usersRun(b, "1,4,8", 64)
		out, err := exec.Command(filepath.Join(enginetest.Build(b, "b9222"), "bin", "llama-batched-bench"), "-m", run.Models[0].Path, "-t", "1", "-fa", "on",
			"-c", "4096", "-npp", "64", "-ntg", "64", "-npl", "1,4,8", "--output-format", "jsonl").Output()
		if err != nil {
			b.Fatal(err)
		}
		i := 0
		for line := range strings.Lines(string(out)) {
			var row struct {
				Users int     `json:"pl"`
				TG    float64 `json:"speed_tg"`
			}
			if json.Unmarshal([]byte(line), &row) == nil {
				ratios[row.Users], i = append(ratios[row.Users], run.Cells[i].TG.Median/row.TG), i+1
			}
		}
	}
	for users, all := range ratios {
		s := results.Summarize(all)
		b.ReportMetric(s.Median, fmt.Sprintf("tg-ratio/%d-users", users))
		b.Logf("%d users: %.2f", users, all)
	}
	_, load := usersRun(b, "64", 32)
	b.ReportMetric(100*load, "%-of-a-core/64-users")
}
