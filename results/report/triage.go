package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// WriteTriage writes a triage as "json", or else as text.
func WriteTriage(w io.Writer, t *results.Triage, format string) error {
	if format == "json" {
		return JSON(w, t)
	}
	return onScreen(drawTriage)(w, t)
}

func drawTriage(s *screen, t *results.Triage) {
	for _, warning := range t.Warnings {
		s.say("Warning: ", warning)
	}
	if len(t.Cells) == 0 {
		s.say("", "No cell failed: nothing to triage.")
	}
	for _, f := range t.Cells {
		if s.Len() > 0 {
			s.gap()
		}
		s.verbatim(f.ID + ": " + strings.ReplaceAll(string(f.Status), "-", " "))
		drawInquiry(s, f)
		if f.Bundle != "" {
			s.verbatim("  Scripts and issue text: " + filepath.Join(t.Dir, f.Bundle))
		}
		if f.Archive != "" {
			s.verbatim("  To attach: " + filepath.Join(t.Dir, f.Archive))
		}
	}
}

func drawInquiry(s *screen, f *results.Fault) {
	for _, line := range f.Summary {
		s.say("  ", line)
	}
	for _, fact := range CulpritFacts(f.Culprit) {
		if lead := fmt.Sprintf("    %-19s ", fact[0]); fact[0] == backendTest {
			s.verbatim(lead + fact[1])
		} else {
			s.say(lead, fact[1])
		}
	}
	for _, row := range WhatWasTried(f) {
		s.say(fmt.Sprintf("    %-8s %-8s ", row.Kind, row.Result), strings.Join(row.Names, ", "))
	}
	for _, id := range f.Alike {
		s.verbatim("  Alike: " + id)
	}
	for _, note := range f.Notes {
		s.say("  Note: ", note)
	}
	if f.Unfinished != "" {
		s.say("  Unfinished: ", f.Unfinished)
	}
}

// Tried is the experiments of one kind that had one result.
type Tried struct {
	Kind, Result string
	Names        []string
}

// WhatWasTried groups a fault's experiments. Lengths and layers go upward, and one that told nothing has its reason.
func WhatWasTried(f *results.Fault) (rows []Tried) {
	experiments := slices.Clone(f.Experiments)
	slices.SortStableFunc(experiments, func(a, b results.Experiment) int {
		m, _ := strconv.Atoi(strings.TrimPrefix(a.Name, "b"))
		n, _ := strconv.Atoi(strings.TrimPrefix(b.Name, "b"))
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Verdict, b.Verdict), m-n)
	})
	for _, e := range experiments {
		result, name := string(e.Verdict), e.Name
		if e.Verdict == results.Error {
			result, name = "unknown", fmt.Sprintf("%s (%s)", e.Name, e.Detail)
		}
		if last := len(rows) - 1; last < 0 || rows[last].Kind != e.Kind || rows[last].Result != result {
			rows = append(rows, Tried{Kind: e.Kind, Result: result})
		}
		rows[len(rows)-1].Names = append(rows[len(rows)-1].Names, name)
	}
	return rows
}

// backendTest names the fact that is to be copied into a command.
const backendTest = "test-backend-ops"

// CulpritFacts returns the name and value of each thing that is known of a culprit.
func CulpritFacts(c *results.Culprit) [][2]string {
	if c == nil {
		return nil
	}
	least := strings.Join(c.Least, ", ")
	if shape := strings.ReplaceAll(fmt.Sprint(c.Shape), " ", ", "); len(c.Shape) > 0 && least != "" {
		least += " " + shape
	} else if len(c.Shape) > 0 {
		least = "shape " + shape
	}
	if c.Op == "FLASH_ATTN_EXT" && len(c.Shape) > 0 {
		least = fmt.Sprint("head size ", c.Shape[0])
	}
	return slices.DeleteFunc([][2]string{
		{"Operation", c.Op}, {"Tensors", strings.Join(c.Tensors, ", ")}, {"Type", c.Type}, {"Smallest case", least},
		{"Failing batch sizes", failingBatches(c)}, {"Passing batch sizes", spans(c.PassingBatches)},
		{"First wrong node", c.Node}, {backendTest, c.Test},
	}, func(fact [2]string) bool { return fact[1] == "" })
}

// failingBatches keeps the end of the search from being read as the end of the fault.
func failingBatches(c *results.Culprit) string {
	if len(c.Batches) == 0 || len(c.PassingBatches) > 0 && slices.Max(c.PassingBatches) > slices.Max(c.Batches) {
		return spans(c.Batches)
	}
	return spans(c.Batches) + " (no larger batch was tried)"
}

// spans writes sorted numbers as "1-33, 64".
func spans(numbers []int) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		part := strconv.Itoa(numbers[i])
		from := i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if i > from {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
