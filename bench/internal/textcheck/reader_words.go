package textcheck

import (
	"strings"
	"unicode"
)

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
