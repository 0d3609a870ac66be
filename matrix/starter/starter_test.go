package starter

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
)

func TestEverySuggestionIsValid(t *testing.T) {
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	t.Setenv("PATH", filepath.Join(enginetest.Build(t, "b9222"), "bin"))
	dir := t.TempDir()
	var model bytes.Buffer
	if err := probe.WriteNamed(&model, "probe"); err != nil {
		t.Fatal(err)
	}
	for i := range 5 {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("wren%d.gguf", i)), model.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(dir, "plan.toml")
	files := func(plan string) int {
		t.Helper()
		if err := os.WriteFile(file, []byte(plan), 0o644); err != nil {
			t.Fatal(err)
		}
		p, err := matrix.Read(file)
		if err != nil {
			t.Fatal(err, plan)
		}
		m, err := p.Expand()
		if err != nil {
			t.Fatal(err, plan)
		}
		return len(m.Files)
	}
	suggestion := regexp.MustCompile(`(?m)^# (\[\[|\w+ = )`)
	for memory, want := range map[int64]int{1 << 30: 1 + enabledModels, 1 << 10: 1} {
		var plan strings.Builder
		if err := Write(t.Context(), &plan, Request{Dir: dir, File: file, GPUs: []GPU{{"Example\nGPU", memory}, {"Other", memory}}}); err != nil {
			t.Fatal(err)
		}
		if got := files(plan.String()); got != want || !strings.Contains(plan.String(), "Example GPU") {
			t.Errorf("%d models are on, want %d:\n%s", got, want, &plan)
		}
		if got := files(suggestion.ReplaceAllString(plan.String(), "$1")); got != 6 {
			t.Errorf("%d models with every suggestion taken:\n%s", got, &plan)
		}
	}
}
