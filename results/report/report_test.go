package report

import (
	"encoding/csv"
	"encoding/xml"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/llamaqual/llamaqual/results"
)

func TestTable(t *testing.T) {
	mustHave(t, written(t, failingRun(), "TABLE"),
		"build model quant ngl prompt gen pp t/s tg t/s verdict",
		"release wren Q4_K_M 10 512 128 900.0 ±2% 25.00 ±2% pass [1]", "[1] The GPU was shared.",
		"(77777 ±2%)", "release is qualified: 6 of 6 cells passed.", "nightly is rejected: 3 of 6 cells passed.",
		"crash at wren/Q4_K_M/ngl=10/d0/p8192/g128: the engine died of SIGSEGV.", "log: memory access fault",
		"it does not fit; the baseline ran it.", "expected: the ferry left at dawn", "Verdict: rejected")
}

func TestMarkdown(t *testing.T) {
	mustHave(t, written(t, failingRun(), "md"), "**Verdict: rejected** | build |",
		`| release | wren | Q4_K_M | 10 | 512 | 128 | 900.0 ±2% | 25.00 ±2% | pass \[1\] |`)
	staysTextInMarkdown(t, written(t, hostileRun(), "md"))
	staysTextInMarkdown(t, written(t, hostileRun(), "llama-bench-md"))
}

func staysTextInMarkdown(t *testing.T, text string) {
	t.Helper()
	bars := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "      ") {
			continue // A code block.
		}
		bare := strings.NewReplacer(`\\`, "", `\|`, "", `\[`, "", "\\`", "", `\*`, "").Replace(line)
		for _, markup := range []string{"<", "[", "`", "*b", "@name", "#1", "http://"} {
			if strings.Contains(bare, markup) {
				t.Errorf("%q is live in %q", markup, line)
			}
		}
		n := strings.Count(bare, "|")
		if n > 0 && bars > 0 && n != bars {
			t.Errorf("%d bars after %d in %q", n, bars, line)
		}
		bars = n
	}
}

func TestEscapes(t *testing.T) {
	for _, test := range [][2]string{
		{Plain("é\x1b[0m\n\u202e"), `é\x1b[0m\n\u202e`},
		{PlainLines("a\r\nb"), "a\\r\nb"},
		{markdown("Q4_K_M _a_ <b> $x$ ~y~"), `Q4_K_M \_a\_ &lt;b&gt; \$x\$ \~y\~`},
		{spreadsheet(" =A1"), "' =A1"}, {spreadsheet("@x"), "'@x"}, {spreadsheet("-2+3"), "'-2+3"}, {spreadsheet("a=b"), "a=b"},
		{spreadsheet("a;=1+1;"), "a;'=1+1;"}, {plainJSON([]byte("\"é\u009b\u202e\"\n")), `"é\u009b\u202e"` + "\n"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func csvRecords(t *testing.T, text string) []map[string]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var records []map[string]string
	for _, row := range rows[1:] {
		record := map[string]string{}
		for i, value := range row {
			if record[rows[0][i]] = value; strings.HasPrefix(value, "=") {
				t.Errorf("%s is a formula: %q", rows[0][i], value)
			}
		}
		records = append(records, record)
	}
	return records
}

func TestCSV(t *testing.T) {
	rows := csvRecords(t, written(t, hostileRun(), "csv"))
	if len(rows) != 12 || rows[0]["pp_median"] != "900.000000" || rows[0]["drift"] != "" {
		t.Errorf("%d rows, first %v", len(rows), rows[0])
	}
	if crash := rows[8]; crash["verdict"] != "crash" || crash["pp_median"] != "" || rows[11]["excerpt"] != "'"+Plain(hostile) {
		t.Errorf("got %v and %v", crash, rows[11])
	}
}

func TestNoFormatDrivesATerminal(t *testing.T) {
	for _, format := range Formats() {
		text := written(t, hostileRun(), format)
		if strings.ContainsAny(text, "\x1b\x00") || !strings.Contains(format, "json") && strings.Contains(text, "\u202e") {
			t.Errorf("%s has a control character", format)
		}
	}
}

func TestEveryFormatTakesARunThatNeverStarted(t *testing.T) {
	run := cleanRun()
	run.Cells, run.Finished = nil, time.Time{}
	run.Judge()
	for _, format := range Formats() {
		if err := Write(io.Discard, run, format); err != nil {
			t.Errorf("%s: %v", format, err)
		}
	}
	for _, format := range []string{"table", "md", "html", "junit"} {
		mustHave(t, written(t, run, format), "the run did not finish")
	}
	if err := Write(io.Discard, run, "pdf"); err == nil || !strings.Contains(err.Error(), "junit") {
		t.Errorf("an unknown format gave %v", err)
	}
}

func TestJUnit(t *testing.T) {
	run := hostileRun()
	run.Cells[1].Findings = []results.Finding{{Verdict: results.Skipped}}
	run.Cells[2].Findings = []results.Finding{{Verdict: results.Error}}
	run.Cells[3].Findings = []results.Finding{{Verdict: results.Suspect, Detail: "a doubt"}}
	run.Builds[1].Findings = []results.Finding{{Verdict: results.Fallback}}
	run.Judge()
	var got junitSuites
	if err := xml.Unmarshal([]byte(written(t, run, "junit")), &got); err != nil {
		t.Fatal(err)
	}
	if want := (junitCounts{Tests: 13, Failures: 3, Errors: 1, Skipped: 2}); got.junitCounts != want || got.Suites[0].Failures != 0 {
		t.Errorf("counts %+v, want %+v", got.junitCounts, want)
	}
	mustHave(t, got.Suites[0].Cases[3].Output, "a doubt", "pp 2610 ±2%")
	if f := got.Suites[1].Cases[6].Failure; f.Type != "corrupt" || !strings.Contains(f.Text, PlainLines(hostile)) {
		t.Errorf("got %+v", f)
	}
}

func TestBenchstat(t *testing.T) {
	for _, run := range []*results.Run{failingRun(), hostileRun()} {
		samples := map[string][]float64{}
		reader := benchfmt.NewReader(strings.NewReader(written(t, run, "benchstat")), "export")
		for reader.Scan() {
			switch r := reader.Result().(type) {
			case *benchfmt.SyntaxError:
				t.Error(r)
			case *benchfmt.Result:
				v, _ := r.Value("tokens/s")
				samples[r.Name.String()] = append(samples[r.Name.String()], v)
			}
		}
		// Nine cells passed, with two speeds each.
		if len(samples) != 18 || reader.Units().GetBetter("tokens/s") != 1 {
			t.Errorf("%d benchmarks, units %v", len(samples), reader.Units())
		}
		first := samples["PP/build=release/model=wren/quant=Q4_K_M/ngl=10/depth=0/prompt=512/gen=128"]
		if run.Cells[0].Model == "wren" && (len(first) != 5 || first[2] != 900) {
			t.Errorf("first benchmark has %v", first)
		}
	}
}
