package report

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

func compared(t *testing.T, run *results.Run, format string) string {
	t.Helper()
	c, err := compare.Runs([]compare.Input{{Label: "night", Run: run}}, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	if err := WriteComparison(&b, c, format); err != nil {
		t.Fatal(err)
	}
	if WriteComparison(io.Discard, c, "pdf") == nil {
		t.Error("an unknown format was written")
	}
	return b.String()
}

func TestComparisonTable(t *testing.T) {
	run := failingRun()
	run.Cells[6].PP, run.Cells[6].TG, run.Cells[9].PP = around(600), around(25), around(9000)
	run.Cells = append(run.Cells[:4], run.Cells[5:]...)
	text := compared(t, run, "table")
	mustHave(t, text,
		"model quant ngl prompt gen t/s release nightly change interval",
		"600.0 ±2% -33.3%", "25.00 ±2% ~ -", "is implausible", "geomean",
		"Slower by more than 5%: wren/Q4_K_M/ngl=10/d0/p512/g128: pp is -33.3% in nightly",
		"wren/Q4_K_M/ngl=29/d0/p8192/g128: pass in release, corrupt in nightly: the passage goes wrong at token 3 Not in every column:",
		"wren/Q4_K_M/ngl=29/d0/p2048/g128: only in nightly",
		"ROCm0 runtime 7.0 7.1", "libamdhip64.so a0a0a0a0a0a0 a1a1a1a1a1a1", "In common: ROCm0 Example GPU; cpu Example CPU;", "Regression: nightly against release (slower, skipped, crash, corrupt).")
	if strings.Contains(text, "77777") || strings.Count(text, "corrupt in nightly") != 1 {
		t.Errorf("the corrupt cell is shown wrongly:\n%s", text)
	}
	mustHave(t, compared(t, cleanRun(), "md"), "**No regression", "| geomean | | | +10.0% |")
	run.Cells = run.Cells[3:6]
	mustHave(t, compared(t, run, "table"), "Inconclusive: a column shares no judged cell with release.")
}

// unfolded takes out the only HTML that a comparison's Markdown has of its own.
var unfolded = strings.NewReplacer("\n<details><summary>The hashes of 1 file differ</summary>\n", "\n", "\n</details>\n", "\n")

func TestComparisonKeepsTextAsText(t *testing.T) {
	staysTextInMarkdown(t, unfolded.Replace(compared(t, hostileRun(), "md")))
	if strings.ContainsAny(compared(t, hostileRun(), "table"), "\x1b\x00\u202e") {
		t.Error("the table has a control character")
	}
	rows := csvRecords(t, compared(t, hostileRun(), "csv"))
	if last := rows[len(rows)-1]; len(rows) != 24 || rows[1]["ratio"] != "1.100000" || last["regressed"] != "true" || last["median"] != "" {
		t.Errorf("%d rows: %v, %v", len(rows), rows[1], last)
	}
	var got struct {
		Regressed bool
		Columns   []compare.Column
	}
	if err := json.Unmarshal([]byte(compared(t, hostileRun(), "json")), &got); err != nil || !got.Regressed || got.Columns[1].Label != hostile {
		t.Errorf("%v, %+v", err, got)
	}
}
