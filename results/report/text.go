package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Plain returns s with control characters, which could drive a terminal or
// reorder a line, spelled out as escapes.
func Plain(s string) string {
	var b strings.Builder
	for _, r := range s {
		if isControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plainJSON escapes the control characters that JSON itself lets stand.
func plainJSON(data []byte) string {
	var b strings.Builder
	for _, r := range string(data) {
		if r > '~' && isControl(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// counted gives "1 cell" or "2 cells".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// PlainLines is Plain for text that keeps its line breaks.
func PlainLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	return strings.Join(lines, "\n")
}

// GitHub turns @name and #1 into notifications even after a backslash, so a word joiner follows them.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@&#8288;", "#", "#&#8288;", "://", ":&#8288;//",
)

// markdown returns s as literal text for one line or table cell.
func markdown(s string) string {
	escaped := []rune(markdownEscaper.Replace(Plain(s)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(escaped) && (unicode.IsLetter(escaped[i]) || unicode.IsDigit(escaped[i]))
	}
	var b strings.Builder
	for i, r := range escaped {
		// An underscore inside a word, as in Q4_K_M, starts no emphasis.
		if r == '_' && (!inWord(i-1) || !inWord(i+1)) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Where a comma is the decimal mark, spreadsheets split a line at its semicolons.
var formulaStart = regexp.MustCompile(`^([\s\p{Zs}]*[=+\-@])|(;)("?[=+\-@])`)

// spreadsheet returns s so that no spreadsheet takes it for a formula.
func spreadsheet(s string) string { return formulaStart.ReplaceAllString(Plain(s), "$2'$1$3") }
