package llamabench

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// versionSeparator stands between the versions of a build whose logs give several.
const versionSeparator = "; "

// splitByCommit gives each commit a column of its own, where one column has the same test from two.
// Commits that ran different tests stay together, as in a table that grew over some weeks.
func splitByCommit(records []record) {
	commits, mixed := map[[2]string]string{}, map[string]bool{}
	for _, r := range records {
		if commit := r.values["build_commit"]; commit != "" && r.failure == nil {
			id := [2]string{r.column, r.test()}
			commits[id] = cmp.Or(commits[id], commit)
			mixed[r.column] = mixed[r.column] || commits[id] != commit
		}
	}
	for i := range records {
		if r := &records[i]; mixed[r.column] {
			r.column = strings.TrimSpace(r.column + " " + strings.TrimRight(r.values["build_commit"], "_"))
		}
	}
}

// addColumns adds a build for each column, with all that its logs say of the stack.
func addColumns(run *results.Run, records []record) {
	index, versions := map[string]int{}, map[string][]string{}
	own := make([]string, len(records))
	for i, r := range records {
		if _, ok := index[r.column]; !ok {
			index[r.column], run.Builds = len(run.Builds), append(run.Builds, results.Build{Name: r.column})
		}
		s, told := &run.Builds[index[r.column]].Stack, r.stack(r.gpuBackends())
		if s.CPU = cmp.Or(s.CPU, told.CPU); s.Backends == nil {
			s.Backends = told.Backends
		}
		if s.Devices == nil {
			s.Devices = told.Devices
		}
		if own[i] = told.Version; own[i] != "" && !slices.Contains(versions[r.column], own[i]) {
			versions[r.column] = append(versions[r.column], own[i])
		}
	}
	for i := range run.Builds {
		b := &run.Builds[i]
		b.Stack.Version = strings.Join(slices.Sorted(slices.Values(versions[b.Name])), versionSeparator)
	}
	for i, r := range records {
		if len(versions[r.column]) > 1 {
			run.Cells[i].Source.Version = own[i]
		}
	}
}
