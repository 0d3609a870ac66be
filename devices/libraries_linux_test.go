package devices

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLoadedLibraries(t *testing.T) {
	library := filepath.Join(t.TempDir(), "libcuda with spaces.so.1")
	if out, err := exec.Command("gcc", "-shared", "-fPIC", "-w", "-o", library, "testdata/nvml.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	shell := exec.Command("sh", "-c", "echo ready; read line; exit 0")
	shell.Env = []string{"LD_LIBRARY_PATH=" + filepath.Dir(library), "LD_PRELOAD=link.so"}
	if err := os.Symlink(library, filepath.Join(filepath.Dir(library), "link.so")); err != nil {
		t.Fatal(err)
	}
	stdin, _ := shell.StdinPipe()
	stdout, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { stdin.Close(); _ = shell.Wait() }()
	bufio.NewScanner(stdout).Scan()

	for _, want := range []string{library, library + " (deleted)"} {
		paths, err := LoadedLibraries(shell.Process.Pid)
		if err != nil || !slices.ContainsFunc(paths, func(p string) bool { return strings.Contains(p, "/libc.so") }) {
			t.Errorf("no C library in %q: %v", paths, err)
		}
		if gpu := slices.DeleteFunc(paths, func(p string) bool { return !IsGPULibrary(p) }); !slices.Equal(gpu, []string{want}) {
			t.Errorf("got %q, want %q", gpu, want)
		}
		os.Remove(library)
	}
}
