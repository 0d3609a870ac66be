package textcheck

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// driftingLoop finds a text that ends in a loop whose turns differ a little. It measures variety: the share of
// four-letter sequences that are new. Prose in any script stays above a half over these lengths.
func driftingLoop(out *output, req *request) []symptom {
	var letters []rune
	var where []int
	for i, r := range out.runes {
		if isLetter(r) {
			letters, where = append(letters, unicode.ToLower(r)), append(where, i)
		}
	}
	for _, window := range []int{100, 160, 400} {
		first := len(letters) - window
		if first < 0 || !out.atEnd(where[len(where)-1]+4) {
			break
		}
		tail := out.runes[where[first]:out.end]
		grams := gramSet(letters[first:])
		if 100*len(grams) > window*varietyLimit(tail, window, req) {
			continue
		}
		start := where[loopStart(letters, first, grams)]
		unit, n := commonestWord(out, start)
		if req.askedFor(unit, n) || req.about(oneWordTopic) && req.hasWordsOf(unit) {
			return nil
		}
		detail := fmt.Sprintf("the last %d characters cycle through the same words, with %s %d times", out.end-start, quote(unit), n)
		return []symptom{{"loop", detail, start, out.end}}
	}
	return nil
}

const gramLength = 4

func gramSet(letters []rune) map[uint64]bool {
	grams := map[uint64]bool{}
	for i := 0; i+gramLength <= len(letters); i++ {
		grams[hash(letters[i:i+gramLength])] = true
	}
	return grams
}

// varietyLimit returns the percentage of new sequences at or under which this tail is a loop, or 0 if it is not prose.
func varietyLimit(tail []rune, window int, req *request) int {
	words := len(split(tail, isLetter))
	separators := count(tail, oneOf(",;\n、，"))
	stops := count(tail, func(r rune) bool { return !isLetter(r) && r != ' ' })
	lines := count(tail, oneOf("\n"))
	switch {
	case 25*count(tail, func(r rune) bool { return unicode.IsDigit(r) || oneOf("{}[]()<>|=\\/\t\"_*:")(r) }) > len(tail),
		2*count(tail, unicode.IsUpper) > window, 2*window < len(tail), 4*separators > 3*words && words > 10 && width(tail) == len(tail),
		words < 4 && all(tail, func(r rune) bool { return r <= unicode.MaxASCII }),
		req.about(verseTopic), req.about(randomTopic):
		return 0
	case window >= 400 && lines > 4:
		return 12
	case lines > window/80:
		return 0
	case window >= 400 && hasRepeatedClauses(tail):
		return 25
	case window >= 160 && stops <= 1 && !req.about(wordListTopic):
		return 45
	case hasRepeatedClauses(tail) || separators < words/8:
		return 20
	}
	return 0
}

// hasRepeatedClauses tells a loop from an enumeration, such as numbers in words, whose clauses are alike but all differ.
func hasRepeatedClauses(tail []rune) bool {
	clauses := strings.FieldsFunc(strings.ToLower(string(tail)), oneOf(".,;!?\n。，、！？"))
	for i, c := range clauses {
		clauses[i] = strings.TrimSpace(c)
	}
	total := len(clauses)
	slices.Sort(clauses)
	return 5*len(slices.Compact(clauses)) <= 3*total
}

// loopStart walks back from the tail for as long as the text is made of the tail's sequences.
func loopStart(letters []rune, first int, grams map[uint64]bool) int {
	const patience = 12
	for i := first - 1; i >= 0 && first-i <= patience; i-- {
		if grams[hash(letters[i:i+gramLength])] {
			first = i
		}
	}
	return first
}

func commonestWord(out *output, from int) ([]rune, int) {
	tally := map[string]int{}
	top := ""
	for _, w := range out.words {
		if w.end > from {
			if tally[w.text]++; tally[w.text] > tally[top] {
				top = w.text
			}
		}
	}
	return []rune(top), tally[top]
}
