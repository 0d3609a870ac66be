package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// WriteTriage writes a triage as "json", or else as text.
func WriteTriage(w io.Writer, t *results.Triage, format string) error {
	if format == "json" {
		return JSON(w, t)
	}
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, Plain(fmt.Sprintf(format, args...))) }
	for _, warning := range t.Warnings {
		add("Warning: %s", warning)
	}
	if len(t.Cells) == 0 {
		add("No cell failed: nothing to triage.")
	}
	for _, f := range t.Cells {
		if len(lines) > 0 {
			add("")
		}
		add("%s: %s", f.ID, strings.ReplaceAll(string(f.Status), "-", " "))
		for _, line := range slices.Concat(f.Summary, experimentLines(f)) {
			add("  %s", line)
		}
		for _, id := range f.Alike {
			add("  Alike: %s", id)
		}
		for _, note := range f.Notes {
			add("  Note: %s", note)
		}
		if f.Unfinished != "" {
			add("  Unfinished: %s", f.Unfinished)
		}
		if f.Bundle != "" {
			add("  Scripts and issue text: %s", filepath.Join(t.Dir, f.Bundle))
		}
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// experimentLines gives a line to each kind and verdict, and one to each experiment that told nothing.
func experimentLines(f *results.Fault) (lines []string) {
	experiments := slices.Clone(f.Experiments)
	slices.SortStableFunc(experiments, func(a, b results.Experiment) int {
		m, _ := strconv.Atoi(a.Name)
		n, _ := strconv.Atoi(b.Name)
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Verdict, b.Verdict), m-n)
	})
	for i, e := range experiments {
		switch {
		case e.Verdict == results.Error:
			lines = append(lines, fmt.Sprintf("  %-8s %-8s %s (%s)", e.Kind, "unknown", e.Name, e.Detail))
		case i > 0 && e.Kind == experiments[i-1].Kind && e.Verdict == experiments[i-1].Verdict:
			lines[len(lines)-1] += ", " + e.Name
		default:
			lines = append(lines, fmt.Sprintf("  %-8s %-8s %s", e.Kind, e.Verdict, e.Name))
		}
	}
	return lines
}
