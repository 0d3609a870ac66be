package devices

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestLoadedLibraries(t *testing.T) {
	paths, err := LoadedLibraries(os.Getpid())
	ending := func(suffix string) bool {
		return slices.ContainsFunc(paths, func(p string) bool { return strings.HasSuffix(strings.ToLower(p), suffix) })
	}
	if err != nil || !ending(`\kernel32.dll`) || ending(".exe") {
		t.Errorf("got %q, %v", paths, err)
	}
}
