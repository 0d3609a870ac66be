package textcheck

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// idioms are pairs of different marks that belong together.
var idioms = wordSet(`() [] {} ), ). ); ): )] )} ){ )( )[ ]( ][ ], ]. ]; ]) ]} ]: }, }; }) }] }{ }. ({ ([ [{ [( (( )) [[ ]] {{ }} ` +
	`(" ") (' ') [" "] [' '] {" "} {' '} ", ', ". '. ": ': "; '; :" ," ." ?" !" .' ,' =" =' "> :{ :[ ,{ ,[ ,- (- [- =- :- ` +
	`-> => <= >= != := += -= *= /= |= <- </ /> >< <! /* */ #! ![ (* (& (! ${ $( :/ ./ ~/ .) ?) !) ?! %) %, %. (% "% "/ "- "< "$ ` +
	`*: :* *. .* *, |- -| -: :| |: \( \) \[ \] \{ \} \" ^{ _{ }^ }_ )^ {\ (\ }\ )\ =\ +\ -\ ,\ $\ }$ )$ $. $, $- }= )= }+ )+ }- )- {- =( )/ /( )* *(`)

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

func isCommon(a atom) bool {
	return functionWords[a.text] || commonWords[a.text] || a.kind == signs && strings.ContainsFunc(a.text, commonSigns)
}

// breaksPhrase reports whether English grammar forbids an atom after a function word.
func breaksPhrase(word string, a atom) bool {
	closing := a.isMark(",.;:!?)")
	switch {
	case determiners[word]:
		return closing || links[a.text] || determiners[a.text]
	case links[word]:
		return a.text == word || a.text == "of" || closing && (word == "of" || word == "and")
	}
	return word == "a" && (determiners[a.text] || a.text == "of")
}

func (r *reader) phrasing(a atom, english bool) {
	if before := r.last[0].text; r.functional > 0 {
		broken := breaksPhrase(before, a)
		r.note(brokenPhrase, broken)
		r.note(soundPhrase, !broken && a.gap == space && a.isWord() && (!english || links[before] && determiners[a.text]))
	}
	if r.functional++; !english {
		r.functional = 0
	}
	r.note(functionRun, r.functional >= 4)
}

func (r *reader) grammar(a atom) {
	before := r.last[0]
	// A part of a fused word is no word, and a small letter in a formula is no article.
	alone := a.isWord() && (a.kind == signs || (a.gap != glued || before.kind == mark) && !isAlphanumeric(r.out.at(a.end)))
	english := alone && functionWords[a.text] && (len(a.text) > 1 || a.gap != glued && r.out.at(a.end) == ' ')
	r.phrasing(a, english)
	if !a.isWord() {
		if a.kind == mark && (a.gap != glued || !isLetter(r.out.at(a.end)) || a.text[0] > unicode.MaxASCII) {
			r.clause = 0
		}
		return
	}
	common := english || alone && !functionWords[a.text] && isCommon(a)
	if r.bare++; common {
		r.bare = 0
	}
	r.clause++
	r.note(englishWord, english)
	r.note(commonWord, common && !english)
	r.note(bareWord, r.bare > 8 && before.isWord() && (a.script == latin || a.script == han))
	r.note(bareEnglish, r.bare > 4 && before.isWord() && looksEnglish(a.text))
	r.note(breathless, r.clause > 16 && (a.kind != signs || a.script == han))
	r.note(endlessClause, r.clause > 40 && (a.kind != signs || a.script == han))
}

func (r *reader) spelling(a atom) {
	letters, before := a.end-a.start, r.last[0]
	r.note(capitalWord, a.kind == title)
	r.note(midCapital, a.kind == title && a.gap == space && before.kind == lower && r.bare > 1)
	r.note(capitalPair, a.kind == title && a.gap == space && before.kind == title)
	r.note(allCapitals, a.kind == upper && letters > 1)
	r.note(loneCapital, a.kind == upper && letters == 1 && a.script == latin)
	if a.script != latin {
		return
	}
	r.note(plainWord, a.kind == lower && r.bare > 0 && letters > 2)
	r.note(shortWord, a.kind == lower && r.bare > 0 && letters <= 2)
	r.note(longWord, a.kind != upper && letters >= 13)
	r.note(overlongWord, a.kind == lower && a.gap == glued && before.end-before.start == longestWord && letters > 5)
	r.note(unspeakable, a.kind != upper && isUnspeakable(a.text))
	if i := strings.IndexFunc(a.text, func(c rune) bool { return c > unicode.MaxASCII }); i >= 0 {
		known := r.since([]rune(a.text[i:])[0]) < unlimited
		r.note(newAccent, !known)
		r.note(knownAccent, known)
	}
}

func (r *reader) seams(a atom) {
	before := r.last[0]
	if a.gap != glued || before.kind == mark && before.text != "_" {
		r.nameParts = 0
	} else if before.kind == mark {
		r.nameParts++
		r.note(runawayName, r.nameParts >= 12)
	}
	if a.gap != glued || a.kind == signs {
		return
	}
	r.note(digitSeam, before.kind == digits && a.script == latin)
	if !before.isWord() || before.script != a.script {
		return
	}
	r.note(capitalsSeam, before.kind == upper && a.kind == lower)
	if a.kind != lower {
		named := r.inName(a)
		r.note(nameSeam, named)
		r.note(caseSeam, !named)
	}
}

// inName reports whether the letters around an atom end, within a name's length, at a mark that code has there.
func (r *reader) inName(a atom) bool {
	const longestName = 40
	start, end := a.start, a.end
	for start > a.end-longestName && isAlphanumeric(r.out.at(start-1)) {
		start--
	}
	for end < start+longestName && isAlphanumeric(r.out.at(end)) {
		end++
	}
	return end-start < longestName && (oneOf("._(\"'<*&/:[$-\t")(r.out.at(start-1)) || oneOf("(_=:;\"'<>)[,\n")(r.out.at(end)) || r.out.at(end+1) == '=')
}

func (r *reader) scriptChange(a atom) {
	before := r.last[0]
	switch {
	case a.script == noScript: // a rare one
		r.note(sameScript, before.isWord() && before.script == noScript)
	case a.script == greek && a.end-a.start == 1: // A Greek letter alone is mathematics.
	case a.script == r.scripts[0]:
		r.note(sameScript, a.script != latin && a.script != han)
		r.note(sameSigns, a.script == han)
	default:
		joins := a.kind == signs || before.kind == signs || a.script == hangul
		if before.isWord() && before.script != a.script {
			r.note(scriptSeam, a.gap == glued && !joins)
			r.note(signSeam, a.gap == glued && joins)
			r.note(scriptSwitch, a.gap == space)
			third := r.scripts[1] != noScript && r.scripts[1] != a.script
			r.note(thirdScript, third)
			r.note(scriptTurn, third && r.since([...]script{a.script, r.scripts[0], r.scripts[1]}) <= 8)
		}
		r.scripts = [2]script{a.script, r.scripts[0]}
	}
}

func (r *reader) afterMark(a atom) {
	m, before := r.last[0], r.last[1]
	if m.kind != mark {
		return
	}
	attached := m.gap == glued && (before.kind != mark || before.isMark(`)"'*”`))
	if a.gap == glued {
		r.note(markInWord, m.isMark(",;!?)]}%#&@") && (a.kind != digits || before.kind != digits || m.text != ","))
		r.note(joint, m.isMark("._-/:'’") && m.gap == glued && before.isAlphanumeric() && (a.kind == before.kind || a.kind == lower))
		r.note(escape, m.text == `\` && a.kind == lower)
		r.note(clauseEnd, attached && m.isMark("，。、；：！？་"))
		return
	}
	r.note(clauseEnd, attached && m.isMark(",;:،।。"))
	r.note(sentenceStart, attached && m.isMark(".!?") && (a.kind != lower || a.script != latin))
	r.note(smallStart, m.isMark(".!?") && a.kind == lower && a.script == latin)
	r.note(operator, a.gap == space && m.gap != glued && m.isMark("=+-*/<>|×·–—→•"))
}

func (r *reader) number(a atom) {
	before := r.last[0]
	r.note(number, true)
	r.note(digitSeam, a.gap == glued && before.script == latin)
	r.note(numberRow, a.gap != newLine && before.kind == digits)
	r.note(numberList, before.isMark(",") && r.last[1].kind == digits)
}

func (r *reader) mark(a atom) {
	const lately, stops = 24, ",.;，。；、"
	before, fresh := r.last[0], r.since(a.text) > lately
	r.note(anyMark, true)
	r.note(markRun, a.end-a.start >= 3)
	r.note(longRun, a.end-a.start >= 8 && (!isRuler(r.out.runes[a.start]) || a.gap == glued && !before.isMark("|+:")))
	r.note(freshMark, fresh && !a.isMark(".,"))
	r.note(rareSymbol, fresh && a.text[0] > unicode.MaxASCII && !unicode.IsPunct(r.out.runes[a.start]))
	r.note(looseMark, a.gap != glued && a.isMark(stops) && a.end-a.start == 1)
	r.note(brokenClause, a.isMark(stops) && (before.isMark(",;，；、([{") || a.end-a.start > 1 && a.text != "."))
	r.note(spacedMarks, before.kind == mark && before.gap != glued && (a.gap == space || a.gap == spaces) && !before.isMark("|=") && !a.isMark("|"))
	if a.gap == glued && before.kind == mark && len(before.text+a.text) == 2 {
		known := idioms[before.text+a.text]
		r.note(idiom, known)
		r.note(oddMarks, !known)
	}
	if a.isMark(`()[]{}"`) {
		lone, closing := r.unpaired[a.start], a.isMark(")]}")
		r.note(pairedMark, !lone)
		r.note(unopened, lone && closing)
		r.note(unclosed, lone && !closing)
	}
}
