package textcheck

import (
	"iter"
	"regexp"
	"strings"
	"unicode"
)

// An atom is the least piece of text that gives a clue: a word or a part of a fused one, a number or a mark.
type atom struct {
	stretch
	kind   kind
	gap    gap // what parts it from the atom before
	script script
	text   string // in lower case; one character for a run of marks
}

type kind int

const (
	nothing kind = iota // before the text
	lower               // or of a script without capitals
	title
	upper
	signs // a word's worth of a script without spaces
	digits
	mark
	opaque // an address, a hash or quoted code, which may hold anything
)

type gap int

const (
	glued gap = iota
	space
	spaces
	newLine
)

func (a atom) isWord() bool { return a.kind >= lower && a.kind <= signs }

func (a atom) isAlphanumeric() bool { return a.isWord() || a.kind == digits }

func (a atom) isMark(set string) bool { return a.kind == mark && strings.Contains(set, a.text) }

func (o *output) atoms() iter.Seq[atom] {
	return func(yield func(atom) bool) {
		searched := 0 // no opaque atom begins before this
		for at := o.start; at < o.end; {
			a := atom{gap: newLine}
			for a.start = at; isBlank(o.runes[a.start]); {
				a.start++
			}
			if at > o.start {
				a.gap = gapOf(o.runes[at:a.start])
			}
			if a.start >= searched {
				a.end, searched = o.opaqueEnd(a.start)
			}
			if a.kind = opaque; a.end <= a.start {
				o.readAtom(&a)
			}
			if at = a.end; !yield(a) {
				return
			}
		}
	}
}

func gapOf(blanks []rune) gap {
	if count(blanks, oneOf("\n")) > 0 {
		return newLine
	}
	return min(gap(count(blanks, unicode.IsSpace)), spaces)
}

// longestWord is where a word is cut, so that a longer one gives a clue for each further part.
const longestWord = 16

func (o *output) readAtom(a *atom) {
	first := o.runes[a.start]
	a.end = a.start + 1
	take := func(most int, keep func(rune) bool) {
		for a.end < min(o.end, a.start+most) && keep(o.runes[a.end]) {
			a.end++
		}
	}
	a.script = scriptOf(first)
	inWord := func(r rune) bool { return scriptOf(r) == a.script && isLetter(r) || unicode.IsMark(r) }
	switch {
	case unicode.IsDigit(first):
		a.kind = digits
		take(unlimited, unicode.IsDigit)
	case !isLetter(first):
		a.kind, a.text = mark, string(first)
		take(unlimited, func(r rune) bool { return r == first && !isBracket(r) })
		return
	case isUnspaced(first) || a.script == han:
		if a.kind = signs; a.script == han {
			take(2, inWord)
		} else {
			take(6, inWord)
		}
	case unicode.IsUpper(first) && !unicode.IsLower(o.at(a.end)):
		a.kind = upper
		take(unlimited, func(r rune) bool {
			return inWord(r) && unicode.IsUpper(r) && (a.end-a.start < 2 || !unicode.IsLower(o.at(a.end+1)) || !unicode.IsLower(o.at(a.end+2)))
		})
	default:
		if a.kind = lower; unicode.IsUpper(first) {
			a.kind = title
		}
		take(longestWord, func(r rune) bool { return inWord(r) && !unicode.IsUpper(r) })
	}
	a.text = strings.ToLower(o.slice(a.start, a.end))
}

func isBracket(r rune) bool { return strings.ContainsRune("()[]{}", r) }

var address = regexp.MustCompile(`^(https?|ftp|file)://`)

// opaqueEnd returns where an opaque atom that begins at start ends, or else how far on the next may begin.
func (o *output) opaqueEnd(start int) (end, next int) {
	reach := func(keep func(i int) bool) int {
		i := start
		for i < o.end && keep(i) {
			i++
		}
		return i
	}
	if o.quoted[start] {
		end = reach(func(i int) bool { return o.quoted[i] })
		// Two stray backticks must not hide the garbage between them.
		if end-start <= longestSpan || o.slice(start, start+3) == "```" {
			return end, end
		}
		return 0, end
	}
	end = reach(func(i int) bool { return isEncoding(o.runes[i]) })
	switch {
	case o.at(end) == ':' && address.MatchString(o.slice(start, min(end+3, o.end))):
		end = reach(func(i int) bool {
			return o.runes[i] > ' ' && o.runes[i] < unicode.MaxASCII && !oneOf(`)"'>`)(o.runes[i])
		})
	case !isEncoded(o.runes[start:end]):
		return 0, end
	}
	return end, end
}

const longestSpan = 100

func isEncoding(r rune) bool { return r < unicode.MaxASCII && (isAlphanumeric(r) || oneOf("+/-_")(r)) }

var hex = regexp.MustCompile(`^(\pL+[-_])?(0x)?([0-9a-f-]{4,}|[0-9A-F-]{4,64})$`)

// isEncoded tells hex and base64 from fused words, which have longer parts, and from soup, which has few characters or more marks.
func isEncoded(runes []rune) bool {
	if len(runes) >= 4 && count(runes, unicode.IsDigit) > 0 && count(runes, isLetter) > 0 && hex.MatchString(string(runes)) {
		return true
	}
	small, parts := count(runes, unicode.IsLower), len(split(runes, unicode.IsLower))
	return len(runes) >= 20 && 5*small >= len(runes) && small < 3*parts && 5*count(runes, unicode.IsUpper) >= len(runes)
}

// unpaired marks each bracket that has no partner, but for those that may find one past the end of the text,
// and the last straight quotation mark of a line that has an odd number.
func (o *output) unpaired() []bool {
	const stillOpen = 40
	lone := make([]bool, len(o.runes))
	var open []int
	quote := -1
	for i, r := range o.runes {
		switch closes := strings.IndexRune(")]}", r); {
		case r == '"' && quote < 0:
			quote, lone[i] = i, true
		case r == '"':
			quote, lone[quote] = -1, false
		case r == '\n':
			quote = -1
		case closes < 0 && isBracket(r):
			open, lone[i] = append(open, i), i < o.end-stillOpen
		case closes < 0:
		case len(open) > 0 && o.runes[open[len(open)-1]] == rune("([{"[closes]):
			lone[open[len(open)-1]] = false
			open = open[:len(open)-1]
		case len(open) == 0 && o.at(i-1) == ' ' && o.at(i-2) == ' ': // A piece of code may begin within a block.
		default:
			lone[i], open = true, open[:max(0, len(open)-1)]
		}
	}
	return lone
}
