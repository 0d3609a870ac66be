package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results/compare"
)

var comparisonFormats = writers[*compare.Comparison]{
	"table": writeComparisonTable,
	"md":    writeComparisonMarkdown,
	"csv":   writeComparisonCSV,
	"json":  writeComparisonJSON,
}

// ComparisonFormats returns the names that WriteComparison takes.
func ComparisonFormats() []string { return comparisonFormats.names() }

// WriteComparison writes a comparison in the named format.
func WriteComparison(w io.Writer, c *compare.Comparison, format string) error {
	return comparisonFormats.write(w, c, format)
}

func writeComparisonTable(w io.Writer, c *compare.Comparison) error {
	g := comparisonGrid(c)
	var b strings.Builder
	b.WriteString(g.terminal(TerminalWidth(w)) + "\n")
	for _, line := range legend(c, g) {
		b.WriteString(Plain(line) + "\n")
	}
	for _, s := range comparisonSections(c) {
		b.WriteString("\n" + Plain(s.title) + "\n")
		for _, line := range s.lines {
			b.WriteString("  " + Plain(line) + "\n")
		}
	}
	if len(c.Stacks) > 0 {
		b.WriteString("\n" + differenceGrid(columnLabels(c), c.Stacks).terminal(TerminalWidth(w)) + "\n")
	}
	b.WriteString("\n" + Plain(conclusion(c)) + "\n")
	_, err := io.WriteString(w, b.String())
	return err
}

func writeComparisonMarkdown(w io.Writer, c *compare.Comparison) error {
	g := comparisonGrid(c)
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n\n%s", markdown(conclusion(c)), g.markdown())
	for _, line := range legend(c, g) {
		b.WriteString("\n" + markdown(line) + "\n")
	}
	for _, s := range comparisonSections(c) {
		b.WriteString("\n" + markdown(s.title) + "\n\n")
		for _, line := range s.lines {
			b.WriteString("- " + markdown(line) + "\n")
		}
	}
	if len(c.Stacks) > 0 {
		b.WriteString("\n" + differenceGrid(columnLabels(c), c.Stacks).markdown())
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// writeComparisonCSV writes a line for each entry, so that the header is the same for any comparison.
func writeComparisonCSV(w io.Writer, c *compare.Comparison) error {
	lines := [][]string{{
		"cell", "metric", "column", "id", "verdict", "median", "spread",
		"ratio", "low", "high", "shown", "retested", "implausible", "regressed",
	}}
	for _, row := range c.Rows {
		for i, e := range row.Entries {
			if e == nil {
				continue
			}
			line := []string{spreadsheet(rowName(c, row)), row.Metric, spreadsheet(c.Columns[i].Label), spreadsheet(e.ID), string(e.Verdict)}
			change := make([]string, 6)
			if ch := e.Change; ch != nil {
				change = []string{
					decimal(ch.Ratio), decimal(ch.Low), decimal(ch.High),
					strconv.FormatBool(ch.Shown()), strconv.FormatBool(ch.Retested), strconv.FormatBool(ch.Implausible),
				}
			}
			lines = append(lines, slices.Concat(line, csvSamples(e.Speed), change, []string{strconv.FormatBool(e.Regressed())}))
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func writeComparisonJSON(w io.Writer, c *compare.Comparison) error {
	return JSON(w, struct {
		Regressed bool `json:"regressed"`
		Paired    bool `json:"paired"`
		*compare.Comparison
	}{c.Regressed(), c.Paired(), c})
}
