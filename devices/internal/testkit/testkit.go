// Package testkit helps the tests of the probes.
package testkit

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Recorded returns a vendor tool's recorded output, which is kept outside the
// repository. It skips the test where the recordings are absent.
func Recorded(t *testing.T, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(here), "..", "..", "..", "..", "shared", "samples")
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the recorded tool outputs are not beside this checkout")
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// StandIn puts a shell script first on PATH under a tool's name, and returns its path.
func StandIn(t *testing.T, name, script string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("stand-in tools are shell scripts")
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return path
}

// Equal compares as JSON, which follows pointers and prints well.
func Equal[T any](t *testing.T, got, want T) {
	t.Helper()
	g, err := json.Marshal(got)
	w, wantErr := json.Marshal(want)
	if err != nil || wantErr != nil || string(g) != string(w) {
		t.Errorf("\n got %s\nwant %s\n%v", g, w, errors.Join(err, wantErr))
	}
}

// Storable fails the test for a value that JSON cannot hold, such as NaN.
func Storable(t *testing.T, values ...any) {
	t.Helper()
	if _, err := json.Marshal(values); err != nil {
		t.Error(err)
	}
}

// Damaged returns seeded copies of a text, each with one stretch cut out.
func Damaged(text string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	copies := make([]string, 500)
	for i := range copies {
		from := random.IntN(len(text))
		copies[i] = text[:from] + text[min(len(text), from+random.IntN(60)):]
	}
	return copies
}
