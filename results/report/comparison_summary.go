package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

// A section is a titled list under the table.
type section struct {
	title string
	lines []string
}

// add skips the repeat that a cell's second speed brings.
func (s *section) add(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(s.lines[max(0, len(s.lines)-8):], line) {
		s.lines = append(s.lines, line)
	}
}

func comparisonSections(c *compare.Comparison) []*section {
	slower := &section{title: "Slower by more than " + limit(c) + ":"}
	verdicts, unpaired := &section{title: "Changed verdicts:"}, &section{title: "Not in every column:"}
	labels := columnLabels(c)
	for _, row := range c.Rows {
		name, base := nameRow(c, row, row.Shown), row.Entries[0]
		var present []string
		for i, e := range row.Entries {
			if e == nil {
				continue
			}
			present = append(present, labels[i])
			if e.Change != nil && e.Change.Slower {
				slower.add("%s: %s is %s in %s (%s)", name, metricName(row.Metric), percent(e.Change.Ratio), labels[i], interval(e.Change))
			}
			if base != nil && changed(base, e) {
				verdicts.add("%s: %s in %s, %s in %s%s", name, base.Verdict, labels[0], e.Verdict, labels[i], strings.TrimSuffix(": "+e.Detail, ": "))
			}
		}
		if len(present) < len(labels) {
			unpaired.add("%s: only in %s", name, strings.Join(present, ", "))
		}
	}
	return filled(slower, verdicts, failureSection(c, true), unpaired, oddSection(c))
}

func filled(sections ...*section) []*section {
	return slices.DeleteFunc(sections, func(s *section) bool { return s.lines == nil })
}

func oddSection(c *compare.Comparison) *section {
	s := &section{title: "Odd one out:"}
	for _, odd := range c.Odd {
		var ways []string
		for _, way := range []struct {
			n    int
			text string
		}{{odd.Verdicts, "has another verdict than most hosts in %s"}, {odd.Slower, "is slower than most hosts in %s"}, {odd.Faster, "is faster than most hosts in %s"}} {
			if way.n > 0 {
				ways = append(ways, fmt.Sprintf(way.text, counted(way.n, "cell")))
			}
		}
		alone := ""
		if len(odd.Facts) > 0 {
			alone = " It alone differs in: " + strings.Join(odd.Facts, ", ") + "."
		}
		s.add("%s %s.%s", odd.Host, strings.Join(ways, " and "), alone)
	}
	return s
}

func changed(base, e *compare.Entry) bool {
	return e.Verdict != base.Verdict && !base.NotRun && !e.NotRun && (!untroubled(e.Verdict) || !untroubled(base.Verdict))
}

func untroubled(v results.Verdict) bool { return v == results.Pass || v == results.Unchecked }

func limit(c *compare.Comparison) string { return fmt.Sprintf("%.4g%%", 100*c.Slower) }

func conclusion(c *compare.Comparison) string {
	labels := columnLabels(c)
	var regressed, ways []string
	for _, row := range c.Rows {
		for i, e := range row.Entries {
			if e.Regressed() {
				regressed, ways = appendNew(regressed, labels[i]), appendNew(ways, regression(e))
			}
		}
	}
	switch {
	case regressed != nil:
		return fmt.Sprintf("Regression: %s against %s (%s).", strings.Join(regressed, ", "), labels[0], strings.Join(ways, ", "))
	case c.Unfinished:
		return "Inconclusive: no regression so far, but a run ended before all its cells were judged."
	case !c.Paired():
		return fmt.Sprintf("Inconclusive: a column shares no judged cell with %s. Use --by to set different models or settings side by side.", labels[0])
	}
	clean := fmt.Sprintf("No regression: no verdict turned bad, and no loss of more than %s was shown.", limit(c))
	if failed := len(failureSection(c, true).lines); failed > 0 {
		clean += fmt.Sprintf(" The logs show %s, but no test failed that %s had run.", counted(failed, "failure"), labels[0])
	}
	return clean
}

func regression(e *compare.Entry) string {
	if e.TurnedBad {
		return string(e.Verdict)
	}
	return string(results.Slower)
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
