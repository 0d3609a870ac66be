package report

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

var historyFormats = writers[*history.History]{
	"table": onScreen(drawHistory),
	"md":    writeHistoryMarkdown,
	"json":  asJSON[*history.History],
	"html":  writeHistoryHTML,
}

// HistoryFormats returns the names that WriteHistory takes.
func HistoryFormats() []string { return historyFormats.names() }

// WriteHistory writes a history in the named format.
func WriteHistory(w io.Writer, h *history.History, format string) error {
	return historyFormats.write(w, h, format)
}

const historyLegend = "Speeds are geometric means over a run's cells, and blank if one failed or was not reached. " +
	"A change compares each cell with the last run that timed it."

func drawHistory(s *screen, h *history.History) {
	g := nightsGrid(h)
	if !g.layout().fits(s.width) {
		// The rows are in order of time anyway, and no key is shared widely enough to make a good heading.
		for _, row := range g.rows {
			row[startedColumn] = ""
		}
		g.dropEmptyColumns()
		g.keys = 0
	}
	s.table(g)
	s.say("", historyLegend)
	for _, part := range historySections(h) {
		s.section(&part)
	}
	s.gap()
	s.say("", historyClosing(h))
}

func writeHistoryMarkdown(w io.Writer, h *history.History) error {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n\n%s\n%s\n", markdown(historyClosing(h)), nightsGrid(h).markdown(), historyLegend)
	for _, s := range historySections(h) {
		b.WriteString("\n" + markdown(s.title) + "\n\n")
		for _, line := range s.lines {
			b.WriteString("- " + markdown(line) + "\n")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func historyClosing(h *history.History) string {
	if len(h.Nights) == 0 {
		return "No runs"
	}
	qualified := 0
	for _, n := range h.Nights {
		if n.Verdict == results.Qualified {
			qualified++
		}
	}
	last := h.Nights[len(h.Nights)-1]
	return fmt.Sprintf("Latest: %s is %s (%d of %s qualified)", last.Run, last.Verdict, qualified, counted(len(h.Nights), "run"))
}

const startedColumn = 1

func nightsGrid(h *history.History) *grid {
	g := &grid{columns: []column{
		{title: "run"}, {title: "started (UTC)"}, {title: "shard"}, {title: "host"}, {title: "build"}, {title: "passed", numeric: true},
		{title: "pp t/s", numeric: true}, {title: "change", numeric: true}, {title: "tg t/s", numeric: true}, {title: "change", numeric: true}, {title: "verdict"},
	}, keys: 5}
	fleet := slices.ContainsFunc(h.Nights, func(n history.Night) bool { return n.Host != h.Nights[0].Host })
	for _, n := range h.Nights {
		var shard, host, unfinished string
		if n.Shard != nil {
			shard = fmt.Sprintf("%d/%d", n.Shard.Index, n.Shard.Count)
		}
		if fleet {
			host = n.Host
		}
		if !n.Finished {
			unfinished = " (unfinished)"
		}
		for _, b := range n.Builds {
			g.rows = append(g.rows, []string{
				n.Run, n.Started.UTC().Format("2006-01-02 15:04"), shard, host, b.Name, fmt.Sprintf("%d/%d", b.Passed, b.Cells),
				ifKnown(b.PP, figure), ifKnown(b.PPRatio, percent), ifKnown(b.TG, figure), ifKnown(b.TGRatio, percent), string(b.Verdict) + unfinished,
			})
		}
	}
	g.dropEmptyColumns()
	return g
}

func ifKnown(v *float64, spell func(float64) string) string {
	if v == nil {
		return ""
	}
	return spell(*v)
}

func historySections(h *history.History) []section {
	var sections []section
	var above *history.Event
	for _, e := range h.Events {
		sections, above = append(sections, eventSection(e, above)), e
	}
	if len(h.Unreadable) > 0 {
		sections = append(sections, section{"Left out, as they cannot be read:", h.Unreadable})
	}
	return sections
}

// eventSection does not repeat the changes of the event above it, which may be nil.
func eventSection(e, above *history.Event) section {
	where := "at " + e.Cells[0]
	if len(e.Cells) > 1 {
		where = fmt.Sprintf("in %d cells, first %s", len(e.Cells), where)
	}
	var s section
	switch {
	case e.Verdict != "":
		what := "first bad run of"
		if e.Warning {
			what = "new warning for"
		}
		s.title = fmt.Sprintf("%s: %s %s: %s %s", e.Run, what, e.Build, e.Verdict, where)
		s.add("%s: %s", e.Check, e.Detail)
	default:
		s.title = fmt.Sprintf("%s: %s of %s stepped by %s %s", e.Run, e.Check, e.Build, percent(e.Ratio), where)
	}
	if e.Versions != "" {
		s.title += ", on " + e.Versions
	}
	if e.Waived != "" {
		s.add("Waived: %s", e.Waived)
	}
	switch {
	case e.Before == "":
		s.add("No earlier run has a good result to compare its stack with.")
	case len(e.Changes) == 0:
		s.add("Nothing in the stack changed since %s.", e.Before)
	case above != nil && above.Run == e.Run && above.Before == e.Before && reflect.DeepEqual(above.Changes, e.Changes):
		s.add("The stack changed as above.")
	default:
		for _, change := range spellChanges(e.Changes) {
			s.add("Changed since %s: %s", e.Before, change)
		}
	}
	if e.Ended != "" {
		s.add("Gone in %s.", e.Ended)
	}
	return s
}
