package saved

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// An aside is text that came with an output and may or may not be a model's, such as a string in JSON of an unknown shape.
// It is judged like any other, except that it may be empty.
type aside struct{ where, text string }

// withAsides has the first of some outputs answer for what came with them all.
func withAsides(outputs []output, asides ...aside) []output {
	if len(outputs) > 0 {
		outputs[0].asides = append(outputs[0].asides, asides...)
	}
	return outputs
}

// plainOutput takes text as a model's own. Any JSON in it is opened, since escapes and envelopes would hide what its strings hold.
func plainOutput(text string) output {
	values, others := findJSON(text)
	o := output{content: text, asides: stringsOf(values)}
	o.envelope = len(o.asides) > 0 && strings.TrimSpace(eventFields.ReplaceAllString(others, "")) == ""
	return o
}

var (
	jsonStart   = regexp.MustCompile(`(?m)^[ \t]*(?:data: ?)?([{\[])`)
	eventFields = regexp.MustCompile(`(?m)^(data: ?(\[DONE\])?|event: ?[\w.]+|id: ?[\w-]+|retry: ?\d+)$`)
)

// findJSON returns the objects and arrays that begin a line, and all the other text.
func findJSON(text string) (values []json.RawMessage, others string) {
	var rest strings.Builder
	taken, tried := 0, 0
	for _, m := range jsonStart.FindAllStringSubmatchIndex(text, -1) {
		// Starting again within what could not be read would take quadratic time.
		for start := m[2]; start >= tried && start < len(text) && strings.ContainsRune("{[", rune(text[start])); start = tried {
			var raw json.RawMessage
			var syntax *json.SyntaxError
			switch err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&raw); {
			case err == nil:
				rest.WriteString(text[taken:start])
				values, taken, tried = append(values, raw), start+len(raw), start+len(raw)
			case errors.As(err, &syntax):
				tried = start + max(1, int(syntax.Offset)-1)
			default:
				tried = len(text)
			}
		}
	}
	return values, rest.String() + text[taken:]
}

// textKey matches the names under which servers send the pieces of a stream.
var textKey = regexp.MustCompile(`(?i)(text|content|response|tokens?|pieces?|delta|chunk|output|completion|thinking|reasoning|partial_json)(\[\])?$`)

// stringsOf returns every key and string of the values. Those in one place are also joined, if they may be a stream's pieces.
func stringsOf(values []json.RawMessage) []aside {
	found := map[string][]string{}
	for _, raw := range values {
		var v any
		decoder := json.NewDecoder(strings.NewReader(string(raw)))
		if decoder.UseNumber(); decoder.Decode(&v) == nil {
			gather(found, "", v)
		}
	}
	var asides []aside
	for _, path := range slices.Sorted(maps.Keys(found)) {
		texts := found[path]
		if isStream(path, texts, len(values)) {
			asides = append(asides, aside{"the joined pieces of " + path, strings.Join(texts, "")})
			continue
		}
		for _, text := range slices.Compact(texts) {
			asides = append(asides, aside{strings.TrimPrefix(path, "."), text})
		}
	}
	return asides
}

func gather(found map[string][]string, path string, v any) {
	const longestPath = 200 // Deep nesting would otherwise take quadratic space.
	path = path[max(0, len(path)-longestPath):]
	switch v := v.(type) {
	case string:
		found[path] = append(found[path], v)
	case []any:
		for _, element := range v {
			gather(found, path+"[]", element)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			found["a key"] = append(found["a key"], key)
			gather(found, path+"."+key, v[key])
		}
	}
}

// isStream tells tokens from a column of data by their length, and by their name or their leading spaces.
func isStream(path string, texts []string, values int) bool {
	const longestPiece = 12
	size, spaced := 0, 0
	for _, text := range texts {
		if size += len(text); strings.HasPrefix(text, " ") {
			spaced++
		}
	}
	named := textKey.MatchString(path) && (values > 1 || strings.Contains(path, "token"))
	return len(texts) > 1 && size <= longestPiece*len(texts) && (named || 4*spaced > len(texts) && values > 1)
}
