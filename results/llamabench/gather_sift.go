package llamabench

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results/llamabench/internal/lognames"
)

// sift returns the files that are logs, and a note on the others.
func sift(files []*gathered) (logs []*gathered, notes []string) {
	stems, kinds := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		if f.hasRows() {
			stems[lognames.Stem(f.Path)], kinds[filepath.Ext(f.name)] = true, true
		}
	}
	var others []string
	for _, f := range files {
		twin := stems[lognames.Stem(f.Path)]
		switch {
		case f.hasRows(), f.explained && lognames.HasLogExtension(f.name):
		case twin && f.unread == nil:
			continue // It is the standard error of a process that ended well.
		case !lognames.HasLogExtension(f.name) || !f.failsUnexplained(kinds):
			others = append(others, f.name)
			continue
		}
		f.setLabel(f.named.Label)
		logs = append(logs, f)
	}
	if len(others) > 0 {
		notes = append(notes, "Passed over, as they hold no results: "+some(others)+".")
	}
	return logs, notes
}

// failsUnexplained reports whether a file with no rows and no cause is a log all the same, and makes it a failure.
// One with nothing of an engine's in it must be named like the others, which have the given extensions.
func (g *gathered) failsUnexplained(kinds map[string]bool) bool {
	cut, damaged := errors.AsType[*lineError](g.unread)
	alike := kinds[filepath.Ext(g.name)] && (g.named.Model != "" || g.named.Column != "" || g.lastLine == "")
	switch {
	case len(g.records) > 0:
	case damaged && !errors.Is(cut.err, errNoModel), alike && g.unread != nil:
		g.fail("unreadable", "the log cannot be read: "+about(g.name, g.unread).Error())
	case alike && g.lastLine == "":
		g.fail("unfinished", "the log is empty")
	case alike:
		g.fail("unfinished", fmt.Sprintf("the log has no result, and ends with: %.200s", g.lastLine))
	}
	return len(g.records) > 0
}

// dropCopies leaves out a table or a summary whose every figure stands in the JSON beside it, and would otherwise be a column.
func dropCopies(logs []*gathered) (kept []*gathered, notes []string) {
	figure := func(r record) string {
		mean, _ := number(r.values["avg_ts"])
		spread, _ := number(r.values["stddev_ts"])
		return fmt.Sprintf("%.2f %.2f", mean, spread)
	}
	original := func(r record) bool { return r.values["samples_ts"] != "" && r.values["cpu_info"] != "" }
	inJSON := map[string]bool{}
	for _, l := range logs {
		for _, r := range l.records {
			if original(r) {
				inJSON[figure(r)] = true
			}
		}
	}
	var copies []string
	for _, l := range logs {
		if len(l.records) > 1 && !slices.ContainsFunc(l.records, func(r record) bool { return original(r) || !inJSON[figure(r)] }) {
			copies = append(copies, l.name)
		} else {
			kept = append(kept, l)
		}
	}
	if len(copies) > 0 {
		notes = append(notes, "Passed over, as they repeat the figures of JSON files: "+some(copies)+".")
	}
	return kept, notes
}

// some lists the first few of many names.
func some(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
