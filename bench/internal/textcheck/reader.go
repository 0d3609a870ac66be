package textcheck

import (
	"iter"
	"slices"
)

// A reader goes through a text's atoms, and remembers what the clues need of those before.
type reader struct {
	out      *output
	unpaired []bool
	found    []clue

	last      [4]atom  // the latest first
	lately    []string // the line's last atoms
	lastValue string   // the latest word or number
	seen      map[any]int
	read      int // atoms

	scripts    [2]script // the line's latest, and the other before it
	lineHeads  [2]shape
	atomsAbove int // on the line before
	lineBegan  int
	lineAtoms  int
	bare       int // words since a common one
	clause     int // words since a mark or a line break
	functional int // function words in a row
	nameParts  int
}

// shape is an atom without its spelling.
type shape struct {
	kind kind
	gap  gap
	mark string
}

func (a atom) shape() shape {
	if a.kind == mark {
		return shape{mark, a.gap, a.text}
	}
	return shape{kind: a.kind, gap: a.gap}
}

// clues yields each atom with its clues, which are valid until the next.
func (o *output) clues() iter.Seq2[atom, []clue] {
	return func(yield func(atom, []clue) bool) {
		r := &reader{out: o, unpaired: o.unpaired(), seen: map[any]int{}}
		for a := range o.atoms() {
			if !yield(a, r.next(a)) {
				return
			}
		}
	}
}

func (r *reader) next(a atom) []clue {
	r.found = r.found[:0]
	r.layout(a)
	r.recurrence(a)
	r.variety(a)
	r.grammar(a)
	switch {
	case a.isWord():
		r.spelling(a)
		r.seams(a)
		r.scriptChange(a)
		r.afterMark(a)
	case a.kind == digits:
		r.number(a)
		r.afterMark(a)
	case a.kind == mark:
		r.mark(a)
	default:
		r.note(opaqueText, true)
	}
	r.last = [...]atom{a, r.last[0], r.last[1], r.last[2]}
	r.read++
	return r.found
}

func (r *reader) note(c clue, holds bool) {
	if holds {
		r.found = append(r.found, c)
	}
}

// since returns how many atoms ago the key last came, or unlimited.
func (r *reader) since(key any) int {
	const remembered = 1 << 14 // A long text would otherwise have had everything before.
	if len(r.seen) > remembered {
		clear(r.seen)
	}
	at, known := r.seen[key]
	if r.seen[key] = r.read; !known {
		return unlimited
	}
	return r.read - at
}

func (r *reader) layout(a atom) {
	r.note(raggedGap, a.gap == spaces && !r.last[0].isMark(".|:"))
	if a.gap == newLine && r.read > 0 {
		blanks := r.out.runes[r.last[0].end:a.start]
		r.note(lineStart, true)
		r.note(indented, len(blanks) > 2 && blanks[len(blanks)-2] == ' ' || blanks[len(blanks)-1] == '\t')
		r.note(blankLines, count(blanks, oneOf("\n")) > 2)
		r.note(likeLine, a.shape() == r.lineHeads[0] || a.shape() == r.lineHeads[1])
		r.note(evenLines, r.lineAtoms > 2 && r.lineAtoms == r.atomsAbove)
		r.note(scrapLine, r.lineAtoms <= 2 && !r.last[0].isMark("{}[]):"))
	}
	if a.gap == newLine {
		r.lineHeads, r.atomsAbove = [2]shape{a.shape(), r.lineHeads[0]}, r.lineAtoms
		r.lineAtoms, r.clause, r.scripts = 0, 0, [2]script{}
	}
	r.lineAtoms++
}

func (r *reader) recurrence(a atom) {
	const near = 16
	last := r.last
	pair := r.since([2]string{last[0].text, a.text}) < unlimited
	r.note(knownPair, pair)
	r.note(knownTriple, r.since([3]string{last[1].text, last[0].text, a.text}) < unlimited)
	r.note(knownShape, r.since([...]shape{a.shape(), last[0].shape(), last[1].shape(), last[2].shape(), last[3].shape()}) < unlimited &&
		(a.kind == mark || last[0].kind == mark))
	if a.isWord() && !isCommon(a) && len(a.text) > 1 {
		ago := r.since(a.text)
		r.note(echo, ago <= near && a.gap != newLine && last[0].isWord())
		r.note(knownWord, ago > near && ago < unlimited)
	}
	if a.isAlphanumeric() {
		r.note(doubled, a.text == r.lastValue && last[0].isAlphanumeric())
		r.lastValue = a.text
	}
}

// variety looks within a line only, since the lines of a table or a listing are alike by design.
func (r *reader) variety(a atom) {
	const atoms, characters = 16, 64
	if a.gap == newLine {
		r.lately, r.lineBegan = r.lately[:0], a.start
	}
	r.lately = append(r.lately[max(0, len(r.lately)-atoms+1):], a.text)
	if len(r.lately) >= 12 && slices.Contains(r.lately[:len(r.lately)-1], a.text) {
		r.note(fewAtoms, len(slices.Compact(slices.Sorted(slices.Values(r.lately)))) <= 5)
	}
	if a.end-r.lineBegan >= characters && slices.Contains(r.found, knownPair) {
		r.note(fewSequences, 3*len(gramSet(r.out.runes[a.end-characters:a.end])) < characters)
	}
	if letters := r.out.runes[a.start:a.end]; a.kind == lower && len(letters) >= 9 {
		r.note(cyclingWord, len(gramSet(letters)) <= len(letters)-gramLength)
	}
}
