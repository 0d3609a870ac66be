package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/results"
)

func TestTableFitsANarrowTerminal(t *testing.T) {
	g := &grid{
		columns: []column{{title: "model"}, {title: "gen"}, {title: "verdict"}},
		rows:    [][]string{{strings.Repeat("m", 30), "64", "pass"}, {strings.Repeat("m", 30), "128", strings.Repeat("long ", 9)}},
	}
	if caption := g.narrow(200, nil); caption != "" {
		t.Errorf("a table that fits was folded: %q", caption)
	}
	if caption := g.narrow(40, nil); caption != "model "+strings.Repeat("m", 30) || len(g.columns) != 2 {
		t.Errorf("got %q and %d columns", caption, len(g.columns))
	}
	for line := range strings.SplitSeq(g.terminal(40), "\n") {
		if utf8.RuneCountInString(line) > 40 {
			t.Errorf("%q is too wide", line)
		}
	}
}

func TestSettingsBecomeFootnotesInANarrowTerminal(t *testing.T) {
	run := cleanRun()
	for i, cache := range []string{"q8_0", "q4_0"} {
		run.Cells[i].Settings = map[string]string{"cache_type_k": cache, "cache_type_v": cache, "override_tensor": "exps=CPU"}
	}
	g := newGrid(run)
	g.narrow(80, settingNames(run))
	if !g.fits(80) || len(g.rows) != len(run.Cells) {
		t.Errorf("it does not fit:\n%s", g.terminal(0))
	}
	mark := g.marks([]string{"cache_type_k q4_0, cache_type_v q4_0, override_tensor exps=CPU"})
	if row := " " + strings.Join(g.rows[1], " "); !strings.Contains(row, mark) {
		t.Errorf("%q lacks%s, of %q", row, mark, g.footnotes)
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
	text := briefTable(run, 80)
	summary, rest, _ := strings.Cut(text, "Verdict: rejected")
	mustHave(t, summary, "far off")
	if mustHave(t, rest, "covering", "member0", "--format full also lists"); strings.Contains(text, "member1") {
		t.Errorf("a cell that passed is listed:\n%s", text)
	}
	mustHave(t, written(t, run, "table"), "member1")
}
