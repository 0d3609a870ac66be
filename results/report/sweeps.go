package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// sweepNotes says what a build's sweeps covered, and how many of its cells have a warning of drift.
func sweepNotes(run *results.Run, build string) (notes []string) {
	var order []string
	widest, warned := map[string]*results.Sweep{}, 0
	for i := range run.Cells {
		c := &run.Cells[i]
		if c.Build != build {
			continue
		}
		if c.Verdict == results.Pass && (c.Numeric.Warns() || sliceNumeric(c).Warns()) {
			warned++
		}
		if s := c.Sweep; s != nil && c.Verdict == results.Pass {
			name := s.Model
			if name == "" {
				name = fmt.Sprintf("the first %d layers of %s", s.Layers, strings.TrimSuffix(c.Model, "-slice"))
			}
			if widest[name] == nil {
				order = append(order, name)
			}
			if widest[name] == nil || s.Places > widest[name].Places {
				widest[name] = s
			}
		}
	}
	if notes = coverageSentences(order, widest); warned > 0 {
		notes = append(notes, fmt.Sprintf("Warning: %d of its cells drift more than a healthy backend should; see their footnotes.", warned))
	}
	return notes
}

// coverageSentences gives one to all the stand-ins that covered the same.
func coverageSentences(order []string, sweeps map[string]*results.Sweep) (sentences []string) {
	var coverages []string
	names := map[string][]string{}
	for _, name := range order {
		s := sweeps[name]
		coverage := fmt.Sprintf("batch sizes %s, and lengths up to %d, in %d prompts", runs(s.Batches), s.Longest, s.Prompts)
		if s.Numeric == nil {
			coverage += ", by known answers alone"
		}
		if names[coverage] = append(names[coverage], name); !slices.Contains(coverages, coverage) {
			coverages = append(coverages, coverage)
		}
	}
	for _, coverage := range coverages {
		sentences = append(sentences, fmt.Sprintf("Swept with %s: %s.", strings.Join(names[coverage], ", "), coverage))
	}
	return sentences
}

// runs writes rising numbers as ranges. Those that stand alone are the steps of a growing prompt, and are left out.
func runs(numbers []int) string {
	var ranges []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		if n > 1 {
			ranges = append(ranges, fmt.Sprintf("%d-%d", numbers[0], numbers[n-1]))
		}
		numbers = numbers[n:]
	}
	return strings.Join(ranges, ", ")
}
