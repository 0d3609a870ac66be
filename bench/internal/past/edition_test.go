package past

import (
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

func TestAFileOfATypeThatHadNoNameKeepsItsCellsIDs(t *testing.T) {
	stored := &results.Run{}
	stored.Models = []results.Model{{Name: "a-F8_E4M3", Quant: "unknown", Path: "/a"}, {Name: "old", Quant: "Q8_0", Path: "/b"}}
	files := []*matrix.ModelFile{
		{Name: "a", Quant: "F8_E4M3", GGUF: &gguf.Model{Files: []string{"/a"}}}, {Name: "b", Quant: "Q8_0", GGUF: &gguf.Model{Files: []string{"/b"}}},
	}
	Past{Last: &Run{Run: stored}}.KeepLabels(files)
	if got := (matrix.Cell{File: files[0]}).Key() + " " + files[1].Name; got != "a-F8_E4M3/unknown/d0/p0/g0 b" {
		t.Error(got)
	}
}

func TestCheckpointsAreKeptOnlyForARunThatHadThem(t *testing.T) {
	timed := results.Cell{Model: "m", PP: results.Summarize([]float64{1})}
	marked, flagged := timed, timed
	marked.WholeBatches, flagged.Engine = true, &results.Engine{Command: []string{"--ctx-checkpoints", "0"}}
	for i, cells := range [][]results.Cell{{timed}, {timed, marked}, {flagged}, nil} {
		m := &target.Model{ModelFile: &matrix.ModelFile{Name: "m", GGUF: &gguf.Model{}}}
		if KeepEditions([]*target.Model{m}, &Run{Run: &results.Run{Cells: cells}}); m.CutBatches != (i == 0) {
			t.Errorf("case %d: %v", i, m.CutBatches)
		}
	}
}

func TestTheFirstTimingIsKeptOnlyForARunThatHadIt(t *testing.T) {
	speed := results.Summarize([]float64{1})
	plain := results.Cell{Model: "m", Prompt: 512, PP: speed}
	old, aligned := results.Cell{Model: "m", TG: speed}, results.Cell{Model: "m", TG: speed, Timing: 1}
	run := func(cells ...results.Cell) *Run { return &Run{Run: &results.Run{Cells: cells}} }
	for i, test := range []struct {
		runs  []*Run
		first bool
	}{
		{[]*Run{run(plain)}, false}, {[]*Run{run(old, plain)}, true}, {[]*Run{run(aligned, plain)}, false},
		{[]*Run{run(plain), run(old)}, true}, {[]*Run{run(aligned), run(old)}, false},
	} {
		m := &target.Model{ModelFile: &matrix.ModelFile{Name: "m", GGUF: &gguf.Model{}}}
		if KeepEditions([]*target.Model{m}, test.runs...); m.FirstTiming != test.first {
			t.Errorf("case %d: %v", i, m.FirstTiming)
		}
	}
	if old.TimedAs(&aligned) {
		t.Error("a speed would gate across the change")
	}
}
