package report

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

// fullCell has all that a run on a GPU stores. One in a hundred is corrupt.
func fullCell(i int, random *rand.Rand) results.Cell {
	c := timedCell([]string{"release", "nightly"}[i%2], i/2%5, 512<<(i/10%5), 100+random.NormFloat64())
	c.Model = fmt.Sprint("wren", i/50)
	c.Key = c.Model + strings.TrimPrefix(c.Key, "wren")
	c.ID, c.TTFT, c.Evidence = c.Build+"/"+c.Key, around(1000*random.Float64()), "cells/82110499861af112.json"
	c.Numeric = &results.Numeric{Reference: "release", PromptPath: random.Float64() / 100, GenPath: new(random.Float64() / 100), Limit: 0.1, Positions: 52}
	c.Engine = &results.Engine{
		Command: strings.Fields("/home/packager/builds/nightly/bin/llama-server -m /home/packager/.cache/llamaqual/models/wren-Q4_K_M-7fe9673d13ca9936.gguf " +
			"-ngl 29 -np 1 -c 1280 -ctk f16 -ctv f16 -b 2048 -ub 512 -t 8 --no-context-shift --jinja --slots --host 127.0.0.1"),
		Options: map[string]string{"batch": "2048", "cache_type_k": "f16", "cache_type_v": "f16", "ctx": "1280", "flash_attn": "on", "ngl": "29", "threads": "8", "ubatch": "512"},
		Ctx:     1280, LoadMS: 86.734, Log: "logs/20260304-050607.629-nightly-wren-Q4_K_M.log",
		Placement: &results.Placement{Offloaded: 29, Buffers: map[string]int64{"CPU_Mapped": 3481272, "ROCm0": 2e9}},
	}
	c.Usage = &results.Usage{PeakRAMBytes: new(int64(85250048)), GPUs: []results.GPUUsage{{Name: "Example GPU", PeakMemoryBytes: new(int64(3e9)), MeanPowerW: new(200 + random.Float64())}}}
	if random.IntN(100) == 0 {
		c.Findings = []results.Finding{{Check: "recital", Verdict: results.Corrupt, Detail: "the passage goes wrong at token 3", Excerpt: "the the the"}}
	}
	return c
}

// storeNight stores each cell as a run does: waiting, measured, and judged.
func storeNight(b *testing.B, dir string, night, cells int) {
	b.Helper()
	manifest, random := cleanRun().Manifest, rand.New(rand.NewPCG(uint64(night), 1))
	manifest.Started = manifest.Started.AddDate(0, 0, night)
	records := make([]results.Cell, 3*cells)
	for i := range cells {
		c := fullCell(i, random)
		records[i] = results.Cell{
			ID: c.ID, Key: c.Key, Build: c.Build, Model: c.Model, Quant: c.Quant, Settings: c.Settings, Pending: true,
			Findings: []results.Finding{{Check: "not-run", Verdict: results.Error, Detail: "the run ended before this cell"}},
		}
		records[cells+i], records[2*cells+i] = c, c
		records[cells+i].Pending = true
	}
	s, err := results.Create(dir)
	if err == nil {
		err = errors.Join(s.Append(records...), s.SaveManifest(manifest), s.Close())
	}
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkReport reads and prints a run. The target for 10,000 cells is 2 seconds.
func BenchmarkReport(b *testing.B) {
	for _, cells := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("cells=", cells), func(b *testing.B) {
			dir := b.TempDir()
			storeNight(b, dir, 0, cells)
			for _, format := range []string{"table", "md", "json", "html", "junit"} {
				b.Run(format, func(b *testing.B) {
					for b.Loop() {
						run, err := results.Open(dir)
						if err != nil || Write(io.Discard, run, format) != nil {
							b.Fatal("no report", err)
						}
					}
				})
			}
		})
	}
}

// BenchmarkHistory reads and prints runs of 200 cells. The target for 365 is 5 seconds.
func BenchmarkHistory(b *testing.B) {
	for _, nights := range []int{36, 365} {
		b.Run(fmt.Sprint("runs=", nights), func(b *testing.B) {
			dir := b.TempDir()
			for night := range nights {
				storeNight(b, filepath.Join(dir, fmt.Sprint(night)), night, 200)
			}
			for _, format := range []string{"table", "html"} {
				b.Run(format, func(b *testing.B) {
					for b.Loop() {
						runs, _, err := history.Scan(dir)
						if len(runs) != nights || WriteHistory(io.Discard, history.Trace(runs), format) != nil {
							b.Fatal("no history", err)
						}
					}
				})
			}
		})
	}
}
