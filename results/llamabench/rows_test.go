package llamabench

import (
	"slices"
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
