package textcheck

import (
	"fmt"
	"unicode"
)

// replacementChars finds bytes that were not text. A few prove little: a token limit can cut a character in two,
// and an answer about encodings shows some on purpose.
func replacementChars(out *output, req *request) []symptom {
	const reach = 200
	needed := 5
	if req.about(encodingTopic) {
		needed = 30
	}
	var marks []int
	for i, r := range out.runes {
		if isDamaged(r) && !out.quoted[i] {
			marks = append(marks, i)
		}
	}
	var found []symptom
	for _, g := range clusters(marks, needed, reach) {
		start, end := marks[g.start], marks[g.end-1]+1
		detail := fmt.Sprintf("%d of %d characters are replacement marks, invalid UTF-8 or control codes", g.end-g.start, end-start)
		found = append(found, symptom{"replacement-chars", detail, start, end})
	}
	return found
}

// isDamaged spares the control codes that terminals use.
func isDamaged(r rune) bool {
	return r == unicode.ReplacementChar || r < '\a' || r > '\r' && r < '\x1b'
}
