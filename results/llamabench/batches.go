package llamabench

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	batchSetting = regexp.MustCompile(`(\w+) = (-?\d+)`)
	batchRow     = regexp.MustCompile(`^[\s*]*\d[\d.,]*[\s*]*$`)
)

// scanBatches reads the tables and JSON Lines of llama-batched-bench and llama-sweep-bench. A row of theirs is two tests.
func scanBatches(text string) ([]record, error) {
	var records []record
	var names []string
	settings := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		var row record
		var err error
		switch {
		case strings.Contains(line, `"speed_pp"`):
			row, err = batchObject(i+1, line)
		case strings.Contains(line, "n_kv_max = "):
			settings = map[string]string{}
			for _, m := range batchSetting.FindAllStringSubmatch(line, -1) {
				settings[m[1]] = m[2]
			}
		case isBatchHeader(line):
			names = fieldNames(markdownCells(line))
		case names != nil && strings.Contains(line, "|") && !ruleLine.MatchString(line):
			if row, err = batchLine(i+1, names, line); row.values != nil {
				maps.Copy(row.values, settings)
			} else if strings.HasPrefix(strings.TrimSpace(line), "|") {
				names = nil // Some other table starts.
			}
		}
		if err != nil {
			return nil, err
		}
		records = append(records, row.batchTests()...)
	}
	return records, nil
}

func isBatchHeader(line string) bool {
	if !strings.Contains(line, "|") || !strings.Contains(strings.ToLower(line), "s_pp") {
		return false
	}
	names := fieldNames(markdownCells(line))
	return !slices.ContainsFunc([]string{"pp", "tg", "s_pp_t/s", "s_tg_t/s"}, func(name string) bool { return !slices.Contains(names, name) })
}

// batchLine returns a record without values for a line that is no row.
func batchLine(line int, names []string, text string) (record, error) {
	cells := markdownCells(text)
	if at := slices.Index(names, "pp"); at >= len(cells) || !batchRow.MatchString(cells[at]) {
		return record{}, nil
	}
	if len(cells) != len(names) || strings.HasPrefix(strings.TrimSpace(text), "|") && !endsInBar(text) {
		return record{}, errorAt(line, "this row is cut off, or does not have the header's %d columns", len(names))
	}
	for i := range cells {
		cells[i] = strings.Trim(cells[i], " *`")
	}
	return newRecord(line, names, cells), nil
}

// C prints a speed of no tokens in no time as a word that JSON lacks.
var notANumber = regexp.MustCompile(`:\s*-?(?:nan|inf)[\w()]*`)

func batchObject(line int, text string) (record, error) {
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(notANumber.ReplaceAllString(text[max(0, strings.Index(text, "{")):], ": null")), &object); err != nil {
		return record{}, errorAt(line, "this JSON row is damaged, cut off or not on one line: %w", err)
	}
	return jsonRecord(line, object), nil
}

// batchTests places a sweep's tests at its N_KV. With a column of batch sizes that is the cache's size, and generation follows the prompt.
func (r record) batchTests() []record {
	v := r.values
	batch := cmp.Or(v["b"], v["pl"])
	tests := [][4]string{
		{v["pp"], "0", v["n_kv"], cmp.Or(v["s_pp_t/s"], v["speed_pp"])},
		{"0", v["tg"], v["n_kv"], cmp.Or(v["s_tg_t/s"], v["speed_tg"])},
	}
	if batch != "" {
		tests[0][2], tests[1][2] = "0", v["pp"]
	}
	var records []record
	for _, test := range tests {
		if v == nil || test[0] == "0" && test[1] == "0" {
			continue
		}
		t := newRecord(r.line, []string{"model_type", "avg_ts"}, []string{unknown, test[3]})
		t.setTest(test[0], test[1], test[2])
		for _, name := range []string{"n_batch", "n_ubatch", "flash_attn", "n_gpu_layers", "n_threads"} {
			t.values[name] = v[name]
		}
		t.set(users, batch, "1")
		t.set("shared_prompt", switchWords[v["is_pp_shared"]], "off")
		t.set("separate_gen", switchWords[v["is_tg_separate"]], "off")
		records = append(records, t)
	}
	return records
}
