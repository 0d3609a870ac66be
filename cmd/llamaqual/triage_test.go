package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// triaged triages a run that has one fault, and returns that with its bundle's folder.
func (r ran) triaged(code int, args ...string) (*results.Fault, string) {
	r.t.Helper()
	o := llamaqual(r.t, code, append([]string{"triage", r.dir, "--format", "json"}, args...)...)
	var found results.Triage
	if err := json.Unmarshal([]byte(o.stdout), &found); err != nil || len(found.Cells) != 1 || len(found.Warnings) > 0 {
		r.t.Fatalf("want one fault and no warning (%v): %s", err, o)
	}
	f := found.Cells[0]
	r.t.Log(strings.Join(slices.Concat(f.Summary, f.Notes), "\n"))
	if stored, err := os.ReadFile(filepath.Join(found.Dir, "triage.json")); err != nil || string(stored) != o.stdout {
		r.t.Errorf("the stored triage is not the printed one: %v", err)
	}
	return f, filepath.Join(found.Dir, f.Bundle)
}

// unpacked returns the folder in a fault's archive, unpacked somewhere else, and checks that nothing in it names the cache.
func unpacked(t *testing.T, f *results.Fault, bundle string) string {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join(filepath.Dir(bundle), f.Archive))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := filepath.Join(t.TempDir(), "it's here")
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.File {
		if text, _ := os.ReadFile(filepath.Join(dir, file.Name)); bytes.Contains(text, []byte(os.Getenv("LLAMAQUAL_CACHE"))) {
			t.Errorf("%s names the cache", file.Name)
		}
	}
	return filepath.Join(dir, f.Bundle)
}

func readIn(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// reproduce runs a bundle's shell script with variables, or with --cure, and fails the test unless it exits with the given code.
func reproduce(t *testing.T, code int, bundle string, env ...string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", filepath.Join(bundle, "repro.sh"))
	if slices.Equal(env, []string{"--cure"}) {
		cmd.Args, env = append(cmd.Args, env...), nil
	}
	cmd.Env = slices.Concat(os.Environ(), env, []string{fmt.Sprint("PORT=", listener.Addr().(*net.TCPAddr).Port)})
	listener.Close()
	o := finish(t, cmd)
	if o.code != code {
		t.Errorf("repro.sh: want exit %d, got %s", code, o)
	}
	return o.stdout
}

func wantShortest(t *testing.T, f *results.Fault, low, high int) {
	t.Helper()
	if f.ShortestFailing == nil || *f.ShortestFailing < low || *f.ShortestFailing > high {
		t.Errorf("want a shortest failing length from %d to %d: %v\n%+v", low, high, f.Summary, f.Experiments)
	}
}

func TestTriageFindsTheOnsetAndTheCure(t *testing.T) {
	t.Parallel()
	const toggles = "\n[[toggle]]\nenv = { RED_HERRING = \"1\" }\n[[toggle]]\nenv = { NO_FUSION = \"1\" }\n"
	secret := map[string]string{"HF_TOKEN": "${TRIAGE_SECRET:-hunter2-env}", `"ODD;$(x)|"`: "it's $(not) `run`", "NEARBY": filepath.Join(os.Getenv("HOME"), "x")}
	fault := enginetest.Fault(t, "spam token=309 from=500 unless=NO_FUSION")
	r := runPlan(t, 1, quick+build(t, "nightly", "b9222", fault, secret)+lengths(128, 600, 640)+toggles)
	before := llamaqual(t, 0, "report", r.dir, "--format", "json").stdout

	cmd := program(t, "triage", r.dir, "--format", "json")
	cmd.Env = append(cmd.Env, "HF_TOKEN=hunter2-env")
	var found results.Triage
	if o := finish(t, cmd); json.Unmarshal([]byte(o.stdout), &found) != nil || o.code != 0 || len(found.Cells) != 1 || found.Warnings != nil {
		t.Fatal(o)
	}
	f, bundle := found.Cells[0], filepath.Join(found.Dir, found.Cells[0].Bundle)
	wantShortest(t, f, 490, 510)
	if f.ID != r.cell("p600").ID || len(f.Alike) != 1 || f.Shape != "threshold" || !slices.Equal(f.Cures, []string{"NO_FUSION=1"}) {
		t.Errorf("%+v", f)
	}
	wantText(t, strings.Join(f.Summary, " "), "only past 128 tokens", "5 of 5", "NO_FUSION=1 (speed: pp")
	if after := llamaqual(t, 0, "report", r.dir, "--format", "json").stdout; after != before {
		t.Error("triage changed the run")
	}
	bundle = unpacked(t, f, bundle)
	reproduce(t, 1, bundle)
	reproduce(t, 0, bundle, "NO_FUSION=1")
	wantText(t, readIn(t, bundle, "request-1.json"), `"prompt":"`)
	wantText(t, readIn(t, bundle, "issue.md"), "garbage output", "(fixed by NO_FUSION=1)", `'ODD;$(x)|=it'`)
	for _, name := range []string{"issue.md", "repro.sh", "repro.ps1", "finding.txt", "server.log"} {
		text, err := os.ReadFile(filepath.Join(bundle, name))
		if err != nil || strings.Contains(string(text), "hunter2") || strings.Contains(string(text), os.Getenv("HOME")+"/") {
			t.Errorf("%s has a secret or the home folder (%v):\n%s", name, err, text)
		}
	}
}

func TestTriageNamesAKernelOnAWitness(t *testing.T) {
	t.Parallel()
	const toggles = "\n[[toggle]]\nenv = { CURE = \"1\" }\n"
	r := runPlan(t, 1, zooPlan(t, quick+"max_drift = 0.1\n", "scale factor=1.3 tensor=ffn_down unless=CURE", ownModel(t)+lengths(48)+toggles))
	f, bundle := r.triaged(0)
	if c := f.Culprit; c == nil || c.Op != "MUL_MAT" || c.Type != "f16" || !slices.Equal(c.Tensors, []string{"ffn_down"}) || c.Node != "ffn_out-0 = MUL_MAT" {
		t.Errorf("%+v, in %+v", c, f)
	}
	if f.Finding.Verdict != results.Drift || f.Witness == nil || *f.Witness != (results.Witness{Model: "probe", Quant: "F16", Confirmed: true}) {
		t.Errorf("%+v, in %+v", f.Witness, f)
	}
	bundle = unpacked(t, f, bundle)
	reproduce(t, 1, bundle)
	reproduce(t, 0, bundle, "--cure")
}

func TestTriageOfAHealthyRun(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, quick+build(t, "cpu", "b9222")+lengths(64), "--triage", "--git-bisect")
	wantText(t, llamaqual(t, 0, "triage", r.dir).stdout, "nothing to triage")
	wantText(t, llamaqual(t, 0, "triage", r.dir, "--format", "json").stdout, `"cells": []`)
	wantText(t, llamaqual(t, 2, "triage", r.dir, "prompt=99").stderr, "has no cell")
	wantText(t, llamaqual(t, 2, "triage", r.dir, "--releases", "b9222..b9000").stderr, "goes backwards")
	wantText(t, llamaqual(t, 2, "triage", t.TempDir()).stderr, "not a stored run")
}

func TestTriageOfAFaultThatHasGone(t *testing.T) {
	t.Parallel()
	marker := writeFile(t, "stuck", "")
	r := runPlan(t, 1, quick+faulty(t, "nightly", "nan from=9000 sticky="+marker)+"\n[matrix]\nprompt = 40\ngen = 4\n")
	if f, _ := r.triaged(3, "--budget", "1ms"); f.Status != results.NotTried || !strings.Contains(f.Unfinished, "budget") {
		t.Errorf("%+v", f)
	}
	if err := os.Remove(marker); err != nil {
		t.Fatal(err)
	}
	f, _ := r.triaged(3)
	if wantText(t, strings.Join(f.Summary, " "), "did not reproduce"); f.Status != results.NotReproduced || len(f.Cures)+len(f.Experiments) > 0 {
		t.Errorf("%+v", f)
	}
}

func TestGitBisectSkipsAnInconclusiveRun(t *testing.T) {
	t.Parallel()
	runPlan(t, 125, quick+faulty(t, "nightly", "oom ctx=600")+lengths(1024), "--git-bisect")
}
