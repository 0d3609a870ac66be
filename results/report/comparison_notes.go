package report

import (
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

// withSharedNotes returns a copy in which a note that every figure has is a sentence under the table, and no footnote.
func withSharedNotes(c *compare.Comparison) *compare.Comparison {
	c = new(*c)
	c.Rows = slices.Clone(c.Rows)
	var figures []*compare.Entry
	for i := range c.Rows {
		entries := slices.Clone(c.Rows[i].Entries)
		for j, e := range entries {
			if e != nil && e.Speed != nil {
				entries[j] = new(*e)
				figures = append(figures, entries[j])
			}
		}
		c.Rows[i].Entries = entries
	}
	if len(figures) < 2 {
		return c
	}
	for _, note := range figures[0].Notes {
		if slices.ContainsFunc(figures, func(e *compare.Entry) bool { return !slices.Contains(e.Notes, note) }) {
			continue
		}
		for _, e := range figures {
			e.Notes = slices.DeleteFunc(slices.Clone(e.Notes), func(own string) bool { return own == note })
		}
		c.Notes = append(slices.Clone(c.Notes), sharedSentence(note, figures))
	}
	return c
}

func sharedSentence(note string, figures []*compare.Entry) string {
	why, unnumbered := strings.CutPrefix(note, "no numeric check: ")
	doubted := slices.ContainsFunc(figures, func(e *compare.Entry) bool { return e.Verdict != results.Pass })
	// A table of embeddings has no text to check.
	hasText := slices.ContainsFunc(figures, func(e *compare.Entry) bool { return e.Cell().Gen > 0 })
	if !unnumbered || doubted || !hasText {
		return "For every figure: " + strings.TrimSuffix(note, ".") + "."
	}
	// Runs stored by earlier releases say it in these words.
	if why == "the cell is its own reference" {
		why = "there was no separate reference to compare them with"
	}
	return "The generated text was checked, but the log-probabilities were not: " + why + "."
}
