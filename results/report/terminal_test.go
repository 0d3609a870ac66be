package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/history"
)

func drawn[T any](width int, draw func(*screen, T), value T) string {
	s := &screen{width: width}
	draw(s, value)
	return s.String()
}

// wideRun has six builds with long names, several settings, and every column of figures.
func wideRun() *results.Run {
	run := cleanRun()
	stack := run.Builds[0].Stack
	run.Builds, run.Cells, run.Baseline = nil, nil, ""
	for b := range 6 {
		name := fmt.Sprintf("rocm-7.%d-nightlies-rocwmma", b)
		stack.Env = map[string]string{"LD_LIBRARY_PATH": strings.Repeat("/opt/"+name, 3)}
		run.Builds = append(run.Builds, results.Build{Name: name, Stack: stack})
		for i := range 8 {
			c := timedCell(name, 29, 512<<(i%2), float64(100+13*len(run.Cells)))
			cache := []string{"f16", "q8_0"}[i/2%2]
			c.Settings = map[string]string{
				"cache_type_k": cache, "cache_type_v": cache, "users": fmt.Sprint(1 + i/4), "override_tensor": `blk\.(1|2|3)[0-9]\.ffn_.*_exps=CPU` + cache,
			}
			c.Key, c.ID = fmt.Sprint(c.Key, "/", i), fmt.Sprint(c.ID, "/", i)
			c.TTFT, c.Numeric, c.Notes = around(123456), &results.Numeric{Limit: 0.93, Noise: new(0.093)}, []string{strings.Repeat("a long note ", 20)}
			c.Serving = &results.Serving{Throughput: c.TG, UserTG: c.TG, TTFT: &results.Latency{Median: 12345, P95: 23456}, ITL: &results.Latency{Median: 123, P95: 234}}
			run.Cells = append(run.Cells, c)
		}
	}
	run.Judge()
	return run
}

// everyTable returns all that is printed of a run at some width.
func everyTable(t *testing.T, run *results.Run, width int) map[string]string {
	t.Helper()
	c, err := compare.Runs([]compare.Input{{Label: "night", Run: run}}, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"table": drawn(width, drawRun, run), "full": drawn(width, drawFull, run), "bench": drawn(width, drawBench, run),
		"gate": drawn(width, drawView, gateView(c)), "reading": drawn(width, drawView, readingView(c)),
		"history": drawn(width, drawHistory, history.Trace([]*results.Run{cleanRun(), run})),
	}
}

func TestEveryTableFitsATerminalAndStaysText(t *testing.T) {
	for _, run := range []*results.Run{failingRun(), wideRun(), hostileRun()} {
		for _, width := range []int{60, 80, 120} {
			for name, text := range everyTable(t, run, width) {
				if strings.ContainsAny(text, "\x1b\x00\u202e") {
					t.Errorf("%s has a control character", name)
				}
				for line := range strings.SplitSeq(text, "\n") {
					quoted := strings.HasPrefix(line, "    got: ") || strings.HasPrefix(line, "    expected: ")
					if widthOf(line) > width && !quoted {
						t.Errorf("%s is wider than %d: %q", name, width, line)
					}
				}
			}
		}
	}
}

func TestNoSpeedIsLostOrBrokenInATerminal(t *testing.T) {
	run := wideRun()
	for _, width := range []int{80, 120} {
		tables := everyTable(t, run, width)
		for _, c := range run.Cells {
			for name, want := range map[string]string{"table": measurement(c.TG), "gate": measurement(c.TG), "reading": exact(c.TG)} {
				if !strings.Contains(tables[name], want) {
					t.Fatalf("%s at %d lacks %s:\n%s", name, width, want, tables[name])
				}
			}
		}
		mustHave(t, tables["full"], "123456")
	}
	mustHave(t, drawn(80, drawRun, run), `--format full also shows "ttft ms"`)
}

func TestAPipeGetsEveryColumnOnOneLine(t *testing.T) {
	run := wideRun()
	lines := strings.Split(written(t, run, "table"), "\n")
	mustHave(t, lines[0], "build model quant ngl cache_type_k cache_type_v override_tensor users prompt gen pp t/s tg t/s ttft ms drift verdict")
	for i, c := range run.Cells {
		mustHave(t, lines[2+i], c.Build+" wren Q4_K_M 29", c.Settings["override_tensor"], measurement(c.TG)+" 123456")
	}
	mustHave(t, lines[3+len(run.Cells)], strings.TrimSpace(run.Cells[0].Notes[0]))
	header, _, _ := strings.Cut(compared(t, run, "table"), "\n")
	mustHave(t, header, "model quant", run.Builds[0].Name, run.Builds[5].Name+" change interval")
	var bench strings.Builder
	if err := WriteBench(&bench, run); err != nil || bench.String() != written(t, run, "llama-bench-md") {
		t.Errorf("got %v and:\n%s", err, &bench)
	}
}

func TestKeysBecomeHeadingsAndColumnsPanels(t *testing.T) {
	g := &grid{
		columns: []column{{title: "quant"}, {title: "model"}, {title: "test"}, {title: "a", numeric: true}, {title: "b", numeric: true}},
		keys:    3, span: 1, roles: map[int]role{1: detail},
		rows: [][]string{
			{"Q8_0", "wren", "tg", "100.00", "-"}, {"", "", "share", "85%", ""}, {"Q8_0", "wren", "pp", "200.00", "-"},
			{"Q8_0", "lark", "tg", "300.00", "400.00"}, {"Q8_0", "lark", "pp", "500.00", "600.00"},
		},
	}
	const want = `quant Q8_0
 test        a
───────────────
model wren
 tg     100.00
 share     85%
 pp     200.00
model lark
 tg     300.00
 pp     500.00

 test       b
──────────────
model lark
 tg    400.00
 pp    600.00`
	if got := g.terminal(20); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestATriageWrapsAllButWhatIsCopied(t *testing.T) {
	long := strings.Repeat("some words ", 12)
	test := "test-backend-ops test -o " + strings.Repeat("'MUL_MAT(type_a=f16)' ", 5)
	found := &results.Triage{Dir: "runs/" + long, Cells: []*results.Fault{{
		ID: "a", Summary: []string{long}, Notes: []string{long}, Archive: "fault.zip", Culprit: &results.Culprit{Node: long, Test: test},
	}}}
	lines := strings.Split(drawn(80, drawTriage, found), "\n")
	wide := slices.DeleteFunc(lines, func(line string) bool { return widthOf(line) <= 80 })
	if len(wide) != 2 || !strings.HasSuffix(wide[0], test) || !strings.HasSuffix(wide[1], "fault.zip") {
		t.Errorf("these are the wide lines: %q", wide)
	}
}

func TestASelftestLeadsWithItsVerdictOnATerminal(t *testing.T) {
	run := cleanRun()
	run.Models = nil
	for i := range run.Cells {
		c := &run.Cells[i]
		c.Model = fmt.Sprint("member", i)
		run.Models = append(run.Models, results.Model{Name: c.Model, Quant: c.Quant, Builtin: true})
	}
	run.Cells[0].Verdict, run.Cells[0].Findings = results.Drift, []results.Finding{{Verdict: results.Drift, Detail: "far off"}}
	run.Judge()
	text := drawn(80, drawRun, run)
	summary, rest, _ := strings.Cut(text, "Verdict: rejected")
	mustHave(t, summary, "far off")
	if mustHave(t, rest, "covering", "member0", "--format full lists all"); strings.Contains(text, "member1") {
		t.Errorf("a cell that passed is listed:\n%s", text)
	}
	mustHave(t, written(t, run, "table"), "member1")
}

func TestASelftestThatNeverStartedSaysSoOnce(t *testing.T) {
	run := &results.Run{}
	run.Builds = []results.Build{{Name: "b"}}
	for i := range 40 {
		name := fmt.Sprint("member", i)
		run.Models = append(run.Models, results.Model{Name: name, Builtin: true})
		run.Cells = append(run.Cells, results.Cell{Build: "b", Model: name, Findings: []results.Finding{{Verdict: results.Fallback, Detail: "no GPU"}}})
	}
	run.Judge()
	s := &screen{width: 80}
	if drawRun(s, run); strings.Count(s.String(), "\n") > 6 || !strings.Contains(s.String(), "fallback in 40 cells") {
		t.Error(s.String())
	}
}
