package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// A paste is one case of what people give the program, with the right answer.
type paste struct {
	Argv  []string
	Exit  []int
	Has   []string `json:"stdout_has"`
	Lacks []string `json:"stdout_lacks"`
	Why   string
}

// The patterns are Python's. Go has no look-behind, but for finding a match one that excludes a class of characters can take the character instead.
var notAfter = regexp.MustCompile(`\(\?<!\[([^\]]+)\]\)`)

func (p paste) finds(t *testing.T, pattern, text string) bool {
	t.Helper()
	compiled, err := regexp.Compile(notAfter.ReplaceAllString(pattern, `(?:^|[^$1])`))
	if err != nil {
		t.Fatal(err)
	}
	return compiled.MatchString(text)
}

func TestWhatPeoplePaste(t *testing.T) {
	t.Parallel()
	cases, _ := filepath.Glob(filepath.Join(root, "..", "shared", "pastes", "*", "expected.json"))
	if len(cases) == 0 {
		t.Skip("the pasted cases are not here")
	}
	for _, file := range cases {
		var p paste
		data, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(data, &p) != nil || len(p.Argv) == 0 {
			t.Fatalf("%s cannot be read: %v", file, err)
		}
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) { p.try(t, filepath.Dir(file)) })
	}
}

func (p paste) try(t *testing.T, dir string) {
	cmd := program(t, p.Argv...)
	cmd.Dir = dir
	o := finish(t, cmd)
	found := func(pattern string) bool { return p.finds(t, pattern, o.stdout) }
	if !slices.Contains(p.Exit, o.code) || slices.ContainsFunc(p.Lacks, found) || slices.ContainsFunc(p.Has, func(pattern string) bool { return !found(pattern) }) {
		t.Errorf("%s\nwant exit %v, with %q and without %q; got %s", p.Why, p.Exit, p.Has, p.Lacks, o)
	}
}
