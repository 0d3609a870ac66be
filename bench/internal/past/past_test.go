package past

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// planOf has one cell for each length of prompt, and looks for its baseline in dir.
func planOf(dir, quant string, prompts ...int) *target.Set {
	m := &matrix.Matrix{Builds: []*matrix.Build{{Name: "nightly"}}}
	m.Files = []*matrix.ModelFile{{Name: "wren", Quant: quant, GGUF: &gguf.Model{Files: []string{"/wren"}}}}
	m.BaselineRun = &matrix.StoredRun{Dir: dir, Last: true}
	m.ReferenceRun = m.BaselineRun
	set := &target.Set{Matrix: m, Builds: make([]*target.Build, 1)}
	for _, prompt := range prompts {
		spec := matrix.Cell{Build: m.Builds[0], File: m.Files[0], Prompt: prompt}
		m.Cells, set.Cells = append(m.Cells, spec), append(set.Cells, &target.Cell{Spec: spec})
	}
	return set
}

// store makes a qualified run of that plan. Runs that start together are in the order of their names.
func store(t *testing.T, dir, name, quant string, prompts ...int) {
	t.Helper()
	s, err := results.Create(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range planOf(dir, quant, prompts...).Matrix.Cells {
		seen := evidence.Cell{Record: results.Cell{ID: c.ID()}, Exchanges: []*check.Exchange{{Workload: true}}}
		err = errors.Join(err, seen.Write(s.Folder), s.Append(results.Cell{ID: c.ID(), Key: c.Key(), Build: "nightly", Model: "wren", Quant: quant, PP: results.Summarize([]float64{1})}))
	}
	if err := errors.Join(err, s.SaveManifest(results.Manifest{
		Format: results.Format, Started: time.Unix(1, 0), Finished: time.Unix(2, 0),
		Builds: []results.Build{{Name: "nightly"}}, Models: []results.Model{{Name: "wren", Quant: quant, Path: "/wren"}},
	}), s.Close()); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, set *target.Set) (p Past, notes string) {
	t.Helper()
	p, err := Load(set.Matrix, "")
	if err != nil {
		t.Fatal(err)
	}
	return p, strings.Join(p.Notes(set), "\n")
}

func TestLastPassesOverTheRunsOfOtherJobs(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, "1-night", "Q8_0", 32, 64)
	store(t, dir, "2-night", "Q8_0", 32)
	store(t, dir, "3-table", "Q8_0", 128)
	p, notes := load(t, planOf(dir, "Q8_0", 32))
	if filepath.Base(p.Last.Dir) != "2-night" || p.Trusted.Dir != p.Last.Dir || notes != "" {
		t.Errorf("the baseline is %s and the reference %s: %s", p.Last.Dir, p.Trusted.Dir, notes)
	}
	// The first night has a speed for the second cell.
	if _, notes = load(t, planOf(dir, "Q8_0", 32, 64)); strings.Contains(notes, "speed") || !strings.Contains(notes, "2-night, has no result for 1 of") {
		t.Error(notes)
	}
	if _, notes = load(t, planOf(dir, "Q8_0", 32, 48)); !strings.Contains(notes, "no earlier speed for 1 of") {
		t.Error(notes)
	}
}

func TestAChangedPlanIsToldThatItHasNoBaseline(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, "monday", "Q8_0", 32)
	p, notes := load(t, planOf(dir, "Q8_0", 48))
	for _, want := range []string{"there is no baseline", "monday, had cells that this run lacks (1): nightly/wren/Q8_0/d0/p32/g0", "output was not compared"} {
		if p.Last != nil || !strings.Contains(notes, want) {
			t.Errorf("want %q in: %s", want, notes)
		}
	}
}

func TestWorkloadsAreStillComparedAfterAChangeOfLengths(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, "monday", "Q8_0", 32)
	set := planOf(dir, "Q8_0", 48)
	c := set.Cells[0]
	c.Build, c.Seen = &target.Build{Build: c.Spec.Build}, &evidence.Cell{Record: results.Cell{Model: "wren", Quant: "Q8_0"}}
	if p, _ := load(t, set); p.Carrier(c, 1) == nil {
		t.Error("a build that now refuses a workload would pass")
	}
}

func TestARunThatDidNotKnowTheTypeIsStillTheBaseline(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, "monday", "unknown", 32)
	if p, notes := load(t, planOf(dir, "F8_E4M3", 32)); p.Last == nil {
		t.Error(notes)
	}
}
