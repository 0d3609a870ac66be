package textcheck

import "unicode"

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
	unicode.Lao, unicode.Myanmar, unicode.Tibetan, unicode.Georgian, unicode.Armenian, unicode.Ethiopic, unicode.Oriya,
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

// isUnspaced reports whether r is of a script that puts no spaces between words.
func isUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
