// Package textcheck finds visible corruption in a model's output, with no reference run and no vocabulary.
//
// Two ideas keep false alarms rare. A model that is stuck stays stuck, so repetition that lasts to the end of the text
// is held to a tighter limit than repetition that the text leaves again. And nothing counts that the prompt asked for
// or that the text copies from it.
//
// Salad and soup are found by one method. Each word, number and mark gives clues, which add or take points, and a stretch
// that gathers enough is a finding. TestFitPoints fitted the points to texts that are not in this repository.
//
// A prompt excuses repetition up to twice the number that it asks for. One about passwords, ASCII art, tokens, encodings,
// songs, stammering, word lists or many languages relaxes the matching check. In a prompt of over 600 bytes, such a topic
// counts only near either end.
package textcheck

import (
	"fmt"
	"slices"
)

// Finding is one symptom seen in a text.
type Finding struct {
	Check   string // the check's name, such as "loop"
	Detail  string // what was seen
	Offset  int    // where it began, in characters
	Excerpt string // a short piece of the text, not escaped
}

// symptom is a stretch of the text, in characters, that a rule objects to.
type symptom struct {
	check, detail string
	start, end    int
}

// rules run from the most specific to the least: where two object to the same stretch, the first names it.
var rules = []func(*output, *request) []symptom{
	reservedTokens, replacementChars, listLoops, exactRepeats, blankTail, brokenRun, driftingLoop,
	stutter, gibberish,
}

const (
	excerptLength = 60
	goodStart     = 40 // characters before the first symptom that make it a collapse
)

// Check returns the symptoms in text, earliest first and at most one for each check. The prompt is empty if it is
// unknown. The time taken is linear in the lengths of both.
func Check(prompt, text string) []Finding {
	out, req := newOutput(text), newRequest(prompt)
	if out.start >= out.end {
		return emptyOutput(out, req)
	}
	var kept []symptom
	for _, rule := range rules {
		for _, s := range rule(out, req) {
			if !slices.ContainsFunc(kept, s.repeats) && !req.contains(s.core(out)) {
				kept = append(kept, s)
			}
		}
	}
	slices.SortStableFunc(kept, func(a, b symptom) int { return a.start - b.start })
	var findings []Finding
	for i, s := range kept {
		if i == 0 && s.start-out.start >= goodStart && out.atEnd(s.end) {
			s.detail += fmt.Sprintf("; the text collapses after a good start of %d characters", s.start)
		}
		findings = append(findings, Finding{s.check, s.detail, s.start, out.excerpt(s.start)})
	}
	return findings
}

// repeats reports whether s adds nothing to a symptom found before.
func (s symptom) repeats(earlier symptom) bool {
	shared := min(s.end, earlier.end) - max(s.start, earlier.start)
	return s.check == earlier.check || 2*shared > min(s.end-s.start, earlier.end-earlier.start)
}

// core leaves out the edges, where a rule may have taken in words that surround a quotation.
func (s symptom) core(out *output) []rune {
	edge := (s.end - s.start) / 5
	return out.runes[s.start+edge : s.end-edge]
}

func emptyOutput(out *output, req *request) []Finding {
	if req.about(silenceTopic) {
		return nil
	}
	detail := "the output is empty"
	if len(out.runes) > 0 {
		detail = fmt.Sprintf("the output has %d characters and nothing to read", len(out.runes))
	}
	return []Finding{{Check: "empty", Detail: detail, Excerpt: out.excerpt(0)}}
}
