package enginetest

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed testdata/*.c testdata/*.h
var faultSource embed.FS

// Fault returns the environment that injects a fault into build 9222's
// llama-server. The spec is one effect and the conditions for it, such as
// "spam token=300 from=1000"; the head of testdata/fault.c lists them all.
// A mistake in the spec fails the test. It needs Linux and gcc.
func Fault(t testing.TB, spec string) map[string]string {
	t.Helper()
	library, err := faultLibrary(Build(t, "b9222"), filepath.Join(toolsDir(t), "fault"))
	if err != nil {
		t.Fatalf("building the fault library: %v", err)
	}
	if err := checkSpec(library, spec); err != nil {
		t.Fatal(err)
	}
	return map[string]string{"LD_PRELOAD": library, "FAULT": spec}
}

// checkSpec has the library read the spec, which it does on loading into any program.
func checkSpec(library, spec string) error {
	cmd := exec.Command("true")
	cmd.Env = []string{"LD_PRELOAD=" + library, "FAULT=" + spec}
	// A library that cannot be preloaded gets a message but no exit status.
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("fault %q: %w: %s", spec, err, out)
	} else if len(out) > 0 {
		return fmt.Errorf("fault %q: %s", spec, out)
	}
	return nil
}

// faultLibrary compiles the source against the build's headers, unless the cache has the result.
func faultLibrary(build, cache string) (string, error) {
	sum, err := sourceHash()
	if err != nil {
		return "", err
	}
	library := filepath.Join(cache, fmt.Sprintf("fault-%.8x.so", sum))
	if exists(library) {
		return library, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// Tests may get here together, so each compiles apart and renames its result into place.
	work, err := os.MkdirTemp(cache, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, faultSource); err != nil {
		return "", err
	}
	gcc := exec.Command("gcc", "-shared", "-fPIC", "-O2", "-std=gnu11", "-isystem", filepath.Join(build, "include"),
		"-o", "fault.so", "fault.c", "spec.c", "effects.c", "-ldl", "-lm")
	gcc.Dir = filepath.Join(work, "testdata")
	if out, err := gcc.CombinedOutput(); err != nil {
		return "", fmt.Errorf("gcc: %w\n%s", err, out)
	}
	return library, os.Rename(filepath.Join(gcc.Dir, "fault.so"), library)
}

func sourceHash() ([]byte, error) {
	hash := sha256.New()
	err := fs.WalkDir(faultSource, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := faultSource.ReadFile(name)
		hash.Write(text)
		return err
	})
	return hash.Sum(nil), err
}
