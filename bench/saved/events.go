package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// readEvents reads server-sent events, or returns nil if none comes from a model server.
func readEvents(body string, firstLine int) []output {
	var outputs []output
	s := stream{events: true}
	known := false
	var unknown []json.RawMessage
	for i, line := range strings.Split(body, "\n") {
		field, data, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch data = strings.TrimSpace(data); {
		case field == "error": // as older builds send it
			data = `{"error":` + data + "}"
		case field != "data" || data == "" || data == "null":
			continue
		case data == "[DONE]":
			outputs = append(outputs, s.finish()...)
			continue
		}
		v := newValue(fmt.Sprintf(":%d", firstLine+i), []byte(data))
		switch {
		case v.err != nil:
			known = known || replyStart.MatchString(data)
			outputs = append(outputs, output{place: v.place, err: v.err})
		case v.isReply() || known && v.has("choices"):
			known = true
			outputs = append(outputs, s.add(v)...)
		default:
			unknown = append(unknown, v.raw)
		}
	}
	if !known {
		return nil
	}
	if outputs = append(outputs, s.end()...); len(outputs) == 0 {
		return []output{{err: errors.New("the stream holds no output")}}
	}
	if len(outputs) == 1 {
		outputs[0].place = ""
	}
	return withAsides(outputs, stringsOf(unknown)...)
}
