//go:build real

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A timeline notes when a program writes each piece of its progress.
type timeline struct {
	began   time.Time
	pieces  []string
	seconds []float64
}

func newTimeline() *timeline { return &timeline{began: time.Now()} }

func (t *timeline) Write(p []byte) (int, error) {
	t.pieces, t.seconds = append(t.pieces, string(p)), append(t.seconds, time.Since(t.began).Seconds())
	return len(p), nil
}

// at returns when the text was first written.
func (t *timeline) at(b *testing.B, text string) float64 {
	b.Helper()
	for i, piece := range t.pieces {
		if strings.Contains(piece, text) {
			return t.seconds[i]
		}
	}
	b.Fatalf("no %q in %q", text, t.pieces)
	return 0
}

// A storedExchange is the part of a cell's evidence that tells where the engine's time went.
type storedExchange struct {
	Name     string
	Reply    engine.Reply
	PrimedMS float64   `json:"primed_ms"`
	StepMS   []float64 `json:"step_ms"`
}

func storedExchanges(b *testing.B, dir string) (all []storedExchange) {
	b.Helper()
	run, err := results.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range run.Cells {
		var evidence struct{ Exchanges []storedExchange }
		if data, err := os.ReadFile(filepath.Join(dir, c.Evidence)); err != nil || json.Unmarshal(data, &evidence) != nil {
			b.Fatal(c.Evidence, err)
		}
		all = append(all, evidence.Exchanges...)
	}
	return all
}

// An account holds the seconds that runs spent on each kind of work. They add up to the wall time.
type account map[string]float64

func (a account) add(b *testing.B, dir string, progress *timeline, wall, floor float64) {
	b.Helper()
	probing, loading := progress.at(b, "probing"), progress.at(b, "loading")
	run := account{"start": probing, "probe": loading - probing, "load": progress.at(b, "/d0/") - loading, "timed": floor, "checks": -floor}
	for _, x := range storedExchanges(b, dir) {
		ms, kind := x.Reply.ReadMS+x.Reply.GenerateMS, "checks"
		// The last step is the request's own reading.
		for _, step := range x.StepMS[:max(0, len(x.StepMS)-1)] {
			ms += step
		}
		if x.Name == "ragged" {
			kind = "warm-up"
		}
		run[kind] += ms / 1000
		run["depth"] += x.PrimedMS / 1000
	}
	a["waiting"] += wall
	for kind, seconds := range run {
		a[kind] += seconds
		a["waiting"] -= seconds
	}
}

func (a account) report(b *testing.B) {
	b.Helper()
	for kind, seconds := range a {
		b.ReportMetric(seconds/float64(b.N), "s-"+kind)
	}
}
