package saved

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/llamaqual/llamaqual/bench/internal/textcheck"
	"github.com/llamaqual/llamaqual/results"
)

// output is one thing a model wrote, with what the server said about it.
type output struct {
	id, place          string // place follows the file's name, such as ":12" or "[3]"
	prompt             string
	rawPrompt          bool // it has been through the chat template
	reasoning, content string
	envelope           bool // the content is JSON, and only its strings are text
	asides             []aside
	toolCall           bool
	predicted          int    // tokens, if the server counted them
	nans               int    // tokens with a null log-probability
	rejected           string // the server's message, if it could not send what the model wrote
	err                error
	unread             error // why it cannot pass, though its asides may show it corrupt
}

func (o output) text() string {
	if o.reasoning != "" && o.content != "" {
		return unixLines(o.reasoning + "\n" + o.content)
	}
	return unixLines(o.reasoning + o.content)
}

// prose is what a trusted engine is to score. An envelope's names and ids are not, since no model could expect them.
func (o output) prose() string {
	if !o.envelope {
		return o.text()
	}
	var texts []string
	for _, a := range o.asides {
		if len(strings.Fields(a.text)) > 1 || strings.ContainsFunc(a.text, func(r rune) bool { return r > unicode.MaxASCII }) {
			texts = append(texts, a.text)
		}
	}
	return strings.Join(texts, "\n\n")
}

func (o output) size() (bytes int) {
	for _, a := range o.asides {
		bytes += len(a.text)
	}
	if o.envelope {
		return bytes
	}
	return max(bytes/2, len(o.reasoning)+len(o.content))
}

// hiddenTokens is how many more tokens than bytes a reply may have: stop words and template tokens print as nothing.
const hiddenTokens = 64

func (o output) findings() []Finding {
	findings := []Finding{}
	if o.rejected != "" {
		findings = append(findings, Finding{Check: results.CheckInvalidBytes, Detail: "the server could not encode or parse the model's output", Excerpt: o.rejected})
	}
	if o.nans > 0 {
		findings = append(findings, Finding{Check: results.CheckNaN, Detail: fmt.Sprintf("the log-probability of %d tokens is not a number", o.nans)})
	}
	if findings = append(findings, o.inText()...); len(findings) == 0 {
		return append(findings, o.inAsides()...)
	}
	return findings
}

// inAsides returns the findings of the first aside that has any.
func (o output) inAsides() (findings []Finding) {
	for _, a := range o.asides {
		found := slices.DeleteFunc(textcheck.Check("", unixLines(a.text)), func(f textcheck.Finding) bool { return f.Check == "empty" })
		if len(found) > 0 && o.prompt != "" && a.text != o.prompt {
			found = textcheck.Check(unixLines(o.prompt), unixLines(a.text))
		}
		for _, f := range found {
			f.Detail = fmt.Sprintf("in %s, %s", shorten(a.where), f.Detail)
			findings = append(findings, Finding(f))
		}
		if findings != nil {
			break
		}
	}
	return findings
}

func (o output) inText() (findings []Finding) {
	text := o.text()
	blank := strings.TrimSpace(text) == ""
	if o.envelope || blank && (o.toolCall || o.rejected != "" || o.unread != nil) {
		return nil
	}
	for _, f := range textcheck.Check(unixLines(o.prompt), text) {
		if f.Check == "empty" && o.predicted > 1 {
			f.Detail = fmt.Sprintf("%d tokens were predicted and nothing was printed", o.predicted)
		}
		findings = append(findings, Finding(f))
	}
	// A printed token takes at least a byte, so the surplus printed as nothing.
	if !blank && !o.toolCall && o.rejected == "" && o.predicted > len(text)+hiddenTokens {
		detail := fmt.Sprintf("%d tokens were predicted and only %d bytes were printed", o.predicted, len(text))
		findings = append(findings, Finding{Check: "empty", Detail: detail, Offset: len([]rune(text))})
	}
	return findings
}
