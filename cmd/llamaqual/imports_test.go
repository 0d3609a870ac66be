package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/llamaqual/llamaqual/"

func TestPackagesImportOnlyWhatTheyMay(t *testing.T) {
	t.Parallel()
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

// benchLayers gives each package under bench/internal the others that it may import, with all that those may.
var benchLayers = map[string][]string{
	"textcheck": {}, "recital": {}, "triage/kernel": {}, "triage": {"triage/kernel"}, "triage/writeup": {"triage"},
	"sweep": {}, "check": {"textcheck"}, "evidence": {"check", "sweep"}, "judge/endurance": {"check"}, "judge": {"evidence", "judge/endurance"},
	"target": {"judge", "recital"}, "past": {"target"}, "instance": {"target"}, "workload": {"instance"}, "preflight": {"workload"},
	"speed": {"workload"}, "soak": {"workload"}, "reference": {"preflight", "past"}, "replay": {"reference", "speed", "triage/writeup"},
}

func mayImport(from, to string) bool {
	return slices.ContainsFunc(benchLayers[from], func(next string) bool { return next == to || mayImport(next, to) })
}

func TestBenchsImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const internal = module + "bench/internal/"
	listed := finish(t, exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, internal+"..."))
	wantText(t, listed.stdout, internal+"judge ")
	for line := range strings.Lines(listed.stdout) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], internal)
		for _, path := range paths[1:] {
			to, inner := strings.CutPrefix(path, internal)
			impure := strings.HasPrefix(from, "judge") && slices.Contains([]string{"os", "io", "context", "net/http", "math/rand/v2"}, path)
			if inner && !mayImport(from, to) || impure {
				t.Errorf("%s may not import %s", from, path)
			}
		}
	}
}
