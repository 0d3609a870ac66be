// Package report writes a run as a table, a page or a file for other tools.
// Model output and users' names stay text in every format.
package report

import (
	"io"

	"github.com/llamaqual/llamaqual/results"
)

var formats = writers[*results.Run]{
	"table":     onScreen(drawRun),
	"full":      onScreen(drawFull),
	"md":        writeMarkdown,
	"csv":       writeCSV,
	"json":      asJSON[*results.Run],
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
func Formats() []string { return formats.names() }

// Write writes a judged run in the named format.
func Write(w io.Writer, run *results.Run, format string) error {
	return formats.write(w, run, format)
}
