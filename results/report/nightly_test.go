package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/history"
)

func TestWaiversNotesAndShardsAreShown(t *testing.T) {
	run := cleanRun()
	run.Shard, run.Notes = &results.Shard{Index: 2, Count: 3}, []string{"A waiver has ended."}
	run.Cells[7].Findings = []results.Finding{{Check: "numeric", Verdict: results.Drift, Detail: "it drifts", Waived: "reported upstream"}}
	run.Judge()
	for _, format := range []string{"table", "md", "html", "junit"} {
		mustHave(t, written(t, run, format), "shard 2/3", "A waiver has ended.", "aived: reported upstream")
	}
	for _, format := range []string{"table", "md", "html"} {
		mustHave(t, written(t, run, format), "drift (waived)", "Verdict: qualified")
	}
	mustHave(t, written(t, run, "junit"), `tests="12" failures="0" errors="0" skipped="1"`)

	run.Cells[7].Findings = append(run.Cells[7].Findings, results.Finding{Check: "tg", Verdict: results.Slower})
	run.Judge()
	mustHave(t, written(t, run, "table"), "slower, drift (waived)", "Verdict: rejected")
	mustHave(t, written(t, run, "junit"), `tests="12" failures="1"`)
}

func TestAnEmptyShardHasEveryFormat(t *testing.T) {
	run := cleanRun()
	run.Shard, run.Cells = &results.Shard{Index: 2, Count: 3}, []results.Cell{}
	for _, format := range Formats() {
		written(t, run, format)
	}
	mustHave(t, written(t, run, "table"), "it has no cells of its own", "shard 2/3")
}

func writtenHistory(t *testing.T, format string, runs ...*results.Run) string {
	t.Helper()
	var b strings.Builder
	if err := WriteHistory(&b, history.Trace(runs), format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestHistoryNamesTheFirstBadRunAndTheChange(t *testing.T) {
	good, bad := cleanRun(), failingRun()
	good.Dir, bad.Dir, bad.Builds[1].Stack.Devices[0].Runtime = "runs/monday", "runs/tuesday", "7.2"
	for _, format := range []string{"table", "md", "html"} {
		mustHave(t, writtenHistory(t, format, good, bad), "tuesday: first bad run of nightly: corrupt at wren/Q4_K_M/ngl=29/d0/p8192/g128",
			"Changed since monday: ROCm0 runtime, from 7.1 to 7.2", "Latest: tuesday is rejected (1 of 2 runs qualified)")
	}
	mustHave(t, writtenHistory(t, "html", good, bad), "wren/Q4_K_M: generation speed", `class="cross"`)
	mustHave(t, writtenHistory(t, "json", good, bad), `"run": "tuesday", "before": "monday"`)
}

func TestHistoryTellsANightsChangesOnce(t *testing.T) {
	good, bad := cleanRun(), failingRun()
	good.Dir, bad.Dir, bad.Builds[1].Stack.Devices[0].Runtime = "runs/monday", "runs/tuesday", "7.2"
	for _, format := range []string{"table", "md", "html"} {
		if text := writtenHistory(t, format, good, bad); strings.Count(text, "Changed since monday: ROCm0 runtime") != 1 || !strings.Contains(text, "changed as above") {
			t.Error(text)
		}
	}
}

func TestHistoryHasNoHeadingsAt80Columns(t *testing.T) {
	runs := []*results.Run{cleanRun(), cleanRun(), failingRun()}
	for i, run := range runs {
		run.Dir, run.Started = fmt.Sprint("runs/2026-12-29-15500", i), run.Started.AddDate(0, 0, i)
	}
	runs[2].Finished = time.Time{}
	text := drawn(80, drawHistory, history.Trace(runs))
	if strings.Contains(text, "started") || strings.Count(text, "\n 2026-12-29-15500") != 6 {
		t.Error(text)
	}
}

func TestAChartJoinsOnlyRunsOfTheSameCells(t *testing.T) {
	runs := []*results.Run{cleanRun(), cleanRun(), cleanRun()}
	first := runs[1].Cells[0]
	runs[1].Dir, runs[1].Cells[0].Key = "runs/other", "another/length"
	var got []string
	for _, s := range nightlySeries(history.Trace(runs), first.Model+"/"+first.Quant, "pp") {
		got = append(got, fmt.Sprint(s.Name, " x", len(s.Points)))
	}
	mustHave(t, strings.Join(got, "; "), first.Build+" x2", first.Build+", cells of other x1")
}

func TestHistoryKeepsTextAsText(t *testing.T) {
	run := hostileRun()
	run.Dir, run.Host = "<script>\x1b", hostile
	for format, bad := range map[string]string{"table": "\x1b", "md": "<script>", "html": "<script>"} {
		if strings.Contains(writtenHistory(t, format, cleanRun(), run), bad) {
			t.Errorf("%s has %q", format, bad)
		}
	}
}

func TestTheOddHostIsNamed(t *testing.T) {
	var inputs []compare.Input
	for i, run := range []*results.Run{failingRun(), cleanRun(), cleanRun()} {
		run.Host = fmt.Sprint("gpu", i)
		inputs = append(inputs, compare.Input{Label: "tonight", Run: run})
	}
	inputs[0].Run.Builds[1].Stack.Kernel = "6.9"
	c, err := compare.Runs(inputs, compare.Options{By: "host"})
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	if err := WriteComparison(&b, c, "table"); err != nil {
		t.Fatal(err)
	}
	mustHave(t, b.String(), "Odd one out: gpu0 has another verdict than most hosts in 3 cells. It alone differs in: nightly: kernel.", "Regression: gpu0 against gpu1 (")
}

func TestHistoryNamesVersionsAndMarksChanges(t *testing.T) {
	runs := []*results.Run{cleanRun(), cleanRun(), failingRun()}
	for night, run := range runs {
		stack := &run.Builds[1].Stack
		run.Dir, run.Started, stack.Files = fmt.Sprint("runs/night", night), run.Started.AddDate(0, 0, night), map[string]string{}
		stack.Version, stack.Devices[0].Driver = fmt.Sprintf("700%d (abc1234)", night), []string{"6.1", "6.1", "6.2"}[night]
		for file := range 11 {
			stack.Files[fmt.Sprint("lib", file, ".so")] = strings.Repeat(fmt.Sprint("f", night), 32)
		}
	}
	table := writtenHistory(t, "table", runs...)
	mustHave(t, table, "g128, on build 7002 (abc1234), driver 6.2, runtime 7.1",
		"the build's version, from 7001 (abc1234) to 7002 (abc1234) Changed since night1: ROCm0 driver, from 6.1 to 6.2")
	if strings.Contains(table, "f2f2") {
		t.Errorf("there are hashes in:\n%s", table)
	}
	page := writtenHistory(t, "html", runs...)
	mustHave(t, page, "[1] night2", "<strong>night1</strong>")
	if lines, all := strings.Count(page, `class="whole"`), strings.Count(page, `class="moment"`); lines != 2 || all != 4 {
		t.Errorf("two charts have %d lines among %d marks", lines, all)
	}
}
