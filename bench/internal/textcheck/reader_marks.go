package textcheck

import "unicode"

// idioms are pairs of different marks that belong together.
var idioms = wordSet(`() [] {} ), ). ); ): )] )} ){ )( )[ ]( ][ ], ]. ]; ]) ]} ]: }, }; }) }] }{ }. ({ ([ [{ [( (( )) [[ ]] {{ }} ` +
	`(" ") (' ') [" "] [' '] {" "} {' '} ", ', ". '. ": ': "; '; :" ," ." ?" !" .' ,' =" =' "> :{ :[ ,{ ,[ ,- (- [- =- :- ` +
	`-> => <= >= != := += -= *= /= |= <- </ /> >< <! /* */ #! ![ (* (& (! ${ $( :/ ./ ~/ .) ?) !) ?! %) %, %. (% "% "/ "- "< "$ ` +
	`*: :* *. .* *, |- -| -: :| |: \( \) \[ \] \{ \} \" ^{ _{ }^ }_ )^ {\ (\ }\ )\ =\ +\ -\ ,\ $\ }$ )$ $. $, $- }= )= }+ )+ }- )- {- =( )/ /( )* *(`)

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
