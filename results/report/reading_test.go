package report

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

func TestTheReadingViewShowsWhatTheGateCannot(t *testing.T) {
	run := failingRun()
	run.Cells[0].PP, run.Cells[6].PP = results.Summarize([]float64{100}), results.Summarize([]float64{117})
	run.Cells[6].TG = around(24.9)
	c, err := compare.Runs([]compare.Input{{Label: "night", Run: run}}, compare.Options{})
	var table, md strings.Builder
	if err = errors.Join(err, WriteReading(&table, c, "table"), WriteReading(&md, c, "md")); err != nil {
		t.Fatal(err)
	}
	mustHave(t, compared(t, run, "table"), "100.0 [1] 117.0 ~")
	mustHave(t, table.String(), "ngl 10 pp512 100.00 [1] *117.00 +17.0%", "tg128 @ d512 *25.00 [1] *24.90 -0.4%", "pp8192 *700.00 crash",
		"1 release 7 of 12 0", "2 nightly 6 of 12 6", "nightly, wren Q4_K_M pp8192, tg128 @ d8192: crash: the engine died of SIGSEGV", "Regression: nightly")
	mustHave(t, md.String(), "| **117.00 +17.0%** |")
}

func TestATableIsReadyToPublish(t *testing.T) {
	run := cleanRun()
	for i := range run.Cells {
		run.Cells[i].Notes = []string{"no numeric check: the cell is its own reference"}
	}
	run.Cells[0].Notes = append(run.Cells[0].Notes, "The GPU was shared.")
	c, err := compare.Runs([]compare.Input{{Label: "night", Run: run}}, compare.Options{})
	var md strings.Builder
	if err = errors.Join(err, WriteReading(&md, c, "md")); err != nil {
		t.Fatal(err)
	}
	shown, folded, _ := strings.Cut(md.String(), "<details>")
	mustHave(t, shown, "The generated text was checked, but the log-probabilities were not", `\[1\] The GPU was shared.`, "ROCm0 runtime")
	mustHave(t, folded, "a0a0a0a0a0a0")
	if strings.Contains(shown, "a0a0") || strings.Contains(shown, "numeric") || strings.Contains(folded, "regression") || len(c.Rows[0].Entries[1].Notes) != 1 {
		t.Errorf("the table has more than a reader needs, or the comparison was changed:\n%s", md.String())
	}
}

func TestTheReadingViewKeepsTextAsText(t *testing.T) {
	c, err := compare.Runs([]compare.Input{{Label: "night", Run: hostileRun()}}, compare.Options{})
	var table, md strings.Builder
	if err = errors.Join(err, WriteReading(&table, c, "table"), WriteReading(&md, c, "md")); err != nil {
		t.Fatal(err)
	}
	staysTextInMarkdown(t, unfolded.Replace(md.String()))
	if strings.ContainsAny(table.String(), "\x1b\x00\u202e") {
		t.Error("the table has a control character")
	}
	elements := map[string]int{}
	for picture := xml.NewDecoder(strings.NewReader(compared(t, hostileRun(), "svg"))); ; {
		token, err := picture.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		} else if start, ok := token.(xml.StartElement); ok {
			elements[start.Name.Local]++
		}
	}
	// A background, and two bars in each of twelve panels.
	if elements["rect"] != 25 || elements["script"]+elements["img"] > 0 {
		t.Errorf("the picture has %v", elements)
	}
}

// controlsHarness works the controls of the first frame, and looks at the others. The second may run no script.
const controlsHarness = `<!DOCTYPE html><link rel="icon" href="data:,">
<iframe src="/page" width="1200"></iframe><iframe src="/page" width="360" sandbox="allow-same-origin"></iframe><iframe src="/hostile" width="360"></iframe>
<output></output>
<script>
onload = () => {
  const [page, still, hostile] = [...document.querySelectorAll("iframe")].map(frame => frame.contentDocument), seen = {};
  /** @param {Document} d */
  const table = d => { const rows = d.querySelector(".reading").tBodies[0].rows; return rows.length + ": " + (rows[0]?.innerText ?? "").replace(/\s+/g, " "); };
  /** @param {string} name @param {string|boolean} value */
  const set = (name, value) => {
    const control = page.forms[0].elements[name];
    control[typeof value == "boolean" ? "checked" : "value"] = value;
    control.dispatchEvent(new Event("input", {bubbles: true}));
    return table(page);
  };
  const sort = () => { page.querySelectorAll(".reading button")[2].click(); return table(page); };
  /** @param {Document} d */
  const state = d => [d.documentElement.scrollWidth > d.documentElement.clientWidth ? "overflows" : "fits", d.forms[0].hidden ? "still" : "live",
    d.querySelectorAll("script, img, link, iframe, [src], [href]:not([href^='#'])").length,
    [...d.querySelectorAll(".reading a")].filter(a => d.querySelector(a.hash)).length, d.querySelectorAll("figure").length].join(" ");
  Object.assign(seen, {page: state(page), still: state(still), hostile: state(hostile), "without scripts": table(still), heading: hostile.querySelector(".reading thead th:last-child").textContent});
  Object.assign(seen, {down: sort(), up: sort(), back: sort(), baseline: set("baseline", "nightly"), failures: set("failed", true)});
  Object.assign(seen, {find: set("find", "NGL 29 tg"), test: (set("failed", false), set("test", "tg128 @ d512")), none: set("find", "owl")});
  document.querySelector("output").textContent = JSON.stringify(seen);
};
</script>`

func TestComparisonPageInChromium(t *testing.T) {
	seen := render[map[string]string](t, map[string]string{"/": controlsHarness, "/page": compared(t, failingRun(), "html"), "/hostile": compared(t, hostileRun(), "html")})
	for what, want := range map[string]string{
		"page": "fits live 1 6 2", "still": "fits still 1 6 2", "hostile": "fits live 1 6 2", "heading": Plain(hostile),
		"without scripts": "12: wren Q4_K_M pp512 ngl 10 900.00 [1] 990.00 +10.0%",
		"down":            "12: wren Q4_K_M pp512 ngl 29",
		"up":              "12: wren Q4_K_M tg128 @ d512 ngl 10",
		"back":            "12: wren Q4_K_M pp512 ngl 10",
		"baseline":        "12: wren Q4_K_M pp512 ngl 10 900.00 ±14.23 [1]-9.1% 990.00 ±15.65",
		"failures":        "6: wren Q4_K_M pp2048 ngl 10",
		"find":            "1: wren Q4_K_M tg128 @ d8192 ngl 29",
		"test":            "1: wren Q4_K_M tg128 @ d512 ngl 29",
		"none":            "0: ",
	} {
		if !strings.HasPrefix(seen[what], want) {
			t.Errorf("%s: got %q, want %q", what, seen[what], want)
		}
	}
}

func store(t *testing.T, dir string, run *results.Run) *results.Run {
	t.Helper()
	s, err := results.Create(dir)
	if err == nil {
		err = errors.Join(s.Append(run.Cells...), s.SaveManifest(run.Manifest), s.Close())
	}
	stored, openErr := results.Open(dir)
	if err = errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestARunsPageHasItsChangeAgainstTheBaseline(t *testing.T) {
	mustHave(t, written(t, cleanRun(), "html"), "Against the baseline", "change against release", "<i>&#43;10.0%</i>")
	dir, tonight := t.TempDir(), cleanRun()
	tonight.Baseline, tonight.BaselineRun, tonight.Started = "", "/moved/away/monday", tonight.Started.AddDate(0, 0, 1)
	tonight.Cells[0].PP = around(450)
	tonight = store(t, filepath.Join(dir, "tuesday"), tonight)
	mustHave(t, written(t, tonight, "html"), "cannot be shown without the baseline")
	store(t, filepath.Join(dir, "monday"), cleanRun())
	mustHave(t, written(t, tonight, "html"), "change against monday", "<i>-50.0%</i>")
}

func TestARunsPageHasItsNewestTriage(t *testing.T) {
	run := store(t, t.TempDir(), failingRun())
	for n, cure := range map[string]string{"9": "an older cure", "10": "--no-fusion " + hostile, "11": ""} {
		record, _ := json.Marshal(results.Triage{Cells: []*results.Fault{{ID: "the/cell", Status: results.Reproduced, Summary: []string{"It fails past 800 tokens."}, Cures: []string{cure}}}})
		folder := filepath.Join(run.Dir, "triage", n)
		err := os.MkdirAll(folder, 0o755)
		if cure != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, "triage.json"), record, 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	page := written(t, run, "html")
	mustHave(t, page, "reproduced</span> the/cell", "It fails past 800 tokens.", "<code>--no-fusion")
	if strings.Contains(page, "an older cure") || strings.Contains(page, "<script>") {
		t.Error("the page has an older triage, or a script")
	}
}
