package results_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// storedShard has one cell of a model of its own, with a log whose name every shard shares.
func storedShard(t *testing.T, index, count int, edits ...func(*results.Run)) *results.Run {
	t.Helper()
	model, dir := fmt.Sprint("m", index), t.TempDir()
	run := &results.Run{
		Manifest: results.Manifest{
			Format: results.Format, Started: time.Unix(int64(index), 0), Finished: time.Unix(int64(10+index), 0), Host: fmt.Sprint("gpu", index),
			Shard: &results.Shard{Index: index, Count: count, Plan: "digest"}, Models: []results.Model{{Name: model}}, Notes: []string{"Everywhere."},
			Builds: []results.Build{{Name: "b", Stack: results.Stack{Kernel: "6.1", Models: map[string]string{model: "hash"}}}},
		},
		Cells: []results.Cell{{ID: "b/" + model, Key: model, Build: "b", Model: model, Evidence: "cells/" + model, Engine: &results.Engine{Log: "logs/same.log"}}},
	}
	for _, edit := range edits {
		edit(run)
	}
	s, err := results.Create(dir)
	if err == nil {
		err = errors.Join(s.Append(run.Cells...), s.Replace("logs/same.log", []byte(model)), s.Replace("cells/"+model, []byte(model)), s.SaveManifest(run.Manifest), s.Close())
	}
	if err == nil {
		run, err = results.Open(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func mustMerge(t *testing.T, shards ...*results.Run) *results.Run {
	t.Helper()
	run, err := results.Merge(shards, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestMergeKeepsEachCellsFiles(t *testing.T) {
	empty := func(r *results.Run) { r.Cells, r.Models, r.Builds[0].Stack.Models = nil, nil, nil }
	run := mustMerge(t, storedShard(t, 3, 3), storedShard(t, 1, 3, empty), storedShard(t, 2, 3))
	if run.Verdict != results.Qualified || run.Shard != nil || len(run.Cells) != 2 || len(run.Models) != 2 || len(run.Builds[0].Stack.Models) != 2 ||
		run.Started.Unix() != 1 || run.Finished.Unix() != 13 || !slices.Equal(run.Notes, []string{"Everywhere."}) {
		t.Fatalf("%+v", run)
	}
	for _, c := range run.Cells {
		for _, name := range []string{c.Evidence, c.Engine.Log} {
			if data, err := os.ReadFile(filepath.Join(run.Dir, name)); string(data) != c.Model {
				t.Errorf("%s of %s holds %q, %v", name, c.ID, data, err)
			}
		}
	}
}

func TestMergeSaysWhatIsMissing(t *testing.T) {
	run := mustMerge(t, storedShard(t, 2, 6), storedShard(t, 3, 6, func(r *results.Run) { r.Finished = time.Time{} }))
	want := []string{"Shard 1/6 is missing.", "Shard 3/6 did not finish; resume it, and merge again.", "Shards 4/6 to 6/6 are missing.", "Everywhere."}
	if run.Verdict != results.Inconclusive || !slices.Equal(run.Notes, want) {
		t.Errorf("%s, %q", run.Verdict, run.Notes)
	}
}

func TestMergeKeepsOneHostsFaultAndStack(t *testing.T) {
	run := mustMerge(t, storedShard(t, 1, 2), storedShard(t, 2, 2, func(r *results.Run) {
		r.Builds[0].Findings, r.Builds[0].Stack.Kernel = []results.Finding{{Verdict: results.Corrupt, Detail: "wrong"}}, "6.2"
	}))
	if run.Verdict != results.Rejected || run.Builds[0].Findings[0].Detail != "wrong (shard 2 on gpu2)" ||
		!slices.Contains(run.Notes, "The stack of b differs between shards: kernel is 6.1 in shard 1 on gpu1; 6.2 in shard 2 on gpu2.") {
		t.Errorf("%+v", run.Manifest)
	}
}

func TestMergeRefuses(t *testing.T) {
	for _, c := range []struct {
		want string
		edit func(*results.Run)
	}{
		{"is not a shard", func(r *results.Run) { r.Shard = nil }},
		{"one of 3 shards", func(r *results.Run) { r.Shard.Count = 3 }},
		{"different plans", func(r *results.Run) { r.Shard.Plan = "other" }},
		{"different plans", func(r *results.Run) { r.Strict = true }},
		{"both shard 1/2", func(r *results.Run) { r.Shard.Index = 1 }},
		{"both ran b/m1", func(r *results.Run) { r.Cells[0].ID = "b/m1" }},
	} {
		out := filepath.Join(t.TempDir(), "out")
		_, err := results.Merge([]*results.Run{storedShard(t, 1, 2), storedShard(t, 2, 2, c.edit)}, out)
		if _, absent := os.Stat(out); err == nil || !strings.Contains(err.Error(), c.want) || absent == nil {
			t.Errorf("want %q and no folder, got %v", c.want, err)
		}
	}
}
