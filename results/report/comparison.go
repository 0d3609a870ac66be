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
	"table": onScreen(func(s *screen, c *compare.Comparison) { drawView(s, gateView(c)) }),
	"md":    func(w io.Writer, c *compare.Comparison) error { return gateView(c).writeMarkdown(w) },
	"csv":   writeComparisonCSV,
	"json":  writeComparisonJSON,
	"html":  writeReadingHTML,
	"svg":   writeReadingSVG,
}

// ComparisonFormats returns the names that WriteComparison takes.
func ComparisonFormats() []string { return comparisonFormats.names() }

// WriteComparison writes a comparison in the named format.
func WriteComparison(w io.Writer, c *compare.Comparison, format string) error {
	return comparisonFormats.write(w, c, format)
}

// WriteReading is WriteComparison with a table for reading in place of the gate's. The other formats are the same for both.
func WriteReading(w io.Writer, c *compare.Comparison, format string) error {
	switch strings.ToLower(format) {
	case "table":
		return onScreen(drawView)(w, readingView(c))
	case "md":
		return readingView(c).writeMarkdown(w)
	}
	return WriteComparison(w, c, format)
}

// A view is a comparison laid out for a terminal or for Markdown.
type view struct {
	// headline leads Markdown, and conclusion ends either.
	headline, conclusion string
	main                 *grid
	legend               []string
	// ranking may be nil.
	ranking  *grid
	stacks   stackView
	sections []*section
	// forReading leaves the files' hashes out of a terminal, and allWell the conclusion out of Markdown, which is to be published.
	forReading, allWell bool
}

func gateView(c *compare.Comparison) view {
	c = withSharedNotes(c)
	g := comparisonGrid(c)
	return view{headline: conclusion(c), conclusion: conclusion(c), main: g, legend: legend(c, g), sections: comparisonSections(c), stacks: newStackView(c)}
}

func drawView(s *screen, v view) {
	s.table(v.main)
	for _, line := range v.legend {
		s.say("", line)
	}
	if v.ranking != nil {
		s.gap()
		s.table(v.ranking)
	}
	for _, part := range v.sections {
		s.section(part)
	}
	v.stacks.draw(s, v.forReading)
	s.gap()
	s.say("", v.conclusion)
}

func (v view) writeMarkdown(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n\n%s", markdown(v.headline), v.main.markdown())
	for _, line := range v.legend {
		b.WriteString("\n" + markdown(line) + "\n")
	}
	if v.ranking != nil {
		b.WriteString("\n" + v.ranking.markdown())
	}
	for _, s := range v.sections {
		b.WriteString(s.markdown())
	}
	b.WriteString(v.stacks.markdown())
	if v.conclusion != v.headline && !v.allWell {
		b.WriteString("\n" + markdown(v.conclusion) + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (s *section) markdown() string {
	var b strings.Builder
	b.WriteString("\n" + markdown(s.title) + "\n\n")
	for _, line := range s.lines {
		b.WriteString("- " + markdown(line) + "\n")
	}
	return b.String()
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
