package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestPackagesImportOnlyWhatTheyMay(t *testing.T) {
	t.Parallel()
	const module = "github.com/llamaqual/llamaqual/"
	allowed := map[string][]string{
		"devices": {}, "engine": {}, "results": {}, "matrix": {"engine"},
		"bench": {"devices", "engine", "matrix", "results"}, "cmd": {"devices", "engine", "matrix", "results", "bench"},
	}
	top := func(path string) string { return strings.Split(strings.TrimPrefix(path, module), "/")[0] }
	listed := finish(t, exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"..."))
	wantText(t, listed.stdout, module+"bench ")
	for line := range strings.Lines(listed.stdout) {
		paths := strings.Fields(line)
		may, known := allowed[top(paths[0])]
		for _, path := range paths {
			if strings.HasPrefix(path, module) && (!known || top(path) != top(paths[0]) && !slices.Contains(may, top(path))) {
				t.Errorf("%s may not import %s", paths[0], path)
			}
		}
	}
}
