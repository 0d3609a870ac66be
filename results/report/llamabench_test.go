package report

import (
	"encoding/json"
	"math"
	"os/exec"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// benchRun is one prompt test of the release build.
func benchRun(settings map[string]string) *results.Run {
	run := cleanRun()
	run.Cells = run.Cells[3:4]
	c := &run.Cells[0]
	c.Gen, c.TG, c.PP, c.Settings = 0, nil, results.Summarize([]float64{1000, 2000, 6000}), settings
	for name, value := range settings {
		c.Engine.Options[name] = value
	}
	return run
}

func TestBenchMarkdownHasColumnsForWhatWasAsked(t *testing.T) {
	const want = `| model                          |       size |     params | backend    | ngl |            test |                  t/s | verdict   |
| ------------------------------ | ---------: | ---------: | ---------- | --: | --------------: | -------------------: | --------- |
| wren 3B Q4_K - Medium          |   1.86 GiB |     3.10 B | ROCm       |  99 |           pp512 |    3000.00 ± 2645.75 | pass      |

build: release (7001)
`
	if got := written(t, benchRun(map[string]string{"ubatch": "512"}), "llama-bench-md"); got != want {
		t.Errorf("got\n%s", got)
	}
	run := benchRun(map[string]string{
		"n_cpu_moe": "2", "threads": "1", "cpu_mask": "0x1", "cpu_strict": "on", "poll": "10", "batch": "64", "ubatch": "32",
		"cache_type_k": "q8_0", "cache_type_v": "q8_0", "main_gpu": "1", "split_mode": "none", "no_kv_offload": "on", "flash_attn": "on",
		"device": "none", "tensor_split": "3,1", "override_tensor": "a=CPU,b=CPU", "mmap": "off", "direct_io": "on", "no_op_offload": "on", "no_host": "on",
	})
	run.Builds[0].Stack.Backends = nil
	mustHave(t, written(t, run, "llama-bench-md"),
		"| backend | n_cpu_moe | threads | cpu_mask | cpu_strict | poll | n_batch | n_ubatch | type_k | type_v | main_gpu | sm | nkvo | fa | dev | ts | ot | mmap | dio | nopo | noh | test |",
		"| CPU | 2 | 1 | 0x1 | 1 | 10 | 64 | 32 | q8_0 | q8_0 | 1 | none | 1 | 1 | none | 3.00/1.00 | a=CPU;b=CPU | 0 | 1 | 1 | 1 | pp512 |")
	mustHave(t, written(t, benchRun(map[string]string{"load_mode": "mmap+mlock"}), "llama-bench-md"), "| ngl | lm | test |", "| 99 | mmap+mlock | pp512 |")
}

func TestBenchFieldsAreThoseOfBuild9222(t *testing.T) {
	const want = `{"build_commit": "release", "build_number": 7001, "cpu_info": "Example CPU", "gpu_info": "Example GPU", "backends": "ROCm", ` +
		`"model_filename": "models/wren.gguf", "model_type": "wren 3B Q4_K - Medium", "model_size": 2000000000, "model_n_params": 3100000000, ` +
		`"n_batch": 2048, "n_ubatch": 512, "n_threads": 8, "cpu_mask": "0x0", "cpu_strict": false, "poll": 50, "type_k": "f16", "type_v": "f16", ` +
		`"n_gpu_layers": 99, "n_cpu_moe": 0, "split_mode": "layer", "main_gpu": 0, "no_kv_offload": false, "flash_attn": false, "devices": "auto", ` +
		`"tensor_split": "0.00", "tensor_buft_overrides": "none", "use_mmap": true, "use_direct_io": false, "embeddings": false, "no_op_offload": 0, ` +
		`"no_host": false, "fit_target": 0, "fit_min_ctx": 0, "n_prompt": 512, "n_gen": 0, "n_depth": 0, "test_time": "2026-03-04T05:06:07Z", ` +
		`"avg_ns": 284444444, "stddev_ns": 214750846, "avg_ts": 3000.000000, "stddev_ts": 2645.751311, ` +
		`"samples_ns": [ 512000000, 256000000, 85333333 ], "samples_ts": [ 1000, 2000, 6000 ], "load_mode": "auto", "verdict": "pass"}` + "\n"
	if got := written(t, benchRun(nil), "llama-bench-jsonl"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestBenchExportsReadBack(t *testing.T) {
	for _, format := range []string{"md", "csv", "json", "jsonl", "sql"} {
		for _, run := range []*results.Run{failingRun(), hostileRun()} {
			back, err := llamabench.Read(format, strings.NewReader(written(t, run, "llama-bench-"+format)))
			if err != nil {
				t.Fatal(err)
			}
			if len(back.Cells) != 24 || len(back.Builds) != 2 || back.Verdict != results.Rejected {
				t.Fatalf("%s: %d cells of %d builds, %s", format, len(back.Cells), len(back.Builds), back.Verdict)
			}
			if first, last := back.Cells[0], back.Cells[22]; first.PP.Median != 900 || last.Verdict != results.Corrupt || last.PP != nil {
				t.Errorf("%s: got %+v and %+v", format, first, last)
			}
		}
	}
}

func TestBenchExportsPairWithTheirRun(t *testing.T) {
	run := benchRun(map[string]string{"tensor_split": "3,1", "override_tensor": `blk\.(1|2)_=CPU`, "flash_attn": "on"})
	for _, format := range []string{"md", "csv", "json", "jsonl", "sql"} {
		back, err := llamabench.Read(format, strings.NewReader(written(t, run, "llama-bench-"+format)))
		if err != nil {
			t.Fatal(err)
		}
		c, err := compare.Runs([]compare.Input{{Label: "run", Run: run}, {Label: "file", Run: back}}, compare.Options{})
		if err != nil || len(c.Rows) != 1 || !c.Paired() {
			t.Errorf("%s: %v, %+v", format, err, c)
		}
	}
}

func TestBenchJSONAndCSVHoldText(t *testing.T) {
	var rows []map[string]any
	if err := json.Unmarshal([]byte(written(t, hostileRun(), "llama-bench-json")), &rows); err != nil {
		t.Fatal(err)
	}
	if rows[0]["model_type"] != hostile || rows[22]["avg_ts"] != nil || math.Abs(rows[1]["avg_ts"].(float64)-25) > 1e-6 {
		t.Errorf("got %v and %v", rows[1], rows[22])
	}
	if got := csvRecords(t, written(t, hostileRun(), "llama-bench-csv"))[22]; got["model_type"] != "'"+Plain(hostile) || got["avg_ts"] != "" {
		t.Errorf("got %v", got)
	}
}

func TestBenchSQLLoadsAndJoinsOnlyWhatPassed(t *testing.T) {
	query := func(run *results.Run, query string) string {
		cmd := exec.CommandContext(t.Context(), "sqlite3", "-bail", ":memory:")
		cmd.Stdin = strings.NewReader(written(t, run, "llama-bench-sql") + query + ";\n")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("sqlite3: %v\n%s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	if got := query(hostileRun(), "SELECT COUNT(*), COUNT(avg_ts), MAX(avg_ts), MAX(model_type) FROM llama_bench"); got != "24|18|2871.0|"+Plain(hostile) {
		t.Errorf("got %s", got)
	}
	// compare-llama-bench.py joins two commits on every setting, embeddings among them.
	const join = `SELECT COUNT(*), COUNT(b.avg_ts) FROM llama_bench a JOIN llama_bench b
		USING (cpu_info, gpu_info, backends, model_filename, n_gpu_layers, n_threads, flash_attn, load_mode, embeddings, n_prompt, n_gen, n_depth)
		WHERE a.build_commit = 'release' AND b.build_commit = 'nightly'`
	if got := query(failingRun(), join); got != "6|6" {
		t.Errorf("the join has %s rows and speeds, want 6|6", got)
	}
}
