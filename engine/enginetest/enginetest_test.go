//go:build linux

package enginetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func server(t *testing.T, env map[string]string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(Build(t, "b9222"), "bin", "llama-server"), args...)
	cmd.Env = os.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestDriverSelection(t *testing.T) {
	for name, test := range map[string]struct {
		env  func(testing.TB) map[string]string
		want int
	}{
		"mesa26": {Mesa26, 1},
		"system": {SystemMesa, 1},
		"none":   {func(testing.TB) map[string]string { return NoVulkan() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := server(t, test.env(t), "--list-devices")
			if got := strings.Count(out, "Vulkan0: llvmpipe"); err != nil || got != test.want {
				t.Errorf("%d software devices, want %d (%v):\n%s", got, test.want, err, out)
			}
		})
	}
}

func TestFaultWaitsForAModel(t *testing.T) {
	env := Fault(t, "crash at=load say=injected_here")
	for _, flag := range []string{"--help", "--list-devices"} {
		if out, err := server(t, env, flag); err != nil {
			t.Errorf("%s: %v\n%s", flag, err, out)
		}
	}
	out, err := server(t, env, "--host", "127.0.0.1", "--port", "0", "-m", filepath.Join(t.TempDir(), "model.gguf"))
	if err == nil || !strings.Contains(out, "injected here") {
		t.Errorf("loading a model did not meet the fault (%v):\n%s", err, out)
	}
}

func TestMistakesInASpecAreRefused(t *testing.T) {
	library := Fault(t, "nan")["LD_PRELOAD"]
	for spec, want := range map[string]string{
		"from=10":                        "no effect",
		"nan spam":                       "second effect",
		"spam tokn=3":                    "unknown word: tokn=3",
		"spam token=x":                   "bad number",
		"spam token=1.5":                 "not a whole number",
		"loop ids=1,,2":                  "bad number",
		"noise":                          "needs sigma=",
		"scale factor=2":                 "scale needs",
		"nan experts":                    "go with scale",
		"scale factor=2 experts head=64": "neither",
		"nan every=0":                    "starts at 1",
		"nan chance=50":                  "at most 1",
		"crash signal=NONE":              "unknown word",
		"crash at=load from=10":          "apply at load",
	} {
		if err := checkSpec(library, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
}
