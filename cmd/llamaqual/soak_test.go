package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// soakArgs are those of a soak of a plan's builds, with the least ballast unless the flags say otherwise.
func soakArgs(t *testing.T, plan, length string, flags ...string) (args []string, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "soak")
	return append([]string{"soak", writeFile(t, "plan.toml", plan), "--for", length, "--memory", "16MiB", "--out", dir}, flags...), dir
}

func soak(t *testing.T, code int, plan, length string, flags ...string) ran {
	t.Helper()
	args, dir := soakArgs(t, plan, length, flags...)
	return openRun(t, dir, llamaqual(t, code, args...))
}

// wantFault checks that a build's soak is corrupt by faults of that kind alone.
func (r ran) wantFault(kind, build string) []results.SoakFault {
	r.t.Helper()
	r.want(results.Corrupt, kind, build)
	faults := r.cell(build).Soak.Faults
	if len(faults) == 0 || slices.ContainsFunc(faults, func(f results.SoakFault) bool { return f.Kind != kind }) {
		r.t.Fatalf("want faults of the kind %s alone, got %+v\n%s", kind, faults, r.stdout)
	}
	return faults
}

func TestAHealthySoakIsAnOrdinaryRun(t *testing.T) {
	t.Parallel()
	plan := build(t, "cpu", "b9222")
	r := soak(t, 0, plan, "2s")
	s := r.cell("cpu", "ballast", "soak").Soak
	if !s.Done || s.Seconds < 2 || s.Passes < 4 || s.Bytes < 12<<20 || s.Bytes > 16<<20 || *s.Spread != 0 || s.Faults != nil || s.Leaks != nil {
		t.Errorf("%+v", s)
	}
	wantText(t, r.stdout, "MiB of weights", "bit for bit", "Its temperature is unknown.")
	wantText(t, llamaqual(t, 0, "report", r.dir, "--format", "html").stdout, "Over time", "Generation speed", "wrong answers so far")
	wantText(t, llamaqual(t, 0, "history", filepath.Dir(r.dir)).stdout, "qualified")
	wantText(t, llamaqual(t, 2, "run", "--resume", "--out", r.dir).stderr, "cannot be resumed")
	wantText(t, llamaqual(t, 2, "triage", r.dir).stderr, "is a soak")

	bad, merged := soak(t, 1, faulty(t, "cpu", "misread"), "1s"), filepath.Join(t.TempDir(), "merged")
	both := openRun(t, merged, llamaqual(t, 1, "merge", r.dir, bad.dir, "--out", merged))
	if len(both.Builds) != 2 || both.Builds[0].Verdict != results.Qualified || both.Builds[1].Verdict != results.Rejected || both.Cells[0].Evidence == both.Cells[1].Evidence {
		t.Error(both.outcome)
	}
	wantText(t, llamaqual(t, 2, "merge", r.dir, r.dir, "--out", merged+"2").stderr, "the same soak")
}

func TestASoakRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	for flags, message := range map[string]string{
		"--memory 900TiB": "does not fit", "--memory 101%": "--memory cannot be", "--memory 1MiB": "at least 16MiB", "--for 10": "with its unit",
		"--max-temperature 80": "needs a sensor", "--max-temperature 0": "from 1 to 150",
	} {
		args, dir := soakArgs(t, build(t, "cpu", "b9222"), "1s", strings.Fields(flags)...)
		wantText(t, llamaqual(t, 2, args...).stderr, message)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s left a run", flags)
		}
	}
}

func TestASoakNamesTheKindOfFault(t *testing.T) {
	t.Parallel()
	// Each engine gets eight requests however slow the machine is. The 29th decode reads the prompt of the first that is kept.
	for name, c := range map[string]struct{ fault, kind, text string }{
		"a rare token":            {"spam token=70 nth=300", results.PassingError, "got wrong text"},
		"the last digits":         {"noise sigma=0.00001 every=8", results.PassingError, "the same text with other log-probabilities"},
		"the first answer":        {"noise sigma=0.001 nth=29 path=prompt model=ballast", results.PassingError, "racy kernel"},
		"old age":                 {"misread request=8", results.CorruptedMemory, "a reload cured it"},
		"from the start":          {"misread model=ballast", results.ColdStart, "the build or the driver"},
		"a device that stays bad": {"nan request=8 sticky=" + filepath.Join(t.TempDir(), "stuck"), results.LastingError, "reset it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := soak(t, 1, faulty(t, "bad", c.fault), "1s")
			r.wantFault(c.kind, "bad")
			wantText(t, r.stdout, c.text)
		})
	}
}

func TestACrashEndsASoak(t *testing.T) {
	t.Parallel()
	r := soak(t, 1, faulty(t, "bad", "crash request=7 model=ballast say=device_lost"), "5m")
	if f := r.want(results.Crash, "", "bad"); !strings.Contains(f.LogTail, "device lost") || r.cell("bad").Soak.Faults[0].Kind != results.EngineFailure {
		t.Error(r.outcome)
	}
}

func TestAStackThatDoesNotRepeatItselfIsHeldToItsSpread(t *testing.T) {
	t.Parallel()
	r := soak(t, 0, faulty(t, "atomics", "noise sigma=0.002 fresh"), "2s")
	if s := r.cell("atomics").Soak; *s.Spread < 0.002 || *s.Spread > 0.03 || s.Limit < 5**s.Spread || strings.Contains(r.stdout, "bit for bit") {
		t.Errorf("%+v", s)
	}
	wantText(t, r.stdout, "does not repeat itself exactly")
	soak(t, 1, faulty(t, "wild", "noise sigma=0.2 fresh"), "1s").want(results.Drift, "no rounding explains", "wild")
}

func TestASoakOfTheUsersModelAsksTheReference(t *testing.T) {
	t.Parallel()
	// The fault is the same each time and leaves the text right, so only the reference can show it.
	plan := "reference = \"good\"\n" + build(t, "good", "b9222") + faulty(t, "bad", "noise sigma=0.7 model=mine") + ownModel(t) + lengths(64, 128) + "ubatch = [64, 128]\n"
	r := soak(t, 1, plan, "1s")
	r.want(results.Pass, "", "good", "mine", "soak")
	r.want(results.Drift, "differ from those of good", "bad")
	wantText(t, r.stdout, "at their defaults: ubatch", "--memory was not used")
}

// twoDevices returns a build with two software GPUs, and a fault wherever the second is in use.
func twoDevices(t *testing.T, fault string) string {
	t.Helper()
	return scriptedBuild(t, "two", `case "$*" in *Vulkan1*) ;; *) unset LD_PRELOAD;; esac`, enginetest.Fault(t, fault), enginetest.Mesa26(t), noCoopmat,
		map[string]string{"GGML_VK_VISIBLE_DEVICES": "0,0"}) + "allow_software = true\n"
}

func TestASoakBlamesOnlyTheFaultyDevice(t *testing.T) {
	t.Parallel()
	r := soak(t, 1, twoDevices(t, "spam token=70 request=8 every=4 model=ballast"), "1s", "--memory", "32MiB")
	r.want(results.Pass, "", "two-Vulkan0")
	r.wantFault(results.PassingError, "two-Vulkan1")
	r.want(results.Skipped, "two-Vulkan1 had failed by itself", "two")
	if s := r.cell("two-Vulkan0").Soak; s.Bytes > 16<<20 {
		t.Error("each device took all of the memory that they share:", s.Bytes)
	}
}

func TestALeakWarns(t *testing.T) {
	t.Parallel()
	r := soak(t, 0, faulty(t, "leaky", "leak mib=8"), "8s")
	leaks := r.cell("leaky").Soak.Leaks
	if len(leaks) != 1 || leaks[0].BytesARequest < 6<<20 || leaks[0].BytesARequest > 10<<20 || leaks[0].SecondsToLimit == 0 {
		t.Errorf("%+v\n%s", leaks, r.stdout)
	}
	wantText(t, r.stdout, "runs out in", "its host memory leaks")
}
