package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

// scriptLines are commands of a script, which between them give every exit code. Each that prints JSON has "json" in its last word.
func (r oldRuns) scriptLines(t *testing.T) [][]string {
	t.Helper()
	good, failed, killed, engine := r.path("good"), r.path("failed"), r.path("killed"), enginetest.Build(t, "b9222")
	return [][]string{
		{"version"},
		{"run", "--no-such-flag"},
		{"run", r.plan(t, "oom ctx=600"), "--prompt", "1024", "--git-bisect"},
		{"run", r.plan(t, "nan model=mine"), "--reference", good, "--format", "json"},
		{"bench", "--build", engine, "-p", "32", "-n", "0", "-r", "2", "-t", "1", "-o", "json"},
		{"report", failed, "--format", "llama-bench-jsonl"},
		{"report", r.dir},
		{"compare", good, good, "--format", "json"},
		{"compare", filepath.Join(r.old.source, "results", "testdata", "format1"), "--format", "json"},
		{"compare", good, failed, "--format", "json"},
		{"compare", killed, killed, "--format", "json"},
		{"history", r.dir, "--format", "json"},
		{"triage", good, "--format", "json"},
		{"triage", failed, "--budget", "1ns", "--format", "json"},
		{"merge", failed, "--out", "merged", "--format", "json"},
		{"merge", good, "--out", "merged"},
		{"devices", "--build", engine, "--format", "json"},
		{"cache", "--format", "json"},
		{"check", writeFile(t, "sound.txt", "The tide is out."), "--format", "jsonl"},
		{"check", writeFile(t, "corrupt.txt", strings.Repeat("G", 40)), "--format", "jsonl"},
		{"check", "missing.txt"},
	}
}

func (r oldRuns) giveScriptsTheSame(t *testing.T) {
	seen := promises{}
	for _, args := range r.scriptLines(t) {
		old, now := finish(t, r.old.command(t, args...)), finish(t, r.now.command(t, args...))
		seen[fmt.Sprint("a command here exits with ", old.code)] = true
		if now.code != old.code {
			t.Errorf("llamaqual %s: the release gave exit %d, and now it is %s", strings.Join(args, " "), old.code, now)
		} else if strings.Contains(args[len(args)-1], "json") {
			wantKept(t, jsonFields(t, args[0], old.stdout), jsonFields(t, args[0], now.stdout))
		}
	}
	wantKept(t, r.old.exitCodes(t), seen)
}

var exitConstant = regexp.MustCompile(`\bexit = (\d+)`)

// exitCodes are those that the source declares, so that a release with a new one asks for a new line in scriptLines.
func (e edition) exitCodes(t *testing.T) promises {
	t.Helper()
	found := promises{}
	files, _ := filepath.Glob(filepath.Join(e.source, "cmd", "llamaqual", "*.go"))
	for _, file := range files {
		source, err := os.ReadFile(file)
		stopOn(t, err)
		for _, m := range exitConstant.FindAllSubmatch(source, -1) {
			found["a command here exits with "+string(m[1])] = true
		}
	}
	return found
}

// jsonValues states each value in a series of JSON documents.
func jsonValues(t *testing.T, name, text string) promises {
	t.Helper()
	found := promises{}
	eachJSONValue(t, name, text, func(path string, value any) { found[fmt.Sprintf("%s is %#v", path, value)] = true })
	return found
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// jsonFields states only their names and kinds. Notes are left out, as they come and go with the machine's load.
func jsonFields(t *testing.T, name, text string) promises {
	t.Helper()
	found := promises{}
	eachJSONValue(t, name, text, func(path string, value any) {
		if path = listIndex.ReplaceAllString(path, "[]"); !strings.Contains(path, ".notes") {
			found[fmt.Sprintf("%s is of type %T", path, value)] = true
		}
	})
	return found
}

func eachJSONValue(t *testing.T, name, text string, visit func(path string, value any)) {
	t.Helper()
	for documents := json.NewDecoder(strings.NewReader(text)); documents.More(); {
		var document any
		stopOn(t, documents.Decode(&document))
		walkJSON(name+": ", document, visit)
	}
}

func walkJSON(path string, value any, visit func(path string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			walkJSON(path+"."+key, member, visit)
		}
	case []any:
		visit(path, []any{}) // Even an empty list must stay a list.
		for i, element := range value {
			walkJSON(fmt.Sprintf("%s[%d]", path, i), element, visit)
		}
	default:
		visit(path, value)
	}
}
