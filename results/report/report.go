// Package report writes a run as a table, a page or a file for other tools.
// Model output and users' names stay text in every format.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

var formats = map[string]func(io.Writer, *results.Run) error{
	"table":     writeTable,
	"md":        writeMarkdown,
	"csv":       writeCSV,
	"json":      writeJSON,
	"html":      writeHTML,
	"junit":     writeJUnit,
	"benchstat": writeBenchstat,

	"llama-bench-md":    writeBenchMarkdown,
	"llama-bench-csv":   writeBenchCSV,
	"llama-bench-json":  writeBenchJSON,
	"llama-bench-jsonl": writeBenchJSONL,
	"llama-bench-sql":   writeBenchSQL,
}

// Formats returns the names that Write takes.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Write writes a judged run in the named format.
func Write(w io.Writer, run *results.Run, format string) error {
	write, ok := formats[strings.ToLower(format)]
	if !ok {
		return fmt.Errorf("unknown format %q; use one of %s", format, strings.Join(Formats(), ", "))
	}
	return write(w, run)
}

func writeJSON(w io.Writer, run *results.Run) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(run)
}
