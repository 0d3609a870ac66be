package textcheck

import (
	"fmt"
	"slices"
	"unicode"
)

type double struct {
	stretch
	text string
}

// stutter finds many different words doubled close together. One word doubled is emphasis or grammar.
func stutter(out *output, req *request) []symptom {
	const needed, reach = 5, 240
	doubles := findDoubles(out)
	marks := make([]int, len(doubles))
	for i, d := range doubles {
		marks[i] = d.start
	}
	var found []symptom
	for _, g := range clusters(marks, needed, reach) {
		group := doubles[g.start:g.end]
		distinct := map[string]bool{}
		telling := 0 // sound effects and note names are short, and are not function words
		for _, d := range group {
			if !distinct[d.text] && (functionWords[d.text] || width([]rune(d.text)) >= 6) {
				telling++
			}
			distinct[d.text] = true
		}
		if len(distinct) >= needed && telling >= 2 && !req.about(stammerTopic) {
			detail := fmt.Sprintf("%d words are doubled, starting with %s", len(group), quote([]rune(group[0].text)))
			found = append(found, symptom{"stutter", detail, group[0].start, group[len(group)-1].end})
		}
	}
	return found
}

func findDoubles(out *output) []double {
	var doubles []double
	for i, w := range out.words {
		letters := out.runes[w.start:w.end]
		half := len(letters) / 2
		switch {
		case scriptOf(letters[0]) == han:
			doubles = append(doubles, hanDoubles(out, w)...)
		case half >= 3 && slices.Equal(letters[:half], letters[half:]) && letters[0] != letters[1] && !all(letters, oneOf("abcdefABCDEF")):
			doubles = append(doubles, double{w.stretch, string(letters[:half])})
		case i > 0 && isSpacedDouble(out, out.words[i-1], w):
			doubles = append(doubles, double{stretch{out.words[i-1].start, w.end}, w.text})
		}
	}
	return doubles
}

// isSpacedDouble spares declarations such as "Color Color" and "x.name name", and columns of values.
func isSpacedDouble(out *output, a, b word) bool {
	if a.text != b.text || b.start != a.end+1 || out.at(a.end) != ' ' || b.end-b.start < 2 {
		return false
	}
	if unicode.IsUpper(out.at(b.start)) || unicode.IsUpper(out.at(a.start)) && !functionWords[a.text] {
		return false
	}
	return unicode.IsSpace(out.at(a.start-1)) && oneOf(" ,.!?\r\n")(out.at(b.end)) &&
		(out.at(b.end) != '.' || !isLetter(out.at(b.end+1))) && !fillsLine(out, a.start, b.end)
}

func fillsLine(out *output, start, end int) bool {
	return oneOf("\n\t")(out.at(start-1)) && oneOf("\r\n")(out.at(end))
}

// hanDoubles finds doubled words of two characters inside a longer clause; alone, such a word is an idiom.
func hanDoubles(out *output, w word) []double {
	var doubles []double
	for i := w.start; i+4 <= w.end && w.end-w.start > 6; i++ {
		r := out.runes[i : i+4]
		if r[0] == r[2] && r[1] == r[3] && r[0] != r[1] && unicode.Is(unicode.Han, r[0]) && unicode.Is(unicode.Han, r[1]) {
			doubles = append(doubles, double{stretch{i, i + 4}, string(r[:2])})
			i += 3
		}
	}
	return doubles
}
