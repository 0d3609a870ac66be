package textcheck

import (
	"fmt"
	"unicode"
)

type script int

const (
	noScript script = iota
	latin
	han // with the kana, which Japanese mixes with it
	hangul
	greek
	firstOther
)

var otherScripts = []*unicode.RangeTable{
	unicode.Cyrillic, unicode.Arabic, unicode.Hebrew, unicode.Thai, unicode.Devanagari, unicode.Bengali, unicode.Tamil,
	unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Gujarati, unicode.Gurmukhi, unicode.Sinhala, unicode.Khmer,
	unicode.Lao, unicode.Myanmar, unicode.Tibetan, unicode.Georgian, unicode.Armenian, unicode.Ethiopic,
}

func scriptOf(r rune) script {
	switch {
	case !isLetter(r):
		return noScript
	case r <= unicode.MaxASCII || unicode.Is(unicode.Latin, r):
		return latin
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || r == 'ー':
		return han
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case unicode.Is(unicode.Greek, r):
		return greek
	}
	for i, table := range otherScripts {
		if unicode.Is(table, r) {
			return firstOther + script(i)
		}
	}
	return noScript
}

// piece is a stretch in one script, with any spaces and punctuation inside it.
type piece struct {
	stretch
	script script
	abrupt bool // at most a space parts it from the piece before
}

func findPieces(out *output) []piece {
	var pieces []piece
	for i, r := range out.runes {
		s := scriptOf(r)
		// A Greek letter alone is mathematics.
		if s == noScript || s == greek && scriptOf(out.at(i-1)) != greek && scriptOf(out.at(i+1)) != greek {
			continue
		}
		n := len(pieces)
		if n > 0 && pieces[n-1].script == s {
			pieces[n-1].end = i + 1
			continue
		}
		abrupt := n > 0 && (pieces[n-1].end == i || pieces[n-1].end == i-1 && out.at(i-1) == ' ')
		pieces = append(pieces, piece{stretch{i, i + 1}, s, abrupt})
	}
	return pieces
}

const saladPieces = 16

// scriptSalad finds text that keeps jumping among three or more scripts in mid-line. Bilingual text uses two, and a
// list of translations sets its entries apart and visits each script once.
func scriptSalad(out *output, req *request) []symptom {
	pieces := findPieces(out)
	var salads []stretch
	for i := 0; i+saladPieces <= len(pieces); i++ {
		if isSalad(out, pieces[i:i+saladPieces]) && !req.about(languageTopic) {
			salads = extend(salads, stretch{i, i + saladPieces})
		}
	}
	var found []symptom
	for _, s := range salads {
		scripts := map[script]bool{}
		for _, p := range pieces[s.start:s.end] {
			scripts[p.script] = true
		}
		// The first piece may be the whole of a good start.
		start, end := max(pieces[s.start].start, pieces[s.start].end-8), pieces[s.end-1].end
		detail := fmt.Sprintf("the text switches %d times among %d scripts", s.end-s.start-1, len(scripts))
		found = append(found, symptom{"script-salad", detail, start, end})
	}
	return found
}

func isSalad(out *output, pieces []piece) bool {
	const reach = 240
	start, end := pieces[1].start, pieces[len(pieces)-1].start
	if end-start > reach || out.quoted[start] {
		return false
	}
	var visits [32]int
	abrupt, scripts, recurring := 0, 0, 0
	for _, p := range pieces {
		if p.abrupt {
			abrupt++
		}
		switch visits[p.script]++; visits[p.script] {
		case 1:
			scripts++
		case 2:
			recurring++
		}
	}
	// Korean and Japanese text can hold Latin, Han and Hangul together.
	if scripts == 3 && visits[han] > 0 && visits[hangul] > 0 && visits[latin] > 0 {
		return false
	}
	return abrupt >= 12 && recurring >= 3 && scripts <= 9 && count(out.runes[start:end], oneOf("\n")) <= 1 && !takesTurns(pieces)
}

// takesTurns reports whether the scripts come in a fixed order, as in a glossary.
func takesTurns(pieces []piece) bool {
	for period := 3; period <= 6; period++ {
		i := period
		for i < len(pieces) && pieces[i].script == pieces[i-period].script {
			i++
		}
		if i == len(pieces) {
			return true
		}
	}
	return false
}
