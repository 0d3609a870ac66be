package textcheck

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// functionWords are the English words that carry grammar and little else.
var functionWords = wordSet("a an the and or but nor of to in on at by for from with as into about than then so if is are was were be " +
	"been it its this that these those which not has have had")

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

// functionWordSalad finds English that has lost its content words. Real sentences are about half function words.
func functionWordSalad(out *output, req *request) []symptom {
	const needed, reach = 27, 30
	var marks []int
	for i, w := range out.words {
		if functionWords[w.text] && unicode.IsSpace(out.at(w.start-1)) && !out.quoted[w.start] {
			marks = append(marks, i)
		}
	}
	var found []symptom
	for _, g := range clusters(marks, needed, reach) {
		words := out.words[marks[g.start] : marks[g.end-1]+1]
		distinct := map[string]bool{}
		for _, w := range words {
			distinct[w.text] = true
		}
		// A list of such words names each once, and a truth table or a tune uses only a few.
		if len(distinct) < 6 || 6*len(distinct) > 5*len(words) || req.about(wordListTopic) {
			continue
		}
		detail := fmt.Sprintf("%d of %d words are function words such as \"the\" and \"of\"", g.end-g.start, len(words))
		found = append(found, symptom{"word-salad", detail, words[0].start, words[len(words)-1].end})
	}
	return found
}

// contentWordSalad finds a text that ends in a string of words with no punctuation and no short word of any language.
// A list of keywords looks the same, so the string has to go round in circles, or answer a prompt that wanted prose.
func contentWordSalad(out *output, req *request) []symptom {
	const circling, rambling = 16, 30
	words := lastWords(out, " ", func(w word) bool { return isContentWord(out, w) })
	if len(words) < circling || out.inCode(words[0].start) || req.about(wordListTopic) || req.about(randomTopic) ||
		req.repetition.largest >= circling || req.repetition.times >= 3 {
		return nil
	}
	start := words[0].start
	wantsProse := isEnglish(req.instruction) && out.at(start-2) != ':'
	if (len(words) < rambling || !wantsProse) && !goesInCircles(out, words) {
		return nil
	}
	return []symptom{{"word-salad", fmt.Sprintf("the last %d words have no grammar or punctuation", len(words)), start, out.end}}
}

// lastWords returns the words that end the text with only the joint between them. The very last may be cut short,
// so it need not satisfy keep.
func lastWords(out *output, joint string, keep func(word) bool) []word {
	first := len(out.words) - 1
	if first < 0 || !out.atEnd(out.words[first].end) {
		return nil
	}
	for first > 0 && out.slice(out.words[first-1].end, out.words[first].start) == joint && keep(out.words[first-1]) {
		first--
	}
	return out.words[first:]
}

// goesInCircles reports whether long words keep coming back, whole and in parts.
func goesInCircles(out *output, words []word) bool {
	var letters []rune
	distinct := map[string]bool{}
	for _, w := range words {
		letters = append(letters, out.runes[w.start:w.end]...)
		distinct[w.text] = true
	}
	return len(letters) >= 7*len(words) && 10*len(distinct) <= 9*len(words) && 5*len(gramSet(letters)) <= 3*len(letters)
}

func isContentWord(out *output, w word) bool {
	return w.end-w.start >= 3 && scriptOf(out.at(w.start)) == latin && !functionWords[w.text]
}

var questionWords = wordSet("what why how who when where you me please explain describe tell write hello hi")

func isEnglish(instruction string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(instruction, func(r rune) bool { return !isLetter(r) }), func(w string) bool {
		return questionWords[w] || len(w) > 2 && functionWords[w]
	})
}

// runawayName finds a text that ends inside an identifier far longer than anyone writes.
func runawayName(out *output, req *request) []symptom {
	const needed = 32
	words := lastWords(out, "_", func(word) bool { return true })
	if len(words) < needed || strings.Contains(req.instruction, "snake") || strings.Contains(req.instruction, "underscore") {
		return nil
	}
	return []symptom{{"word-salad", fmt.Sprintf("the text ends in one name made of %d words", len(words)), words[0].start, out.end}}
}
