package llamabench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

var errNoModel = errors.New("this row names no model: it needs model_type, or in Markdown a model column")

// cell returns the record's test, speed and options. The rest depends on the other rows.
func (r record) cell() (results.Cell, error) {
	c := results.Cell{Engine: &results.Engine{Options: r.options()}, Source: &r.source}
	if r.values["model_type"] == "" {
		return c, errNoModel
	}
	var errs [4]error
	c.Prompt, errs[0] = r.length("n_prompt", "")
	c.Gen, errs[1] = r.length("n_gen", "")
	c.Depth, errs[2] = r.length("n_depth", "0")
	errs[3] = r.checkSettings()
	if err := cmp.Or(errs[:]...); err != nil {
		return c, err
	}
	c.NGL, _ = strconv.Atoi(cmp.Or(c.Engine.Options["ngl"], "99"))
	c.Time, _ = time.Parse(time.RFC3339, r.values["test_time"]) // A date in another form stays unknown.
	if err := r.judge(&c); err != nil {
		return c, err
	}
	if c.Testless() && c.SpeedCounts() {
		return c, errors.New("this row's test has neither a prompt nor generation")
	}
	speed, err := r.speed()
	switch {
	case err != nil && c.Verdict == results.Unchecked:
		return c, err
	case c.Gen == 0:
		c.PP = speed
	case c.Prompt == 0:
		c.TG = speed
	default:
		c.PG = speed
	}
	return c, nil
}

func (r record) length(name, fallback string) (int, error) {
	n, err := count(cmp.Or(r.values[name], fallback))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	if n < 0 {
		return 0, fmt.Errorf("%s is negative", name)
	}
	return int(n), nil
}

func (r record) checkSettings() error {
	for _, f := range fields {
		value := r.values[f.Name]
		if f.Setting == "" || value == "" || f.Kind == Text {
			continue
		}
		if f.isSwitch() && switchDigits[f.toPlan(value)] == "" {
			return fmt.Errorf("%s: %q is not 0, 1 or -1", f.Name, value)
		}
		if _, err := count(value); err != nil && !f.isSwitch() {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

// judge keeps a failure. A pass comes without its evidence, and so is unchecked like any other row.
func (r record) judge(c *results.Cell) error {
	switch v := results.Verdict(strings.ToLower(r.values["verdict"])); {
	case r.failure != nil:
		c.Verdict, c.Findings = r.failure.Verdict, []results.Finding{*r.failure}
	case v == "", v == results.Pass, v == results.Unchecked:
		c.Verdict = results.Unchecked
	case v.Known():
		c.Verdict = v
		c.Findings = []results.Finding{{Check: results.CheckImported, Verdict: v, Detail: "the file gives this verdict"}}
	default:
		return fmt.Errorf("unknown verdict %q", r.values["verdict"])
	}
	return nil
}

func (r record) speed() (*results.Samples, error) {
	if r.samples != nil {
		return results.Summarize(r.samples), nil
	}
	mean, err := number(r.values["avg_ts"])
	if err != nil {
		return nil, fmt.Errorf("speed (avg_ts): %w", err)
	}
	spread, err := number(cmp.Or(r.values["stddev_ts"], "0"))
	if err != nil {
		return nil, fmt.Errorf("spread (stddev_ts): %w", err)
	}
	s := &results.Samples{Median: mean}
	if err := json.Unmarshal([]byte(cmp.Or(r.values["samples_ts"], "[]")), &s.Samples); err != nil {
		return nil, fmt.Errorf("samples_ts is not a list of numbers: %w", err)
	}
	if spread < 0 || slices.ContainsFunc(append([]float64{mean}, s.Samples...), func(v float64) bool { return v < 1e-6 }) {
		return nil, errors.New("a speed must be above zero, and its spread not below")
	}
	// llama-bench prints a spread of zero for a single repetition.
	if spread > 0 || len(s.Samples) > 1 {
		s.Spread = &spread
	}
	return s, nil
}

// options returns the settings that the row states, by plan key and in today's terms.
func (r record) options() map[string]string {
	options := map[string]string{}
	for _, f := range fields {
		if value := r.values[f.Name]; f.Setting != "" && value != "" {
			options[f.Setting] = f.toPlan(value)
		}
	}
	if r.values["f16_kv"] == "0" || r.values["f16_kv"] == "false" {
		options["cache_type_k"], options["cache_type_v"] = "f32", "f32"
	}
	// Before micro-batches, n_batch was their size, and 512 its default.
	if _, old := r.values["mul_mat_q"]; old && options["ubatch"] == "" && options["batch"] != "" {
		options["ubatch"] = options["batch"]
		delete(options, "batch")
	}
	if mode := r.values[loadMode]; mode != "" {
		options[loadMode] = mode
		maps.Copy(options, loadSwitches[mode])
	}
	return options
}
