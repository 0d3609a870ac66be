package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// steady returns five samples within half a percent of v.
func steady(v float64) *results.Samples {
	return results.Summarize([]float64{v * 0.995, v * 0.998, v, v * 1.002, v * 1.005})
}

// cell takes settings as "name=value".
func cell(build string, prompt int, pp, tg float64, settings ...string) results.Cell {
	c := results.Cell{Build: build, Model: "wren", Quant: "Q4_K_M", Prompt: prompt, Gen: 128, PP: steady(pp), TG: steady(tg), Settings: map[string]string{}}
	for _, s := range settings {
		name, value, _ := strings.Cut(s, "=")
		c.Settings[name] = value
	}
	c.Key = fmt.Sprintf("%s/d0/p%d/g128", strings.Join(append([]string{"wren/Q4_K_M"}, settings...), "/"), prompt)
	c.ID = build + "/" + c.Key
	return c
}

func failed(c results.Cell, v results.Verdict) results.Cell {
	if v != results.Pass {
		c.Findings = []results.Finding{{Verdict: v}}
	}
	return c
}

func runOf(cells ...results.Cell) *results.Run {
	run := &results.Run{Manifest: results.Manifest{Finished: time.Unix(1, 0)}, Cells: cells}
	for _, c := range cells {
		if !slices.ContainsFunc(run.Builds, func(b results.Build) bool { return b.Name == c.Build }) {
			run.Builds = append(run.Builds, results.Build{Name: c.Build, Stack: results.Stack{Backends: []string{c.Build}}})
		}
	}
	run.Judge()
	return run
}

func mustCompare(t *testing.T, opts Options, runs ...*results.Run) *Comparison {
	t.Helper()
	var inputs []Input
	for i, run := range runs {
		inputs = append(inputs, Input{string(rune('A' + i)), run})
	}
	c, err := Runs(inputs, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// outline gives the columns, then each row's metric and later entries: a ratio, "slower", a verdict or "-".
func outline(c *Comparison) string {
	var labels []string
	for _, col := range c.Columns {
		labels = append(labels, col.Label)
	}
	text := strings.Join(labels, " ")
	for _, row := range c.Rows {
		text += "; " + row.Metric
		for _, e := range row.Entries[1:] {
			switch {
			case e == nil:
				text += " -"
			case e.Change == nil:
				text += " " + string(e.Verdict)
			case e.Change.Slower:
				text += " slower"
			default:
				text += fmt.Sprintf(" %.2f", e.Change.Ratio)
			}
		}
	}
	return text
}

func TestPairing(t *testing.T) {
	baselineLast := runOf(cell("new", 512, 120, 10), cell("old", 512, 100, 10))
	baselineLast.Baseline = "old"
	for name, test := range map[string]struct {
		by   string
		runs []*results.Run
		want string
	}{
		"whatever the builds are called": {"", []*results.Run{runOf(cell("rocm", 512, 100, 10)), runOf(cell("vulkan", 512, 75, 11)), runOf(cell("x", 512, 100, 10))},
			"A B C; pp slower 1.00; tg 1.10 1.00"},
		"by build name": {"", []*results.Run{runOf(cell("a", 512, 100, 10), cell("b", 512, 200, 20)), runOf(cell("b", 512, 200, 20), cell("a", 512, 110, 10))},
			"A B; pp 1.10; tg 1.00; pp 1.00; tg 1.00"},
		"no build name in common": {"", []*results.Run{runOf(cell("a", 512, 100, 10)), runOf(cell("b", 512, 110, 10), cell("c", 512, 120, 10))},
			"A:a B:b B:c; pp 1.10 1.20; tg 1.00 1.00"},
		"the baseline comes first": {"", []*results.Run{baselineLast}, "old new; pp 1.20; tg 1.00"},
		"one side only": {"", []*results.Run{runOf(cell("a", 512, 100, 10), cell("a", 8, 1, 1)), runOf(cell("a", 512, 100, 10), cell("a", 8, 1, 1, "threads=2"))},
			"A B; pp 1.00; tg 1.00; pp -; tg -; pp pass; tg pass"},
		"a setting within a run": {"Flash-Attn", []*results.Run{runOf(cell("a", 512, 100, 10, "flash_attn=off"), cell("a", 512, 130, 10, "flash_attn=on"))},
			"off on; pp 1.30; tg 1.00"},
		"a setting across runs": {"ubatch", []*results.Run{runOf(cell("a", 512, 100, 10)), runOf(cell("b", 512, 130, 10, "ubatch=64"))},
			"default 64; pp 1.30; tg 1.00"},
		"a failed cell wins nothing": {"", []*results.Run{runOf(cell("a", 512, 100, 10)), runOf(failed(cell("a", 512, 900, 90), results.Corrupt))},
			"A B; pp corrupt; tg corrupt"},
	} {
		if got := outline(mustCompare(t, Options{By: test.by}, test.runs...)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSummaries(t *testing.T) {
	c := mustCompare(t, Options{},
		runOf(cell("rocm", 512, 100, 10), cell("rocm", 8, 100, 10)),
		runOf(cell("vulkan", 512, 400, 10), failed(cell("vulkan", 8, 9000, 900), results.Drift)))
	if got := *c.Columns[1].Geomean; math.Abs(got-2) > 1e-9 {
		t.Errorf("geometric mean %v, want 2", got)
	}
	if pp, tg := c.Rows[0].Entries[1].Change, c.Rows[1].Entries[1].Change; !pp.Implausible || !pp.Shown() || tg.Implausible || tg.Shown() {
		t.Errorf("got pp %+v and tg %+v", pp, tg)
	}
	if got := fmt.Sprint(c.Stacks); got != "[{backends [rocm vulkan]}]" {
		t.Errorf("stacks differ in %s", got)
	}
	if want := map[string]string{"model": "wren", "quant": "Q4_K_M", "depth": "0", "prompt": "512", "gen": "128"}; !maps.Equal(c.Rows[0].Fields, want) {
		t.Errorf("fields %v", c.Rows[0].Fields)
	}
	twins := []*results.Run{runOf(cell("a", 8, 1, 1)), runOf(cell("a", 8, 1, 1))}
	twins[0].Builds[0].Stack, twins[1].Builds[0].Stack = results.Stack{CPU: "Zen", OS: "Linux"}, results.Stack{CPU: "Zen", OS: "Windows"}
	if got := mustCompare(t, Options{}, twins...).Common; !maps.Equal(got, map[string]string{"cpu": "Zen"}) {
		t.Errorf("in common: %v", got)
	}
	gpu := runOf(cell("cuda", 512, 4000, 100))
	gpu.Builds[0].Stack.Devices = []results.Device{{Name: "CUDA0"}}
	if mustCompare(t, Options{}, runOf(cell("cpu", 512, 100, 10)), gpu).Rows[0].Entries[1].Change.Implausible {
		t.Error("a GPU's gain over the CPU is implausible")
	}
	if !c.Paired() || mustCompare(t, Options{}, runOf(cell("a", 8, 1, 1)), runOf(cell("a", 9, 1, 1))).Paired() {
		t.Error("Paired is wrong")
	}
}

func TestVerdictsThatTurnBad(t *testing.T) {
	for change, want := range map[[2]results.Verdict]bool{
		{results.Pass, results.Pass}: false, {results.Pass, results.Corrupt}: true, {results.Pass, results.Skipped}: true,
		{results.Pass, results.Error}: true, {results.Pass, results.Slower}: true, {results.Pass, results.Suspect}: true,
		{results.Skipped, results.Crash}: true, {results.Corrupt, results.Crash}: false, {results.Crash, results.Pass}: false,
	} {
		c := cell("a", 512, 100, 10)
		if got := mustCompare(t, Options{}, runOf(failed(c, change[0])), runOf(failed(c, change[1]))).Regressed(); got != want {
			t.Errorf("%v: regressed is %v", change, got)
		}
	}
	broken := runOf(cell("a", 512, 100, 10))
	broken.Builds[0].Findings = []results.Finding{{Verdict: results.Corrupt}}
	if !mustCompare(t, Options{}, runOf(cell("a", 512, 100, 10)), broken).Regressed() {
		t.Error("a failed probe is no regression")
	}
}

func TestWaiversCountOnBothSides(t *testing.T) {
	with := func(pp float64, f results.Finding) *results.Run {
		c := cell("a", 512, pp, 10)
		c.Findings = []results.Finding{f}
		return runOf(c)
	}
	if mustCompare(t, Options{}, runOf(cell("a", 512, 100, 10)), with(50, results.Finding{Check: "pp", Verdict: results.Slower, Waived: "known"})).Regressed() {
		t.Error("a waived loss is a regression")
	}
	if !mustCompare(t, Options{}, with(100, results.Finding{Verdict: results.Drift, Waived: "known"}), with(100, results.Finding{Verdict: results.Corrupt})).Regressed() {
		t.Error("a waived fault of the base excuses a new one")
	}
}

func TestCellsThatDidNotRunDecideNothing(t *testing.T) {
	done, waiting := cell("a", 8, 100, 10), failed(cell("a", 512, 100, 10), results.Error)
	waiting.Pending = true
	if c := mustCompare(t, Options{}, runOf(done, cell("a", 512, 100, 10)), runOf(done, waiting)); c.Regressed() || !c.Unfinished {
		t.Errorf("regressed is %v, and unfinished %v", c.Regressed(), c.Unfinished)
	}
	if mustCompare(t, Options{}, runOf(failed(done, results.Error)), runOf(done)).Paired() {
		t.Error("a base with no judged cell is paired")
	}
}

func TestRenamedBuildsPairByBackend(t *testing.T) {
	night := func(name string, backends ...string) *results.Run {
		run := runOf(cell(name+"1", 512, 100, 10), cell(name+"2", 512, 50, 5))
		for i, backend := range backends {
			run.Builds[i].Stack.Backends = []string{backend}
		}
		return run
	}
	if got := outline(mustCompare(t, Options{}, night("mon", "ROCm", "Vulkan"), night("tue", "ROCm", "Vulkan"))); got != "A B; pp 1.00; tg 1.00; pp 1.00; tg 1.00" {
		t.Errorf("got %q", got)
	}
	if c := mustCompare(t, Options{}, night("mon"), runOf(cell("tue", 512, 100, 10))); c.Regressed() {
		t.Errorf("the base's own builds are held to each other: %s", outline(c))
	}
}

func TestFilesOfOneNameAndTwoQuantsDoNotPair(t *testing.T) {
	file := func(quant string, bytes int64) *results.Run {
		c := cell("a", 512, 100, 10)
		c.Quant, c.Gen, c.Verdict = quant, 0, results.Unchecked
		run := runOf(c)
		run.Imported, run.Models = true, []results.Model{{Name: c.Model, Quant: quant, Type: "llama 7B " + quant, Path: "model.gguf", Bytes: bytes, Params: 7e9}}
		return run
	}
	if mustCompare(t, Options{}, file("Q4_0", 4e9), file("Q8_0", 7e9)).Paired() || !mustCompare(t, Options{}, file("Q4_K_M", 4e9), file("Q4_K_XL", 4e9)).Paired() {
		t.Error("only one file under two labels should pair")
	}
}

func TestLimit(t *testing.T) {
	for _, test := range []struct {
		pp, limit float64
		want      bool
	}{{96, 0, false}, {93, 0, false}, {89, 0, true}, {89, 0.2, false}, {70, 0.2, true}, {150, 0, false}} {
		if got := mustCompare(t, Options{Slower: test.limit}, runOf(cell("a", 512, 100, 10)), runOf(cell("a", 512, test.pp, 10))).Regressed(); got != test.want {
			t.Errorf("%+v: regressed is %v", test, got)
		}
	}
}

func TestRetestsDecideOnlyAgainstTheirBaseline(t *testing.T) {
	retested := func(pp, ratio float64, v results.Verdict) *results.Run {
		c := failed(cell("new", 512, pp, 10), v)
		c.Retests = []results.Retest{{Metric: "pp", Ratio: ratio, Low: ratio - 0.02, High: ratio + 0.02}}
		run := runOf(cell("old", 512, 100, 10), c)
		run.Baseline = "old"
		return run
	}
	cleared, confirmed := retested(60, 1, results.Pass), retested(94, 0.8, results.Slower)
	if mustCompare(t, Options{}, cleared).Regressed() || !mustCompare(t, Options{}, confirmed).Regressed() {
		t.Error("the first samples overruled the retest")
	}
	cleared.Cells[1].Retests[0].Baseline, cleared.Cells[1].Retests[0].Build = []float64{97}, []float64{98}
	if shown := mustCompare(t, Options{}, cleared).Rows[0].Entries; shown[0].Speed.Median != 97 || shown[1].Speed.Median != 98 {
		t.Errorf("the speeds shown are not the retest's: %v, %v", shown[0].Speed, shown[1].Speed)
	}
	if mustCompare(t, Options{Slower: 0.3}, confirmed).Regressed() {
		t.Error("a loss of 20% broke a limit of 30%")
	}
	if !mustCompare(t, Options{}, runOf(cell("old", 512, 100, 10), cell("new", 512, 100, 10)), cleared).Regressed() {
		t.Error("a retest against the baseline hid a loss against another run")
	}
}

func TestRefusals(t *testing.T) {
	one := []Input{{"A", runOf(cell("a", 8, 1, 1), cell("a", 9, 1, 1))}}
	for want, test := range map[string]struct {
		inputs []Input
		opts   Options
	}{
		"nothing to compare":  {},
		"by build":            {one, Options{}},
		"--by one of prompt":  {one, Options{By: "colour"}},
		"between 0% and 100%": {one, Options{Slower: 5}},
		"empty has no cells":  {[]Input{one[0], {"empty", runOf()}}, Options{}},
	} {
		if _, err := Runs(test.inputs, test.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNoSpeedGatesAcrossEditionsOfThePassages(t *testing.T) {
	old, slow := cell("b", 512, 1000, 50), cell("b", 512, 500, 50)
	if !mustCompare(t, Options{}, runOf(old), runOf(slow)).Regressed() {
		t.Fatal("within an edition, half the speed is a regression")
	}
	slow.Recital = 1
	c := mustCompare(t, Options{}, runOf(old), runOf(slow))
	if notes := strings.Join(c.Rows[0].Entries[1].Notes, " "); c.Regressed() || !strings.Contains(notes, "another edition") {
		t.Errorf("%s: %s", outline(c), notes)
	}
}
