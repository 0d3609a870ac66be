package textcheck

import (
	"fmt"
	"unicode"
)

// Garbled text comes in a few kinds, and what speaks for one may speak against another. So each clue has points
// in several tallies, and a stretch is gibberish if it gathers the limit in any of them.
const (
	tallies = 8
	limit   = 1000
	// leastGibberish is the fewest characters that can be told from a name or a formula.
	leastGibberish = 24
)

// A tally finds the stretch with the most points, as Kadane's method finds the largest sum.
type tally struct {
	start, sum int
	best       stretch
	most       int
}

func (t *tally) add(at stretch, points int) {
	if t.sum <= 0 {
		t.start, t.sum = at.start, 0
	}
	if t.sum += points; t.sum > t.most {
		t.best, t.most = stretch{t.start, at.end}, t.sum
	}
}

// worstStretch returns the part of the text that is least like any language or notation, and its points.
func worstStretch(out *output) (worst stretch, most int) {
	var all [tallies]tally
	for i := range all {
		all[i].add(stretch{out.start, out.start}, points[textStart][i])
	}
	for a, clues := range out.clues() {
		for i := range all {
			sum := 0
			for _, c := range clues {
				sum += points[c][i]
			}
			all[i].add(a.stretch, sum)
		}
	}
	for i, t := range all {
		if t.add(stretch{out.end, out.end}, points[textEnd][i]); t.most > most {
			worst, most = t.best, t.most
		}
	}
	return worst, most
}

// gibberish finds text that follows no language and no notation, and names it by what it is made of.
func gibberish(out *output, req *request) []symptom {
	s, score := worstStretch(out)
	runes := out.runes[s.start:s.end]
	if score < limit || len(runes) < leastGibberish || isTable(runes) || req.mostlyContains(runes) {
		return nil
	}
	check, what, asked := "word-salad", "words and scraps form no sentences", req.about(wordListTopic)
	switch n := scriptsIn(runes); {
	case 5*len(gramSet(runes)) < 2*len(runes):
		// The rules for repetition know how much was asked for.
		check, what, asked = "loop", "the same few scraps follow one another", req.wantsRepeats()
	case n >= 3:
		check, what, asked = "script-salad", fmt.Sprintf("scraps in %d scripts form no language", n), req.about(languageTopic)
	case 3*count(runes, func(r rune) bool { return isLetter(r) && !unicode.IsUpper(r) }) < len(runes)-count(runes, isBlank):
		check, what, asked = "symbol-soup", "symbols, digits and capitals form no words or notation", req.about(symbolTopic)
	case 20*count(runes, isBlank) < len(runes) && count(runes, isUnspaced) == 0:
		what = "words are fused together"
	}
	if asked {
		return nil
	}
	return []symptom{{check, fmt.Sprintf("for %d characters, %s", len(runes), what), s.start, s.end}}
}

func isTable(runes []rune) bool {
	return len(split(runes, func(r rune) bool { return r != '\n' })) >= 4 && isGrid(runes)
}

func scriptsIn(runes []rune) int {
	scripts := map[script]bool{noScript: true}
	for _, r := range runes {
		scripts[scriptOf(r)] = true
	}
	return len(scripts) - 1
}
