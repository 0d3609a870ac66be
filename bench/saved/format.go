package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	httpHeader = regexp.MustCompile(`^\s*HTTP/[\d.]+ (\d{3}).*\n(.+\n)*(\n|$)`)
	eventStart = regexp.MustCompile(`^\s*((:|event:|id:|retry:).*\n\s*)*(data|error): ?\{`)
	// These tell a damaged reply or record, which must not pass as plain text, from a model's own JSON.
	replyStart = regexp.MustCompile(`^\[?\s*\{\s*("choices"\s*:\s*\[\s*\{\s*"(finish_reason|index|text)"|"index"\s*:\s*\d+\s*,\s*"content"\s*:|"id"\s*:\s*"(chat)?cmpl-|` +
		`"model"\s*:\s*"[^"]*"\s*,\s*"created_at"\s*:)|` +
		`^\[?\s*\{(?s:.*)[\s,]"(id_slot|tokens_predicted)"\s*:`)
	recordStart = regexp.MustCompile(`(?i)^\{\s*"(id|prompt|text)"\s*:`)
	promptKey   = regexp.MustCompile(`(?i)[{,]\s*"prompt"\s*:`)
	// A report pasted from an issue comes in a code block.
	fenced = regexp.MustCompile("^(\\s*```\\w*\n)((?s).*)```\\s*$")
	// A model names the language of its code, so a block without one holds a paste.
	pasteFence = regexp.MustCompile("^\\s*```(text|txt|console|shell|log)?\n")
	curlCall   = regexp.MustCompile(`^.{0,120}\bcurl(\.exe)? `)
)

// readOutputs tells the formats apart. Whatever is none of them is a model's own text.
func readOutputs(text string) []output {
	text = escapes.ReplaceAllString(text, "")
	body, status := text, ""
	for m := httpHeader.FindStringSubmatch(body); m != nil; m = httpHeader.FindStringSubmatch(body) {
		body, status = body[len(m[0]):], m[1]
	}
	firstLine := 1 + strings.Count(text[:len(text)-len(body)], "\n")
	if m := fenced.FindStringSubmatch(body); m != nil && (startsAsInput(m[2]) || holdsReply(m[2]) || isPaste(m[1], m[2])) {
		body, firstLine = m[2], firstLine+strings.Count(m[1], "\n")
	}
	if outputs := readCurlSession(body); outputs != nil {
		return outputs
	}
	if outputs := readStructured(body, firstLine); outputs != nil {
		return outputs
	}
	if status != "" && status[0] != '2' {
		return []output{{err: fmt.Errorf("the reply has HTTP status %s and no output", status)}}
	}
	return readTerminal(body, firstLine)
}

// readCurlSession reads the replies among a shell's prompts and commands, or returns nil if there are none.
func readCurlSession(text string) []output {
	if !curlCall.MatchString(strings.TrimSpace(text)) {
		return nil
	}
	found, others := findJSON(text)
	var replies []value
	var unknown []json.RawMessage
	for _, raw := range found {
		if v := newValue("", raw); v.isReply() {
			replies = append(replies, v)
		} else {
			unknown = append(unknown, raw)
		}
	}
	outputs := readValues(replies)
	for i := range outputs {
		if len(outputs) > 1 {
			outputs[i].place = fmt.Sprintf("[%d]%s", i, outputs[i].place)
		}
	}
	return withAsides(outputs, append(stringsOf(unknown), aside{"the commands", eventFields.ReplaceAllString(others, "")})...)
}

func readStructured(body string, firstLine int) []output {
	if eventStart.MatchString(body) {
		return readEvents(body, firstLine)
	}
	values, rest := splitValues(body, firstLine)
	if rest == "" && !slices.ContainsFunc(values, value.known) {
		return nil
	}
	if rest != "" {
		// Reading by line finds the good lines after a bad one, but would take a pretty-printed value apart.
		if lines := splitLines(body, firstLine); isJSONLines(lines) {
			return readValues(lines)
		} else if n := len(lines); n > 0 && lines[n-1].isReply() {
			// What comes before a closing reply is likely the client's own, such as curl's progress.
			_, others := findJSON(body)
			replies := slices.DeleteFunc(lines, func(v value) bool { return !v.isReply() })
			return withAsides(readValues(replies), aside{"the text before the reply", others})
		}
		if !slices.ContainsFunc(values, value.known) && !startsAsInput(rest) {
			return nil
		}
		line := firstLine + strings.Count(body[:len(body)-len(rest)], "\n")
		values = append(values, value{place: fmt.Sprintf(":%d", line), err: errors.New("the JSON is malformed or cut short")})
	}
	return readValues(values)
}

func isPaste(fence, inside string) bool {
	return pasteFence.MatchString(fence) && !strings.Contains(inside, "\n```") && strings.TrimSpace(inside) != ""
}

// holdsReply is stricter than known: a model may well write a record of its own in a code block.
func holdsReply(text string) bool {
	values, _ := splitValues(text, 1)
	return slices.ContainsFunc(values, value.isReply) || eventStart.MatchString(text) && readEvents(text, 1) != nil
}

func startsAsInput(text string) bool {
	return replyStart.MatchString(text) || recordStart.MatchString(text) && promptKey.MatchString(text)
}

// value is one JSON value of the input.
type value struct {
	place   string
	raw     json.RawMessage
	fields  map[string]json.RawMessage // keys in lower case; nil unless it is an object
	inArray bool
	err     error
}

func newValue(place string, raw []byte) value {
	v := value{place: place, raw: raw}
	var fields map[string]json.RawMessage
	var syntax *json.SyntaxError
	if err := json.Unmarshal(raw, &fields); errors.As(err, &syntax) {
		v.err = fmt.Errorf("not valid JSON: %w", err)
	} else if fields != nil {
		v.fields = map[string]json.RawMessage{}
		for key, field := range fields {
			v.fields[strings.ToLower(strings.TrimSpace(key))] = field
		}
	}
	return v
}

func (v value) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return v.fields[key] != nil })
}

func (v value) known() bool { return v.isReply() || v.isRecord() }

// splitValues reads JSON values one after another, with arrays opened up, and returns the text it could not read.
func splitValues(body string, line int) (values []value, rest string) {
	decoder := json.NewDecoder(strings.NewReader(body))
	for counted := 0; ; {
		rest = strings.TrimLeft(body[decoder.InputOffset():], " \t\r\n")
		start := len(body) - len(rest)
		line, counted = line+strings.Count(body[counted:start], "\n"), start
		var raw json.RawMessage
		if rest == "" || rest[0] != '{' && rest[0] != '[' || decoder.Decode(&raw) != nil {
			return values, rest
		}
		place := fmt.Sprintf(":%d", line)
		if len(values) == 0 && strings.TrimSpace(body[decoder.InputOffset():]) == "" {
			place = ""
		}
		values = append(values, openArray(place, raw)...)
	}
}

// openArray returns the elements of an array of replies, or else the value itself.
func openArray(place string, raw []byte) []value {
	var elements []json.RawMessage
	if raw[0] == '[' && json.Unmarshal(raw, &elements) == nil {
		values := make([]value, len(elements))
		for i, e := range elements {
			values[i] = newValue(fmt.Sprintf("%s[%d]", place, i), e)
			values[i].inArray = true
		}
		if slices.ContainsFunc(values, value.known) {
			return values
		}
	}
	return []value{newValue(place, raw)}
}

func splitLines(body string, firstLine int) []value {
	var values []value
	for i, line := range strings.Split(body, "\n") {
		if line = strings.TrimSpace(line); line != "" {
			values = append(values, newValue(fmt.Sprintf(":%d", firstLine+i), []byte(line)))
		}
	}
	return values
}

// isJSONLines lets a title or a damaged line come first, but not prose that quotes a record in a code block.
func isJSONLines(lines []value) bool {
	objects := 0
	for _, v := range lines {
		if strings.HasPrefix(string(v.raw), "```") {
			return false
		}
		if v.raw[0] == '{' {
			objects++
		}
	}
	return slices.ContainsFunc(lines, value.known) && (lines[0].known() || 2*objects >= len(lines))
}

func readValues(values []value) []output {
	var outputs []output
	var pieces stream // chunks of a stream, saved without their "data:"
	for _, v := range values {
		switch {
		case v.err != nil:
			outputs = append(outputs, output{place: v.place, err: v.err})
		case v.isReply():
			outputs = append(outputs, pieces.add(v)...)
		default:
			outputs = append(outputs, readRecord(v))
		}
	}
	return append(outputs, pieces.end()...)
}
