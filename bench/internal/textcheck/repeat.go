package textcheck

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// cycle is a stretch that repeats exactly with some period.
type cycle struct {
	stretch
	period int
}

func (c cycle) repeats() int { return (c.end - c.start) / c.period }

// findCycles returns stretches of at least three periods. The last place where the same few characters stood
// proposes a period; the search goes on from where that period fails, so each character is compared a bounded
// number of times.
func findCycles(runes []rune) []cycle {
	const gram = 12
	var cycles []cycle
	lastSeen := make(map[uint64]int, len(runes))
	resume := 0
	for i := 0; i+gram <= len(runes); i++ {
		key := hash(runes[i : i+gram])
		earlier, seen := lastSeen[key]
		lastSeen[key] = i
		if !seen || i < resume {
			continue
		}
		c := cycle{stretch{earlier, i}, i - earlier}
		for c.end < len(runes) && runes[c.end] == runes[c.end-c.period] {
			c.end++
		}
		resume = c.end - gram + 1
		for floor := max(0, earlier-(c.end-i)); c.start > floor && runes[c.start-1] == runes[c.start-1+c.period]; {
			c.start--
		}
		if c.repeats() >= 3 {
			cycles = append(cycles, c)
		}
	}
	return cycles
}

// hash is FNV-1a over characters.
func hash(runes []rune) uint64 {
	h := uint64(14695981039346656037)
	for _, r := range runes {
		h = (h ^ uint64(r)) * 1099511628211
	}
	return h
}

func exactRepeats(out *output, req *request) []symptom {
	var found []symptom
	for _, c := range findCycles(out.runes) {
		unit := out.runes[c.start : c.start+c.period]
		s := symptom{"loop", fmt.Sprintf("%s repeats %d times", quote(unit), c.repeats()), c.start, c.end}
		var tooLong bool
		switch {
		case all(unit, isBlank):
		case c.period == 1:
			s.check, tooLong = "run", c.repeats() >= runLimit(out, c)
		case isPhrase(unit):
			tooLong = isPhraseLoop(out, req, c)
		default:
			tooLong = isDataLoop(out, c)
		}
		if tooLong && !req.askedFor(unit, c.repeats()) {
			found = append(found, s)
		}
	}
	return found
}

func quote(unit []rune) string {
	const longest = 40
	if len(unit) > longest {
		return fmt.Sprintf("%q...", string(unit[:longest]))
	}
	return fmt.Sprintf("%q", string(unit))
}

// isRuler reports whether r is used to draw lines, bars and dot leaders.
func isRuler(r rune) bool {
	return strings.ContainsRune("-=_*#~.+^/\\%:|·•…—–―ー＝ ", r) || r >= 0x2500 && r <= 0x25ff || r >= 0x2800 && r <= 0x28ff
}

func isEmoji(r rune) bool { return r >= 0x1f000 && r <= 0x1faff || r >= 0x2600 && r <= 0x2bff }

// runLimit returns the length from which a run of one character is no longer plausible where it stands.
func runLimit(out *output, c cycle) int {
	const (
		shortest = 30  // the shortest run reported from a faulty build has 31 characters
		wideLine = 140 // past the widest terminal line, and the zeros of a googol
		enclosed = 500
	)
	r, before := out.runes[c.start], out.at(c.start-1)
	inNumber := unicode.IsDigit(r) && (isAlphanumeric(before) || before == '.' || before == ',')
	inData := strings.ContainsRune("0AfF", r) && (out.inCode(c.start) || unicode.IsUpper(before) || unicode.IsDigit(before))
	drawn := isRuler(r) && (!unicode.IsLetter(before) || strings.ContainsRune("._-…—ー", r))
	switch {
	case !out.atEnd(c.end) && (isRuler(r) || unicode.IsDigit(r) || inData || out.quoted[c.start]):
		return enclosed
	case !out.atEnd(c.end) && !endsAnswer(out, c):
		return wideLine
	case c.start <= out.start, out.atStart(c.start) && !inNumber && !drawn:
		return shortest
	case inNumber || inData || drawn:
		return wideLine
	case isEmoji(r):
		return 2 * shortest
	}
	return shortest
}

// endsAnswer reports whether a run closes a line or a quotation, so that what follows may be a program's own words.
// A shout, a blanked-out key and a picture or a comment's frame do that too.
func endsAnswer(out *output, c cycle) bool {
	r := out.runes[c.start]
	pictured := oneOf(" ")(out.at(c.start-1)) && out.at(c.start-2) == ' ' || out.at(c.end+1) == r || out.at(c.start-2) == r ||
		oneOf("*#/")(out.at(c.start-1)) || oneOf("*#/")(out.at(c.start-2))
	return oneOf("\n\"'")(out.at(c.end)) && !pictured && !isEmoji(r) && !oneOf("aeiouhxzAEIOUHXZ<>")(r)
}

// isPhrase tells words from data, markup and code, where identical neighbours are normal.
func isPhrase(unit []rune) bool {
	if 2*count(unit, isLetter) < len(unit)-count(unit, unicode.IsSpace) {
		return false
	}
	text := strings.ToLower(strings.Trim(string(unit), " ,\r\n"))
	if len(unit) <= 12 && slices.ContainsFunc(literals, func(l string) bool { return isRotation(text, l) }) {
		return false
	}
	return 20*count(unit, oneOf("{}[]<>|=\\\t\"_")) < len(unit)
}

var literals = []string{"true", "false", "null", "none", "nil", "nan", "ff", "xff"}

// isRotation reports whether unit is the word, begun at any of its letters and with any separator.
func isRotation(unit, word string) bool {
	letters := strings.Map(func(r rune) rune {
		if isLetter(r) {
			return r
		}
		return -1
	}, unit)
	return len(letters) == len(word) && strings.Contains(word+word, letters)
}

func isPhraseLoop(out *output, req *request, c cycle) bool {
	n, size := c.repeats(), width(out.runes[c.start:c.end])
	if req.about(verseTopic) {
		n, size = n/2, size/2
	}
	switch {
	case !out.atEnd(c.end):
		return !out.quoted[c.start] && (n >= 12 && size >= 400 || n >= 30 && size >= 200)
	case out.atStart(c.start) && n >= 10 && size >= 48, n >= 8 && size >= 100:
		return true
	case endsCleanly(out, c):
		// A chorus may be sung several times before the song ends.
		return n >= 5 && size >= 400 || n >= 5 && size >= 150 && !slices.Contains(out.runes[c.start:c.start+c.period], '\n')
	}
	return n >= 4 && size >= 160 || size >= 270
}

// endsCleanly reports whether the text stops where a line or sentence does, rather than being cut off.
func endsCleanly(out *output, c cycle) bool {
	next := out.at(min(out.end, c.end) - c.period)
	return next == '\n' || next == '\r' || strings.ContainsRune(".!?。！？", out.at(out.end-1))
}

// isDataLoop objects only to data that never stops: a closed array of zeros is healthy at any length.
func isDataLoop(out *output, c cycle) bool {
	if !out.atEnd(c.end) || c.end < out.end && strings.ContainsRune(")]}>;\"", out.at(out.end-1)) {
		return false
	}
	unit := out.runes[c.start : c.start+c.period]
	n, size := c.repeats(), c.end-c.start
	oneLine := !slices.Contains(unit, '\n')
	switch {
	case c.start <= out.start && (oneLine || c.period <= 4):
		return n >= 12 && size >= 60
	case oneLine && c.period <= 16 && !out.inCode(c.start) && !all(unit, isRuler) && !slices.Contains(unit, '0') &&
		(isLetter(out.at(c.start-1)) || !all(unit, oneOf("123456789,.- "))):
		return size >= 100
	case count(unit, isLetter) >= 6 && !endsCleanly(out, c), 2*count(unit, isLetter) > len(unit) && count(unit, isLetter) >= 20:
		return n >= 10 && size >= 300
	}
	return n >= 24 && size >= 600
}

// blankTail finds output that goes on as whitespace after its last word.
func blankTail(out *output, req *request) []symptom {
	tail := out.runes[out.end:]
	// A terminal may pad a line with spaces.
	if count(tail, func(r rune) bool { return r != ' ' }) < 60 && len(tail) < 200 || req.askedFor(tail[len(tail)-1:], len(tail)) {
		return nil
	}
	return []symptom{{"run", fmt.Sprintf("the text ends in %d blank characters", len(tail)), out.end, len(out.runes)}}
}

// brokenRun finds a text that ends in one character with a few strays among it.
func brokenRun(out *output, req *request) []symptom {
	const window = 60
	if out.end-out.start < window {
		return nil
	}
	tally := map[rune]int{}
	var top rune
	for _, r := range out.runes[out.end-window : out.end] {
		if tally[r]++; tally[r] > tally[top] {
			top = r
		}
	}
	// Walk back while the character keeps a share of four in five.
	start, best, score := out.end, 0, 0
	for i := out.end - 1; i >= out.start && score > best-window; i-- {
		if score++; out.runes[i] != top {
			score -= 5
		}
		if score > best {
			start, best = i, score
		}
	}
	run := out.runes[start:out.end]
	n := count(run, func(r rune) bool { return r == top })
	c := cycle{stretch{start, out.end}, 1}
	if len(run) < window || n == len(run) || isBlank(top) || out.inCode(start) || len(run) < runLimit(out, c) {
		return nil
	}
	drawn := isRuler(top) || isEmoji(top) || unicode.IsDigit(top) || oneOf("AfF")(top)
	if drawn && (!out.atStart(start) && top != '/' || count(run, oneOf("\n| ")) > 1) || isGrid(run) || req.askedFor([]rune{top}, n) {
		return nil
	}
	return []symptom{{"run", fmt.Sprintf("%d of the last %d characters are %q", n, len(run), string(top)), start, out.end}}
}

// isGrid reports whether the text is laid out in three or more lines or groups of one length, as maps, pictures and
// encoded data are. The first and last may be partial.
func isGrid(runes []rune) bool {
	rows := split(runes, func(r rune) bool { return r != '\n' })
	if len(rows) < 4 {
		rows = split(runes, func(r rune) bool { return r != ' ' && r != ',' })
	}
	if len(rows) < 4 {
		return false
	}
	same := 0
	for i := 2; i < len(rows)-1; i++ {
		if rows[i].end-rows[i].start == rows[i-1].end-rows[i-1].start {
			same++
		}
	}
	return 4*same >= 3*(len(rows)-3)
}
