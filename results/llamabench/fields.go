// Package llamabench translates between runs and llama-bench's rows.
//
// [Read] takes a file in any of llama-bench's five formats, or those of its
// kin, and [Gather] takes many. [Rows] goes the other way, and leaves the printing to package report.
//
// A log does not say which tests it failed to reach, so its failure is one cell with no test. A comparison puts it in the
// place of each test that the other columns' logs of that name have. A Markdown table that stops with no build line, where
// another goes on, has its missing tests marked as not run. A row that names a GPU backend but no GPU gets a note, since it
// probably ran on the CPU.
//
// In exported rows, a full offload is llama-bench's default for n_gpu_layers: -1 if every build is 10394 or later, and
// otherwise 99. A failed test's embeddings is null, which keeps it out of compare-llama-bench.py; CSV has no null. The
// backends are CPU if no GPU was used, and never BLAS. A plan's cases are left out.
package llamabench

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A Kind is the type of a field's values.
type Kind int

// The kinds. A Bool is 0 or 1, or -1 for "auto".
const (
	Text Kind = iota
	Int
	Bool
	Real
)

// A Field is one column of llama-bench's CSV, JSON and SQL.
type Field struct {
	Name string
	Kind Kind
	// Setting is the plan's key for the field, and empty if it is no engine setting.
	Setting string
	// Default is a setting's value when no flag is given, as llama-bench prints it.
	Default string
	// Heading is the field's name in Markdown, where that differs.
	Heading string
}

var fields = []Field{
	{Name: "build_commit"},
	{Name: "build_number", Kind: Int},
	{Name: "cpu_info"},
	{Name: "gpu_info"},
	{Name: "backends", Heading: "backend"},
	{Name: "model_filename"},
	{Name: "model_type", Heading: "model"},
	{Name: "model_size", Kind: Int, Heading: "size"},
	{Name: "model_n_params", Kind: Int, Heading: "params"},
	{"n_batch", Int, "batch", "2048", ""},
	{"n_ubatch", Int, "ubatch", "512", ""},
	{"n_threads", Int, "threads", "0", "threads"},
	{"cpu_mask", Text, "cpu_mask", "0x0", ""},
	{"cpu_strict", Bool, "cpu_strict", "0", ""},
	{"poll", Int, "poll", "50", ""},
	{"type_k", Text, "cache_type_k", "f16", ""},
	{"type_v", Text, "cache_type_v", "f16", ""},
	{"n_gpu_layers", Int, "ngl", "99", "ngl"},
	{"n_cpu_moe", Int, "n_cpu_moe", "0", ""},
	{"split_mode", Text, "split_mode", "layer", "sm"},
	{"main_gpu", Int, "main_gpu", "0", ""},
	{"no_kv_offload", Bool, "no_kv_offload", "0", "nkvo"},
	{"flash_attn", Bool, "flash_attn", "0", "fa"},
	{"devices", Text, "device", "auto", "dev"},
	{"tensor_split", Text, "tensor_split", "0.00", "ts"},
	{"tensor_buft_overrides", Text, "override_tensor", "none", "ot"},
	{"use_mmap", Bool, "mmap", "1", "mmap"},
	{"use_direct_io", Bool, "direct_io", "0", "dio"},
	{"embeddings", Bool, "embeddings", "0", "embd"},
	{"no_op_offload", Int, "no_op_offload", "0", "nopo"},
	{"no_host", Bool, "no_host", "0", "noh"},
	{"fit_target", Int, "fit_target", "0", "fitt"},
	{"fit_min_ctx", Int, "fit_min_ctx", "0", "fitc"},
	{Name: "n_prompt", Kind: Int},
	{Name: "n_gen", Kind: Int},
	{Name: "n_depth", Kind: Int},
	{Name: "test_time"},
	{Name: "avg_ns", Kind: Int},
	{Name: "stddev_ns", Kind: Int},
	{Name: "avg_ts", Kind: Real},
	{Name: "stddev_ts", Kind: Real},
	{Name: loadMode, Heading: "lm"},
	{Name: "verdict"},
}

// Fields returns the fields of llama.cpp build 9222, in its order. After them
// come "load_mode", which later versions of compare-llama-bench.py demand, and "verdict".
func Fields() []Field { return slices.Clone(fields) }

var (
	switchWords  = map[string]string{"0": "off", "false": "off", "1": "on", "true": "on", "-1": "auto"}
	switchDigits = map[string]string{"off": "0", "on": "1", "auto": "-1"}
)

// isSwitch covers no_op_offload, which llama-bench prints as a number.
func (f Field) isSwitch() bool { return f.Kind == Bool || f.Name == "no_op_offload" }

// toPlan respells a value as a plan has it. A plan's own value keeps its meaning.
func (f Field) toPlan(value string) string {
	if f.Kind != Text && value != "" {
		if n, err := count(value); err == nil {
			value = strconv.FormatInt(n, 10)
		}
	}
	switch {
	case f.isSwitch() && switchWords[strings.ToLower(value)] != "":
		return switchWords[strings.ToLower(value)]
	case f.Name == "tensor_split":
		return respellShares(value, "%g", ",")
	case f.Name == "devices":
		return strings.ReplaceAll(value, "/", ",")
	case f.Name == "tensor_buft_overrides":
		return strings.ReplaceAll(value, ";", ",")
	}
	return strings.ToLower(value)
}

func (f Field) fromPlan(value string) string {
	switch {
	case f.isSwitch() && switchDigits[value] != "":
		return switchDigits[value]
	case f.Name == "tensor_split":
		return respellShares(value, "%.2f", "/")
	case f.Name == "devices":
		return strings.ReplaceAll(value, ",", "/")
	case f.Name == "tensor_buft_overrides":
		return strings.ReplaceAll(value, ",", ";")
	}
	return value
}

// respellShares drops a tensor split's trailing zeros, as llama-bench does.
func respellShares(value, format, separator string) string {
	var shares []string
	last := 0
	for i, part := range strings.Split(strings.ReplaceAll(value, "/", ","), ",") {
		share, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil {
			return value
		}
		if share != 0 {
			last = i
		}
		shares = append(shares, fmt.Sprintf(format, share))
	}
	return strings.Join(shares[:last+1], separator)
}

// Departures returns, by plan key and in one spelling, the cell's settings
// that are not llama-bench's defaults. The offload is left out.
func Departures(c *results.Cell) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, c.Settings)
	for _, f := range fields {
		value, ok := c.Settings[f.Setting]
		if !ok && c.Engine != nil {
			value, ok = c.Engine.Options[f.Setting]
		}
		delete(settings, f.Setting)
		if value = f.toPlan(value); ok && value != f.toPlan(f.Default) {
			settings[f.Setting] = value
		}
	}
	maps.Copy(settings, loadSwitches[statedLoadMode(c)])
	delete(settings, "ngl")
	return settings
}
