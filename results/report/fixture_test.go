package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// hostile tries to be something other than text in every format.
const hostile = "=1+1 </pre></title><script>document.title='x'</script><img src=/leak> ]]> '); DROP TABLE llama_bench; --\n" +
	".print leak\nBenchmarkLeak 1 1 ns/op\n```\n| \"a\" | [link](http://localhost/) @name #1 *b* \x1b[31m\u202e\x00"

func around(v float64) *results.Samples {
	return results.Summarize([]float64{v * 0.98, v * 0.99, v, v * 1.01, v * 1.02})
}

// cleanRun has two builds of one version, each with two offloads and three lengths.
func cleanRun() *results.Run {
	started := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	run := &results.Run{Manifest: results.Manifest{
		Format: results.Format, Tool: "llamaqual 1.0", Started: started, Finished: started.Add(time.Hour), Baseline: "release",
		Models: []results.Model{{Name: "wren", Quant: "Q4_K_M", Path: "models/wren.gguf", Type: "wren 3B Q4_K - Medium", Bytes: 2e9, Params: 3.1e9, Layers: 29}},
	}}
	for i, name := range []string{"release", "nightly"} {
		run.Builds = append(run.Builds, results.Build{Name: name, Stack: results.Stack{
			Version: "7001 (abc1234)", Backends: []string{"ROCm"}, CPU: "Example CPU",
			Libraries: map[string]string{"libamdhip64.so": strings.Repeat(fmt.Sprint("a", i), 32)},
			Devices:   []results.Device{{Name: "ROCm0", Description: "Example GPU", Runtime: fmt.Sprint("7.", i)}},
		}})
		for _, ngl := range []int{10, 29} {
			for j, prompt := range []int{512, 2048, 8192} {
				run.Cells = append(run.Cells, timedCell(name, ngl, prompt, float64(ngl*(10+i)*(9-j))/9))
			}
		}
	}
	run.Cells[5].Usage = &results.Usage{GPUs: []results.GPUUsage{{Name: "Example GPU", MeanPowerW: new(212.0), Throttled: []string{"power"}}}}
	run.Judge()
	return run
}

func timedCell(build string, ngl, prompt int, pace float64) results.Cell {
	key := fmt.Sprintf("wren/Q4_K_M/ngl=%d/d0/p%d/g128", ngl, prompt)
	return results.Cell{
		ID: build + "/" + key, Key: key, Build: build, Model: "wren", Quant: "Q4_K_M",
		NGL: ngl, Settings: map[string]string{"ngl": fmt.Sprint(ngl)}, Prompt: prompt, Gen: 128,
		PP: around(9 * pace), TG: around(pace / 4),
		Engine: &results.Engine{Options: map[string]string{"ngl": fmt.Sprint(ngl), "threads": "8", "flash_attn": "off"}},
	}
}

// failingRun has a corrupt cell that is the fastest of all, a crash and a skip, all in nightly.
func failingRun() *results.Run {
	run := cleanRun()
	corrupt, crash, skip := &run.Cells[11], &run.Cells[8], &run.Cells[7]
	corrupt.PP = around(77777)
	corrupt.Findings = []results.Finding{{
		Check: "recital", Verdict: results.Corrupt, Detail: "the passage goes wrong at token 3", Length: 8192,
		Excerpt: hostile, Reference: "the ferry left at dawn, and the town slept on",
	}}
	crash.PP, crash.TG, crash.Engine = nil, nil, nil
	crash.Findings = []results.Finding{{Check: "exit", Verdict: results.Crash, Detail: "the engine died of SIGSEGV", LogTail: "loading\nmemory access fault"}}
	skip.PP, skip.TG, skip.Engine = nil, nil, nil
	skip.Findings = []results.Finding{{Check: "memory", Verdict: results.Skipped, Detail: "it does not fit"}}
	run.Cells[0].Notes = []string{"The GPU was shared."}
	run.Judge()
	return run
}

// hostileRun has hostile text wherever a user, an engine or a model can put it.
func hostileRun() *results.Run {
	run := failingRun()
	run.Models[0].Name, run.Models[0].Path, run.Models[0].Type = hostile, hostile, hostile
	run.Builds[1].Name, run.Builds[1].Notes, run.Builds[1].Stack.CPU = hostile, []string{hostile}, hostile
	for i := range run.Cells {
		c := &run.Cells[i]
		if c.Build == "nightly" {
			c.Build = hostile
		}
		c.Model, c.Settings["override_tensor"], c.Notes, c.Key = hostile, hostile, []string{hostile}, hostile+c.Key
		c.ID = c.Build + "/" + c.Key
		for j := range c.Findings {
			c.Findings[j].Detail, c.Findings[j].LogTail = hostile, hostile
		}
	}
	run.Judge()
	return run
}

func written(t *testing.T, run *results.Run, format string) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, run, format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// mustHave ignores how much space stands between words.
func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	squeezed := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(squeezed, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
