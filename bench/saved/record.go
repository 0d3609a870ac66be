package saved

import (
	"encoding/json"
	"errors"
)

// isRecord reports whether v is a line of id, prompt and text. Models often write arrays of objects with an id and
// a text, so in an array a record needs its prompt.
func (v value) isRecord() bool {
	if v.inArray {
		return v.has("text") && v.has("prompt")
	}
	return v.has("text") && v.has("id", "prompt") || v.has("id") && v.has("prompt")
}

func readRecord(v value) output {
	o := output{place: v.place}
	var number json.Number
	switch id := v.fields["id"]; {
	case v.fields == nil:
		o.err = errors.New(`expected an object with "id", "prompt" and "text"`)
	case !v.has("text") || string(v.fields["text"]) == "null":
		o.err = errors.New(`"text" is missing`)
	case json.Unmarshal(v.fields["text"], &o.content) != nil:
		o.err = errors.New(`"text" is not a string`)
	case v.has("prompt") && json.Unmarshal(v.fields["prompt"], &o.prompt) != nil:
		o.err = errors.New(`"prompt" is not a string`)
	case id == nil || json.Unmarshal(id, &o.id) == nil:
	case json.Unmarshal(id, &number) == nil:
		o.id = number.String()
	default:
		o.err = errors.New(`"id" is neither a string nor a number`)
	}
	o.asides = plainOutput(o.content).asides
	return o
}
