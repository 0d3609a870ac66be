// Package textcheck finds visible corruption in a model's output, with no reference run and no vocabulary.
package textcheck

import "strings"

// Finding is one symptom seen in a text.
type Finding struct {
	Check   string // the check's name, such as "loop"
	Detail  string // what was seen
	Offset  int    // where it began, in characters
	Excerpt string // a short piece of the text, not escaped
}

// Check returns the symptoms in text, earliest first. The prompt is empty if it is unknown.
func Check(prompt, text string) []Finding {
	if strings.TrimSpace(text) == "" {
		return []Finding{{Check: "empty", Detail: "the output is empty"}}
	}
	return nil
}
