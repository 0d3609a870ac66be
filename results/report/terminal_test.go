package report

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTableFitsANarrowTerminal(t *testing.T) {
	g := &grid{
		columns: []column{{title: "model"}, {title: "prompt"}, {title: "verdict"}},
		rows:    [][]string{{strings.Repeat("m", 30), "64", "pass"}, {strings.Repeat("m", 30), "128", strings.Repeat("long ", 9)}},
	}
	if caption := g.fold(200, 2); caption != "" {
		t.Errorf("a table that fits was folded: %q", caption)
	}
	if caption := g.fold(40, 2); caption != "model "+strings.Repeat("m", 30) || len(g.columns) != 2 {
		t.Errorf("got %q and %d columns", caption, len(g.columns))
	}
	for line := range strings.SplitSeq(g.terminal(40), "\n") {
		if utf8.RuneCountInString(line) > 40 {
			t.Errorf("%q is too wide", line)
		}
	}
}
