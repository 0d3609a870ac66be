package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// A benchColumn is a field with llama-bench's width for it, negative if it is aligned left.
type benchColumn struct {
	name  string
	width int
}

var benchColumns = []benchColumn{
	{"model_type", -30}, {"model_size", 10}, {"model_n_params", 10}, {"backends", -10},
	{"n_gpu_layers", 3}, {"n_cpu_moe", 10}, {"n_threads", 7}, {"cpu_mask", -10}, {"cpu_strict", 10}, {"poll", 10},
	{"n_batch", 7}, {"n_ubatch", 8}, {"type_k", 6}, {"type_v", 6}, {"main_gpu", 10}, {"split_mode", 6},
	{"no_kv_offload", 13}, {"flash_attn", 2}, {"devices", -12}, {"tensor_split", -12}, {"tensor_buft_overrides", -21},
	{"use_mmap", 4}, {"use_direct_io", 3}, {"load_mode", 10}, {"embeddings", 10}, {"no_op_offload", 4}, {"no_host", 4},
	{"fit_target", 10}, {"fit_min_ctx", 11}, {"test", 15}, {"t/s", 20}, {"verdict", -9},
}

// writeBenchMarkdown writes a table for each build, as llama-bench run once for each would.
func writeBenchMarkdown(w io.Writer, run *results.Run) error {
	builds := benchRowsByBuild(run)
	var tables []string
	for _, rows := range builds {
		table := benchTable(rows) + "\n" + benchBuild(rows, markdown) + "\n"
		if len(builds) > 1 {
			table = "Results of " + markdown(rows[0].Cell.Build) + ":\n\n" + table
		}
		tables = append(tables, table)
	}
	_, err := io.WriteString(w, strings.Join(tables, "\n"))
	return err
}

func benchRowsByBuild(run *results.Run) (builds [][]llamabench.Row) {
	all := llamabench.Rows(run)
	for _, build := range run.Builds {
		if rows := slices.DeleteFunc(slices.Clone(all), func(r llamabench.Row) bool { return r.Cell.Build != build.Name }); len(rows) > 0 {
			builds = append(builds, rows)
		}
	}
	return builds
}

func benchBuild(rows []llamabench.Row, escape func(string) string) string {
	return fmt.Sprintf("build: %s (%s)", escape(rows[0].Values["build_commit"]), rows[0].Values["build_number"])
}

// shownColumns returns the columns that llama-bench would print for the rows, and their headings.
func shownColumns(rows []llamabench.Row) (columns []benchColumn, headings []string) {
	fields := map[string]llamabench.Field{}
	for _, f := range llamabench.Fields() {
		fields[f.Name] = f
	}
	for _, col := range benchColumns {
		f := fields[col.name]
		if f.Setting != "" && !benchShows(f, rows) || f.Name == "load_mode" && !slices.ContainsFunc(rows, asksLoadMode) {
			continue
		}
		columns, headings = append(columns, col), append(headings, cmp.Or(f.Heading, col.name))
	}
	return columns, headings
}

func benchTable(rows []llamabench.Row) string {
	lines := make([]string, 2+len(rows))
	columns, headings := shownColumns(rows)
	for c, col := range columns {
		lines[0] += fmt.Sprintf("| %*s ", col.width, headings[c])
		if col.width > 0 {
			lines[1] += "| " + strings.Repeat("-", col.width-1) + ": "
		} else {
			lines[1] += "| " + strings.Repeat("-", -col.width) + " "
		}
		for i, row := range rows {
			lines[2+i] += fmt.Sprintf("| %*s ", col.width, benchValue(row, col.name, markdown))
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

// benchShows follows llama-bench: a setting has a column if a flag moved it,
// and so has the offload on a GPU backend and the threads on the CPU.
func benchShows(f llamabench.Field, rows []llamabench.Row) bool {
	onCPU := rows[0].Values["backends"] == "CPU"
	if f.Setting == "ngl" && !onCPU || f.Setting == "threads" && onCPU && rows[0].Values[f.Name] != f.Default {
		return true
	}
	return slices.ContainsFunc(rows, func(r llamabench.Row) bool {
		value, known := r.Values[f.Name]
		_, asked := r.Cell.Settings[f.Setting]
		if f.Setting == "ngl" {
			return value != rows[0].Values[f.Name]
		}
		// These two have a value of the engine's own choosing when no flag is given.
		chosen := f.Setting == "threads" || f.Setting == "flash_attn" && value == "-1"
		return known && value != f.Default && (asked || !chosen)
	})
}

// asksLoadMode is false where the columns for mmap and direct I/O say it all.
func asksLoadMode(r llamabench.Row) bool { return r.Cell.Settings["load_mode"] != "" }

func benchValue(row llamabench.Row, name string, escape func(string) string) string {
	n, _ := strconv.ParseFloat(row.Values[name], 64)
	switch {
	case name == "test":
		return row.Test()
	case name == "t/s" && row.Speed == nil:
		return "-"
	case name == "t/s":
		mean, _ := strconv.ParseFloat(row.Values["avg_ts"], 64)
		spread, _ := strconv.ParseFloat(row.Values["stddev_ts"], 64)
		return fmt.Sprintf("%.2f ± %.2f", mean, spread)
	case name == "model_size" && n < 1<<30:
		return fmt.Sprintf("%.2f MiB", n/(1<<20))
	case name == "model_size":
		return fmt.Sprintf("%.2f GiB", n/(1<<30))
	case name == "model_n_params" && n < 1e9:
		return fmt.Sprintf("%.2f M", n/1e6)
	case name == "model_n_params":
		return fmt.Sprintf("%.2f B", n/1e9)
	}
	return escape(row.Values[name])
}
