package llamabench

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// benchyNames are llama-benchy's headings for llama-bench's fields. With several users, the speed is that of all together.
var benchyNames = map[string]string{"t/s_(total)": "t/s", "test_name": "test", "t_s_mean": "avg_ts", "t_s_std": "stddev_ts"}

type benchyReport struct {
	Model      string
	Benchmarks []benchyRun
}

type benchyRun struct {
	Users   int          `json:"concurrency"`
	Depth   int          `json:"context_size"`
	Prompt  int          `json:"prompt_size"`
	Gen     int          `json:"response_size"`
	Context bool         `json:"is_context_prefill_phase"`
	Text    string       `json:"prompt_id"`
	PP      *benchySpeed `json:"pp_throughput"`
	TG      *benchySpeed `json:"tg_throughput"`
}

type benchySpeed struct{ Mean, Std json.Number }

var objectStart = regexp.MustCompile(`(?m)^\s*\{`)

// scanBenchyJSON reads llama-benchy's JSON into the rows of its table.
func scanBenchyJSON(text string) ([]record, error) {
	if !strings.Contains(text, `"tg_throughput"`) {
		return nil, nil
	}
	start := append(objectStart.FindStringIndex(text), 0)[0]
	line := 1 + strings.Count(text[:start], "\n")
	var report benchyReport
	if err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&report); err != nil {
		return nil, errorAt(line, "llama-benchy's JSON is damaged or cut off: %w", err)
	}
	var records []record
	for _, run := range report.Benchmarks {
		for i, speed := range []*benchySpeed{run.PP, run.TG} {
			if speed != nil {
				r := newRecord(line, []string{"model_type", "avg_ts", "stddev_ts"}, []string{report.Model, string(speed.Mean), string(speed.Std)})
				run.describe(&r, i == 0)
				records = append(records, r)
			}
		}
	}
	return records, nil
}

func (run benchyRun) describe(r *record, prompt bool) {
	depth := strconv.Itoa(run.Depth)
	switch {
	case !prompt:
		r.setTest("0", fmt.Sprint(run.Gen), depth)
	case run.Context:
		r.setTest(depth, "0", "0")
	default:
		r.setTest(fmt.Sprint(run.Prompt), "0", depth)
	}
	if run.Context {
		r.set(phase, "context", "")
	} else {
		r.set("text", run.Text, "")
	}
	r.set(users, strconv.Itoa(max(1, run.Users)), "1")
}
