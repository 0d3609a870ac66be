package textcheck

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// symbolSoup finds long stretches without words that follow no notation. Regular expressions, formulas and dense code
// are as rich in symbols, but their brackets pair up; encoded data keeps to an alphabet or a grid.
func symbolSoup(out *output, req *request) []symptom {
	const window, step = 96, 16
	var soups []stretch
	var stray []bool
	for end := out.start + window; end < out.end+step; end += step {
		s := stretch{min(end, out.end) - window, min(end, out.end)}
		if s.start < out.start || out.quoted[s.start] && out.quoted[s.end-1] || !isWordless(out.runes[s.start:s.end]) {
			continue
		}
		if stray == nil {
			stray = strayBrackets(out.runes)
		}
		if isSoup(out.runes[s.start:s.end], stray[s.start:s.end]) && !req.about(symbolTopic) {
			soups = extend(soups, s)
		}
	}
	var found []symptom
	for _, s := range soups {
		// Soup that the text recovers from has to be long to be told from a key or a table of characters.
		if isGrid(out.runes[s.start:s.end]) || s.end < out.end-window && s.end-s.start < 3*window {
			continue
		}
		detail := fmt.Sprintf("%d characters of symbols, digits and capitals form no words or notation", s.end-s.start)
		found = append(found, symptom{"symbol-soup", detail, s.start, s.end})
	}
	return found
}

func isWordless(window []rune) bool {
	inWords, run := 0, 0
	for _, r := range window {
		switch run++; {
		case !isLetter(r) || unicode.IsUpper(r):
			run = 0
		case run == 3:
			inWords += 3
		case run > 3:
			inWords++
		}
	}
	return 8*inWords <= len(window) && 4*count(window, unicode.IsSpace) <= len(window)
}

// strayBrackets marks each closing bracket that does not close the latest open one.
func strayBrackets(runes []rune) []bool {
	stray := make([]bool, len(runes))
	var open []int
	for i, r := range runes {
		if i > 0 && runes[i-1] == '\\' {
			continue
		}
		if kind := strings.IndexRune("([{", r); kind >= 0 {
			open = append(open, kind)
		} else if kind := strings.IndexRune(")]}", r); kind >= 0 {
			stray[i] = len(open) == 0 || open[len(open)-1] != kind
			open = open[:max(0, len(open)-1)]
		}
	}
	return stray
}

// notation matches what regular expressions, escapes, quoted lists and drawings have and chance rarely makes.
var notation = regexp.MustCompile(`\(\?[:=!<]|[0aA]-[9zZfF]\]|\\[dswx]\S*\\[dswx]|["'], ?["']|    |\x1b|!"#\$%|!@#\$%`)

func isPunctuation(r rune) bool {
	return r > ' ' && r < unicode.MaxASCII && !isAlphanumeric(r)
}

func isSoup(window []rune, stray []bool) bool {
	var tally [unicode.MaxASCII]int
	marks, kinds, recurring, strays := 0, 0, 0, 0
	for i, r := range window {
		if stray[i] {
			strays++
		}
		if !isPunctuation(r) {
			continue
		}
		marks++
		switch tally[r]++; tally[r] {
		case 1:
			kinds++
		case 2:
			recurring++
		}
	}
	var soup bool
	switch {
	case count(window, oneOf("\n")) > 2 || 4*marks < len(window):
		soup = isLetterSoup(window)
	case count(window, isAlphanumeric) == 0:
		soup = recurring >= 5 && !all(window, oneOf("+-<>[]., \r\n")) && !all(window, oneOf("[]()!+{}, \r\n")) &&
			!all(window, func(r rune) bool { return isRuler(r) || oneOf("<>\r\n")(r) })
	default:
		soup = kinds >= 8 && strays >= 4 || kinds >= 15 && recurring >= 10 && strays >= 1 || kinds >= 18 && recurring >= 12
	}
	return soup && !notation.MatchString(string(window))
}

// isLetterSoup finds a handful of capitals and digits in ragged groups. Codes and hashes use more characters, or even groups.
func isLetterSoup(window []rune) bool {
	capitals, digits := count(window, unicode.IsUpper), count(window, unicode.IsDigit)
	if 3*capitals < len(window) || 10*digits < len(window) || count(window, isPunctuation) > len(window)/12 {
		return false
	}
	alphabet := map[rune]bool{}
	var lengths []int
	for _, g := range split(window, isAlphanumeric) {
		lengths = append(lengths, g.end-g.start)
		for _, r := range window[g.start:g.end] {
			alphabet[r] = true
		}
	}
	slices.Sort(lengths)
	return len(alphabet) <= 10 && len(slices.Compact(lengths)) >= 6 && count(window, oneOf("ABCDEFX")) < capitals
}
