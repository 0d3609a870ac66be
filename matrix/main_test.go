package matrix

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/probe"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "matrix")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("LLAMAQUAL_CACHE", dir)
	os.Setenv("HF_TOKEN", "")
	// No test may reach the real Hub, or GitHub.
	os.Setenv("GITHUB_API_URL", "unset")
	os.Setenv("HF_ENDPOINT", "unset")
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path string, content []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, content, 0o644))
}

func probeFiles(t testing.TB) (model, projector []byte) {
	var m, p bytes.Buffer
	must(t, probe.WriteNamed(&m, "probe"))
	must(t, probe.WriteProjector(&p))
	return m.Bytes(), p.Bytes()
}

// workspace moves to a new folder that has a real build as b and on PATH, and the probe as models/tiny-F16.gguf.
func workspace(t *testing.T) string {
	build := enginetest.Build(t, "b9222")
	t.Chdir(t.TempDir())
	t.Setenv("PATH", filepath.Join(build, "bin"))
	must(t, os.Symlink(build, "b"))
	model, projector := probeFiles(t)
	write(t, "models/tiny-F16.gguf", model)
	write(t, "models/mmproj-tiny.gguf", projector)
	dir, err := os.Getwd()
	must(t, err)
	return dir
}

const twoBuilds = `
[[build]]
name = "cpu"
path = "b"
device = "none"
[[build]]
name = "gpu"
path = "b"
[[model]]
path = "models/*.gguf"
`

func load(t testing.TB, text string) (*Matrix, error) {
	write(t, "plan.toml", []byte(text))
	p, err := Read("plan.toml")
	if err != nil {
		return nil, err
	}
	if err := p.Fetch(t.Context(), nil); err != nil {
		return nil, err
	}
	return p.Expand()
}

func expand(t *testing.T, text string) *Matrix {
	t.Helper()
	m, err := load(t, text)
	must(t, err)
	return m
}

func ids(cells []Cell) []string {
	var all []string
	for _, c := range cells {
		all = append(all, c.ID())
	}
	return all
}

// wantIDs takes the ids with white space between them.
func wantIDs(t *testing.T, cells []Cell, want string) {
	t.Helper()
	if got := ids(cells); !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func wantError(t *testing.T, err error, start, fix string) {
	t.Helper()
	if text := fmt.Sprint(err); err == nil || !strings.HasPrefix(text, start) || !strings.Contains(text, fix) {
		t.Errorf("got %v\nwant %s ... %s", err, start, fix)
	}
}

// stored returns the plan as a run's manifest keeps it, and as it is read back.
func stored(t *testing.T, p *Plan) (string, *Plan) {
	t.Helper()
	data, err := json.Marshal(p.Redacted())
	must(t, err)
	var again Plan
	must(t, json.Unmarshal(data, &again))
	return string(data), &again
}

// wantRoundTrip checks that the stored plan gives the same cells, and is then stored the same.
func wantRoundTrip(t *testing.T, m *Matrix) *Matrix {
	t.Helper()
	first, p := stored(t, m.Plan)
	must(t, p.Fetch(t.Context(), nil))
	again, err := p.Expand()
	must(t, err)
	if second, _ := stored(t, p); first != second || !slices.Equal(ids(m.Cells), ids(again.Cells)) {
		t.Errorf("stored as\n%s\nand then as\n%s", first, second)
	}
	return again
}
