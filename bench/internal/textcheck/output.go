package textcheck

import (
	"slices"
	"strings"
	"unicode"
)

// output is a text with what several rules need to know about it. Positions count characters.
type output struct {
	raw        string
	runes      []rune
	start, end int    // the visible part, after any opening thinking tags
	quoted     []bool // in a code span or a code block that ends
	openFence  int    // where a code block that never ends began, or len(runes)
	lines      []stretch
	words      []word
}

type stretch struct{ start, end int }

type word struct {
	stretch
	text string // in lower case
}

func newOutput(text string) *output {
	o := &output{raw: text, runes: []rune(text)}
	o.findVisible()
	o.lines = split(o.runes, func(r rune) bool { return r != '\n' })
	for _, s := range split(o.runes, isLetter) {
		o.words = append(o.words, word{s, strings.ToLower(o.slice(s.start, s.end))})
	}
	o.findCode()
	return o
}

func (o *output) findVisible() {
	o.end = len(o.runes)
	for o.end > 0 && isBlank(o.runes[o.end-1]) {
		o.end--
	}
	for _, tag := range []string{"<think>", "</think>", ""} {
		for o.start < o.end && isBlank(o.runes[o.start]) {
			o.start++
		}
		if o.slice(o.start, min(o.start+len(tag), o.end)) == tag {
			o.start += len(tag)
		}
	}
}

func (o *output) findCode() {
	o.quoted = make([]bool, len(o.runes))
	o.openFence = len(o.runes)
	for _, l := range o.lines {
		fence := strings.HasPrefix(strings.TrimSpace(o.slice(l.start, l.end)), "```")
		open := o.openFence < l.start
		switch {
		case fence && open:
			o.markQuoted(o.openFence, l.end)
			o.openFence = len(o.runes)
		case fence:
			o.openFence = l.start
		case !open:
			o.findCodeSpans(l)
		}
	}
}

// findCodeSpans skips a backtick that stands among symbols, where it is more likely one of them.
func (o *output) findCodeSpans(line stretch) {
	opened := -1
	for i := line.start; i < line.end; i++ {
		switch {
		case o.runes[i] != '`':
		case opened >= 0:
			o.markQuoted(opened, i+1)
			opened = -1
		case !isPunctuation(o.at(i-1)) && !unicode.IsDigit(o.at(i-1)) && !unicode.IsUpper(o.at(i-1)), oneOf("(*/|")(o.at(i - 1)):
			opened = i
		}
	}
}

func (o *output) markQuoted(start, end int) {
	for i := start; i < end; i++ {
		o.quoted[i] = true
	}
}

func (o *output) slice(start, end int) string { return string(o.runes[start:end]) }

func (o *output) excerpt(start int) string {
	return o.slice(start, min(start+excerptLength, len(o.runes)))
}

// at returns the character at i, or a line break outside the text.
func (o *output) at(i int) rune {
	if i < 0 || i >= len(o.runes) {
		return '\n'
	}
	return o.runes[i]
}

// atEnd allows for a last token that was cut short.
func (o *output) atEnd(i int) bool { return i >= o.end-2 }

// atStart allows for a stray first token.
func (o *output) atStart(i int) bool { return i <= o.start+3 }

func (o *output) inCode(i int) bool { return o.quoted[i] || i >= o.openFence }

// split returns the longest stretches whose characters all satisfy keep.
func split(runes []rune, keep func(rune) bool) []stretch {
	var parts []stretch
	for i := 0; i < len(runes); i++ {
		start := i
		for i < len(runes) && keep(runes[i]) {
			i++
		}
		if i > start {
			parts = append(parts, stretch{start, i})
		}
	}
	return parts
}

// clusters groups sorted positions: each group holds every mark that lies within reach of n-1 neighbours.
// It returns ranges of indexes into marks.
func clusters(marks []int, n, reach int) []stretch {
	var groups []stretch
	for i := 0; i+n <= len(marks); i++ {
		if marks[i+n-1]-marks[i] <= reach {
			groups = extend(groups, stretch{i, i + n})
		}
	}
	return groups
}

// extend appends s, or joins it to the last stretch if they touch.
func extend(list []stretch, s stretch) []stretch {
	if n := len(list); n > 0 && s.start <= list[n-1].end {
		list[n-1].end = s.end
		return list
	}
	return append(list, s)
}

func count(runes []rune, match func(rune) bool) int {
	n := 0
	for _, r := range runes {
		if match(r) {
			n++
		}
	}
	return n
}

func oneOf(set string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(set, r) }
}

func all(runes []rune, match func(rune) bool) bool {
	return !slices.ContainsFunc(runes, func(r rune) bool { return !match(r) })
}

func isLetter(r rune) bool { return unicode.IsLetter(r) || r > unicode.MaxLatin1 && unicode.IsMark(r) }

func isAlphanumeric(r rune) bool { return isLetter(r) || unicode.IsDigit(r) }

func isPunctuation(r rune) bool { return r > ' ' && r < unicode.MaxASCII && !isAlphanumeric(r) }

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Cf, r)
}

// width measures text in Latin letters' worth, so that one limit serves every script.
func width(runes []rune) int {
	return len(runes) + 2*count(runes, func(r rune) bool { return scriptOf(r) == han || scriptOf(r) == hangul })
}
