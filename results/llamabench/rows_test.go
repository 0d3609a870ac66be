package llamabench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

func TestCellsBecomeTests(t *testing.T) {
	timed := results.Summarize([]float64{10, 20, 60})
	for name, test := range map[string]struct {
		cells []results.Cell
		want  []string
	}{
		"run":        {[]results.Cell{{Depth: 100, Prompt: 8, Gen: 4, PP: timed, TG: timed}}, []string{"pp8 @ d100 30.000000", "tg4 @ d108 30.000000"}},
		"failed run": {[]results.Cell{{Prompt: 8, Gen: 4, PP: timed, Verdict: results.Corrupt}}, []string{"pp8 ", "tg4 @ d8 "}},
		"bench": {[]results.Cell{
			{Prompt: 8, PP: timed}, {Gen: 4, LeadIn: 30, TG: timed},
			{Prompt: 8, Gen: 4, PP: timed, TG: timed, PG: results.Summarize([]float64{7})}, {Prompt: 9, Gen: 4, Verdict: results.Crash},
		}, []string{"pp8 30.000000", "tg4 30.000000", "pp8+tg4 7.000000", "pp9+tg4 "}},
	} {
		for i, c := range test.cells {
			if c.Verdict == "" {
				test.cells[i].Verdict = results.Pass
			}
		}
		var got []string
		for _, r := range Rows(&results.Run{Cells: test.cells}) {
			got = append(got, r.Test()+" "+r.Values["avg_ts"])
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCommitsTellBuildsApartWhenCutToOneLength(t *testing.T) {
	build := func(name, version string) results.Build {
		return results.Build{Name: name, Stack: results.Stack{Version: version}}
	}
	for _, test := range []struct {
		builds []results.Build
		want   []string
	}{
		{[]results.Build{build("a", "1 (abc1234)"), build("b", "2 (def56789)")}, []string{"abc1234", "def56789"}},
		{[]results.Build{build("cpu", "1 (abc1234)"), build("rocm-7", "1 (abc1234)")}, []string{"cpu___", "rocm-7"}},
		{[]results.Build{build("a", "1 (abc1234)"), build("b", "1 (abc12345)")}, []string{"a", "b"}},
		{[]results.Build{build("a'", ""), build("a ", "")}, []string{"a-__", "a--2"}},
	} {
		if got := commits(test.builds); !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestABackendThatDidNoWorkIsNotNamed(t *testing.T) {
	gpu := []results.Device{{Description: "Radeon"}}
	for _, c := range []struct {
		stack results.Stack
		want  string
	}{{results.Stack{Devices: gpu}, "Vulkan"}, {results.Stack{}, "CPU"}, {results.Stack{Devices: gpu, Device: "none"}, "CPU"}} {
		c.stack.Backends = []string{"Vulkan"}
		run := &results.Run{Manifest: results.Manifest{Builds: []results.Build{{Name: "a", Stack: c.stack}}}}
		if got := buildValues(run)["a"]["backends"]; got != c.want {
			t.Errorf("%+v: got %s", c.stack, got)
		}
	}
}

func TestWhatIsNoTestIsLeftOut(t *testing.T) {
	run := &results.Run{Cells: []results.Cell{{Case: "mine", Gen: 64}, {Prompt: 8, Gen: 1, PP: results.Summarize([]float64{1})}}}
	if run.Judge(); len(Rows(run)) != 1 || Rows(run)[0].Test() != "pp8" {
		t.Errorf("got %+v", Rows(run))
	}
}

// exported returns some fields of the one row that a cell with the settings gives, on the first of the builds.
func exported(settings map[string]string, versions []string, names ...string) string {
	run := &results.Run{Cells: []results.Cell{{Build: "0", Prompt: 8, NGL: 3, Settings: settings, Verdict: results.Crash}}}
	run.Models = []results.Model{{Layers: 3}}
	for i, version := range versions {
		run.Builds = append(run.Builds, results.Build{Name: fmt.Sprint(i), Stack: results.Stack{Version: version}})
	}
	var values []string
	for _, name := range names {
		values = append(values, Rows(run)[0].Values[name])
	}
	return strings.Join(values, " ")
}

func TestEitherFormOfVersionIsExported(t *testing.T) {
	const older, newer = "9222 (abc1234)", "1.1.0-dev (build 10470, commit 34af94cd9)"
	for want, versions := range map[string][]string{
		"9222 abc1234 99": {older}, "10470 34af94cd9 -1": {newer}, "10470 34af94cd9 99": {newer, older}, "0 0 99": {"2.0"},
	} {
		if got := exported(nil, versions, "build_number", "build_commit", "n_gpu_layers"); got != want {
			t.Errorf("%q gave %q, want %q", versions, got, want)
		}
	}
	r := rand.New(rand.NewPCG(8, 8))
	for range 200 {
		number, commit := fmt.Sprint(r.IntN(1<<r.IntN(20))), fmt.Sprintf("%07x", r.Uint32())
		release := fmt.Sprintf("%d.%d.%d%s", r.IntN(3), r.IntN(30), r.IntN(30), []string{"", "-dev", "-rc1"}[r.IntN(3)])
		for _, version := range []string{number + " (" + commit + ")", release + " (build " + number + ", commit " + commit + ")"} {
			if n, c := parseVersion(version); n != number || c != commit {
				t.Fatalf("%q gave %s and %s", version, n, c)
			}
		}
	}
}

func TestLoadModeAgreesWithTheOlderFields(t *testing.T) {
	for setting, want := range map[string]string{
		"ubatch=64": "auto 1 0", "mmap=on": "mmap 1 0", "mmap=off": "none 0 0", "direct_io=on": "dio 1 1",
		"load_mode=none": "none 0 0", "load_mode=mlock": "mlock 0 0", "load_mode=dio": "dio 1 1", "load_mode=mmap+mlock": "mmap+mlock 1 0",
	} {
		name, value, _ := strings.Cut(setting, "=")
		if got := exported(map[string]string{name: value}, nil, "load_mode", "use_mmap", "use_direct_io"); got != want {
			t.Errorf("%s gave %q, want %q", setting, got, want)
		}
	}
}
