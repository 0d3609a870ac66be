package history

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func store(t *testing.T, dir string, run *results.Run) {
	t.Helper()
	s, err := results.Create(dir)
	if err == nil {
		err = errors.Join(s.Append(run.Cells...), s.SaveManifest(run.Manifest), s.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestScan(t *testing.T) {
	dir, m := t.TempDir(), newMachine(1, 0, 1)
	for i, name := range []string{"z", "damaged", "m"} {
		store(t, filepath.Join(dir, name), m.night(i, 1))
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "damaged", "cells.jsonl"), []byte("{\n"), 0o644),
		os.Mkdir(filepath.Join(dir, "other"), 0o755), os.Symlink("m", filepath.Join(dir, "latest"))); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string][]string{"": {"z", "m"}, "m": {"m"}, "absent": nil} {
		runs, _, err := Scan(filepath.Join(dir, folder))
		if err != nil || !slices.EqualFunc(runs, want, func(r *results.Run, name string) bool { return r.Dir == filepath.Join(dir, name) }) {
			t.Errorf("%q: got %v, %v; want %v", folder, runs, err, want)
		}
	}
	var whole []*results.Run
	for _, name := range []string{"z", "m"} {
		run, _ := results.Open(filepath.Join(dir, name))
		whole = append(whole, run)
	}
	if brief, unreadable, _ := Scan(dir); len(unreadable) != 1 || !reflect.DeepEqual(Trace(brief), Trace(whole)) {
		t.Errorf("unreadable: %v, history: %+v", unreadable, Trace(brief))
	}
}

func TestCounterpart(t *testing.T) {
	run := &results.Run{Manifest: results.Manifest{Builds: []results.Build{{Name: "a"}, {Name: "b"}}}}
	if Counterpart(run, "b", 2) != "b" || Counterpart(run, "c", 1) != "" {
		t.Error("among several builds, only the name pairs")
	}
	if run.Builds = run.Builds[:1]; Counterpart(run, "c", 1) != "a" || Counterpart(run, "c", 2) != "" {
		t.Error("a lone build stands for any")
	}
}

func describe(h *History) (events []string) {
	for _, e := range h.Events {
		events = append(events, fmt.Sprintf("%s<%s %s/%s x%d %.1f %v ended:%s", e.Run, e.Before, e.Verdict, e.Check, len(e.Cells), e.Ratio, e.Changes, e.Ended))
	}
	return events
}

func TestFirstBadRuns(t *testing.T) {
	m := newMachine(2, 0.005, 3)
	runs := m.nights(9)
	fail := func(night int, check string, v results.Verdict) {
		runs[night].Cells[2].Findings = []results.Finding{{Check: check, Verdict: v}}
		runs[night].Builds[0].Stack.Kernel = "6.2"
		runs[night].Judge()
	}
	// One fault lasts through a night that was cut short and one on which it shows otherwise.
	fail(2, "reserved-tokens", results.Corrupt)
	fail(3, "not-run", results.Error)
	fail(4, "repetition", results.Corrupt)
	runs[3].Cells[2].Pending = true
	runs[6] = m.night(6, 0.5)
	runs[6].Builds[0].Stack.Compiler = "gcc 15"
	judged(runs[:2], runs[6])
	runs[8].Cells[0].TG = m.samples(100)
	h := Trace(runs)
	want := []string{
		"night2<night1 corrupt/reserved-tokens x1 0.0 [{kernel [6.1 6.2]}] ended:night5",
		"night6<night5 slower/pp x3 0.0 [{compiler [ gcc 15]}] ended:night7",
		"night6<night5 slower/tg x3 0.0 [{compiler [ gcc 15]}] ended:night7",
		"night8<night7 /tg x1 2.0 [] ended:",
	}
	if got := describe(h); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if b := h.Nights[2].Builds[0]; b.PP != nil || math.Abs(*b.PPRatio-1) > 0.03 {
		t.Errorf("the failure of the fastest cell looks like a change in speed: %v, %g", b.PP, *b.PPRatio)
	}
}

func TestSpeedsAreTheRunsOwn(t *testing.T) {
	runs := newMachine(1, 0, 3).nights(3)
	runs[1].Cells = runs[1].Cells[:1]
	runs[2].Cells[0].Key = "another/job"
	h := Trace(runs)
	b := h.Nights[1].Builds[0]
	if math.Abs(*b.PP-runs[1].Cells[0].PP.Median) > 1e-6 || *b.Models["wren/Q8_0"].PP != *b.PP || math.Abs(*b.PPRatio-1) > 0.03 {
		t.Errorf("a run of one cell has pp %g and the ratio %g", *b.PP, *b.PPRatio)
	}
	if !reflect.DeepEqual(Trace(runs[:2]).Nights, h.Nights[:2]) {
		t.Error("a later run changed the earlier ones")
	}
}

func TestOnlyWhatCountsAgainstABuildIsBad(t *testing.T) {
	runs := newMachine(1, 0, 5).nights(3)
	skip := []results.Finding{{Check: "load", Verdict: results.Skipped}}
	for night, run := range runs {
		run.Cells[0].Findings = skip
		run.Cells[1].Findings = []results.Finding{{Verdict: results.Skipped, Workload: "vision"}}
		if night == 2 {
			run.Cells[2].Findings = skip
			run.Cells[3].Findings, run.Cells[3].BaselineRan = skip, true
			run.Cells[4].Findings = []results.Finding{{Verdict: results.Suspect}}
		}
		run.Judge()
	}
	var got []string
	for _, e := range Trace(runs).Events {
		got = append(got, fmt.Sprint(e.Run, e.Cells, e.Warning))
	}
	if want := []string{"night2[wren/Q8_0/p3] false", "night2[wren/Q8_0/p2] true", "night2[wren/Q8_0/p4] true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAModelThatOneRunLacksIsNoChange(t *testing.T) {
	runs := newMachine(1, 0, 1).nights(2)
	runs[0].Builds[0].Stack.Models = map[string]string{"both": "a", "first": "b"}
	runs[1].Builds[0].Stack.Models = map[string]string{"both": "c", "second": "d"}
	runs[1].Cells[0].Findings = []results.Finding{{Verdict: results.Corrupt}}
	runs[1].Judge()
	h := Trace(runs)
	if got := fmt.Sprint(h.Events[0].Changes, h.Nights[1].Builds[0].Changes); got != "[{model both [a c]}] [{model both [a c]}]" {
		t.Error(got)
	}
}

func TestTheNightOnWhichAWaiverEndsIsAnEvent(t *testing.T) {
	runs := newMachine(1, 0, 1).nights(3)
	for i, waived := range []string{"known", ""} {
		runs[i+1].Cells[0].Findings = []results.Finding{{Verdict: results.Suspect, Waived: waived}}
		runs[i+1].Judge()
	}
	if e := Trace(runs).Events; len(e) != 2 || e[1].Run != "night2" || e[1].Waived != "" || e[0].Ended != "" {
		t.Errorf("got %q", describe(Trace(runs)))
	}
}

func TestASmallLastingStepIsPlacedInAQuietYear(t *testing.T) {
	placed := 0
	for seed := range uint64(20) {
		m := newMachine(seed, 0.01, 2)
		runs := m.nights(365)
		for i := 200; i < len(runs); i++ {
			runs[i] = m.night(i, 0.92)
			// A lone build keeps its line under another name.
			runs[i].Builds[0].Name, runs[i].Cells[0].Build, runs[i].Cells[1].Build = "b200", "b200", "b200"
		}
		if h := Trace(runs); len(h.Events) == 2 && h.Events[0].Run == "night200" && h.Events[1].Run == "night200" {
			placed++
		}
	}
	if t.Log(placed); placed < 18 {
		t.Errorf("the step, and nothing else, was found in %d of 20 years", placed)
	}
}

func TestNoiseMakesFewSteps(t *testing.T) {
	if events := describe(Trace(newMachine(1, 0.04, 50).nights(365))); len(events) > 1 {
		t.Errorf("steps in a year of noise: %q", events)
	}
}
