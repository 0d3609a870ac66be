package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

// spellChanges words what differs between two stacks. Hashes tell a reader nothing, so files are only counted, after what has a version.
func spellChanges(changes []results.Difference) []string {
	var lines []string
	hashed := map[string][]string{}
	for _, d := range changes {
		kind, name, _ := strings.Cut(d.Fact, " ")
		if kind == "file" || kind == "library" {
			hashed[kind] = appendNew(hashed[kind], name)
			continue
		}
		line := fmt.Sprintf("%s, from %s to %s", d.Fact, cmp.Or(results.ShortHash(d.Values[0]), "absent"), cmp.Or(results.ShortHash(d.Values[1]), "absent"))
		if d.Fact == "version" {
			lines = slices.Insert(lines, 0, "the build's "+line)
		} else {
			lines = append(lines, line)
		}
	}
	// A new version says that the files are new.
	if files := hashed["file"]; files != nil && !slices.ContainsFunc(changes, func(d results.Difference) bool { return d.Fact == "version" }) {
		lines = append(lines, "the build's files, under the same version: "+firstFew(files))
	}
	if libraries := hashed["library"]; libraries != nil {
		lines = append(lines, "the driver's libraries: "+firstFew(libraries))
	}
	return lines
}

func firstFew(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// A pageChange is what changed in the stacks before one night. It has no Number if only builds did, as they do most nights.
type pageChange struct {
	Run, Number string
	Lines       []string
}

// stackChanges returns the changes, newest first, and their marks for the charts.
func stackChanges(h *history.History) (changes []pageChange, marks []chartEvent) {
	numbered := 0
	for x, n := range h.Nights {
		change := pageChange{Run: n.Run}
		for _, b := range n.Builds {
			for _, line := range spellChanges(b.Changes) {
				change.Lines = append(change.Lines, b.Name+": "+line)
			}
			if change.Number == "" && slices.ContainsFunc(b.Changes, beyondTheBuild) {
				numbered++
				change.Number = strconv.Itoa(numbered)
			}
		}
		if change.Lines != nil {
			changes = append(changes, change)
			marks = append(marks, chartEvent{float64(x), change.Number, n.Run + ": " + firstFew(change.Lines)})
		}
	}
	slices.Reverse(changes)
	return changes, marks
}

func beyondTheBuild(d results.Difference) bool {
	return d.Fact != "version" && d.Fact != "image" && !strings.HasPrefix(d.Fact, "file ")
}
