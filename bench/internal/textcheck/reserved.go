package textcheck

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// reserved matches the spellings of special tokens. The first group holds placeholders, which no model was trained
// to write; the rest are control tokens, a few of which appear in any output that shows its template.
var reserved = regexp.MustCompile(`(?i)(<\|?(?:unused|special|reserved|reserved_special_token|dummy|placeholder)_?\d+\|?>|` +
	`\[(?:unused|pad|control_)\d+\]|<｜place▁holder▁no▁\d+｜>)|` +
	`<(?:/?s|pad|unk|mask|bos|eos|cls|sep|extra_id_\d+|(?:start|end)_of_\w{1,16}|image_soft_token|0x[0-9a-f]{2})>|` +
	`\[(?:pad|unk|mask|cls|sep|multimodal|/?inst)\]|<[|｜][\w▁]{1,40}[|｜]>`)

type spelledToken struct {
	stretch
	text        string
	placeholder bool
}

func findTokens(out *output) []spelledToken {
	var tokens []spelledToken
	bytes, chars := 0, 0
	for _, m := range reserved.FindAllStringSubmatchIndex(out.raw, -1) {
		text := out.raw[m[0]:m[1]]
		start := chars + utf8.RuneCountInString(out.raw[bytes:m[0]])
		bytes, chars = m[1], start+utf8.RuneCountInString(text)
		tokens = append(tokens, spelledToken{stretch{start, chars}, text, m[2] >= 0})
	}
	return tokens
}

func reservedTokens(out *output, req *request) []symptom {
	tokens := findTokens(out)
	if len(tokens) == 0 {
		return nil
	}
	discussed := req.about(tokenTopic) || slices.ContainsFunc(out.words, func(w word) bool {
		return strings.HasPrefix(w.text, "token") && out.at(w.start-1) != '_' || strings.HasPrefix(w.text, "vocab")
	})
	var groups [][]spelledToken
	if stray := strayPlaceholders(out, tokens); !discussed && (len(stray) >= 3 || len(stray) > 0 && isGlued(out, stray[0])) {
		groups = append(groups, stray)
	}
	for _, chain := range chains(out, tokens) {
		if len(chain) >= chainLimit(out, chain, discussed) && !req.askedFor([]rune(chain[0].text), len(chain)) {
			groups = append(groups, chain)
		}
	}
	var found []symptom
	for _, g := range groups {
		detail := fmt.Sprintf("%d reserved tokens are spelled out, starting with %s", len(g), g[0].text)
		if len(g) == 1 {
			detail = "the reserved token " + g[0].text + " is spelled out"
		}
		found = append(found, symptom{"reserved-tokens", detail, g[0].start, g[len(g)-1].end})
	}
	return found
}

// strayPlaceholders leaves out those that are quoted or listed.
func strayPlaceholders(out *output, tokens []spelledToken) []spelledToken {
	var stray []spelledToken
	for _, t := range tokens {
		if t.placeholder && !out.quoted[t.start] && !strings.ContainsRune("\"'`“‘(", out.at(t.start-1)) && out.at(t.end) != ',' {
			stray = append(stray, t)
		}
	}
	return stray
}

// isGlued reports whether the token is joined to a word, or is all there is.
func isGlued(out *output, t spelledToken) bool {
	return scriptOf(out.at(t.start-1)) == latin && !out.inCode(t.start) || t.start <= out.start && out.atEnd(t.end)
}

// chains groups tokens that have only blanks between them.
func chains(out *output, tokens []spelledToken) [][]spelledToken {
	var groups [][]spelledToken
	first := 0
	for i, t := range tokens {
		if i+1 == len(tokens) || !all(out.runes[t.end:tokens[i+1].start], isBlank) {
			groups = append(groups, tokens[first:i+1])
			first = i + 1
		}
	}
	return groups
}

func chainLimit(out *output, chain []spelledToken, discussed bool) int {
	const cutToken = 24 // the text may stop inside a spelling
	start, end := chain[0].start, chain[len(chain)-1].end
	last := end >= out.end || end >= out.end-cutToken && strings.ContainsRune("<[", out.at(end))
	switch {
	case out.quoted[start]:
		return unlimited
	case last && out.atStart(start) && !discussed:
		return 3
	case last && out.atStart(start), !discussed:
		return 8
	case last:
		return 16
	}
	return 64
}
