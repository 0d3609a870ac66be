// Package saved judges model output that was saved to a file: plain text, replies from llama-server, or JSON Lines of
// prompts and texts.
package saved

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/llamaqual/llamaqual/bench/internal/textcheck"
	"github.com/llamaqual/llamaqual/results"
)

// Finding is one symptom seen in an output.
type Finding struct {
	Check   string `json:"check"`
	Detail  string `json:"detail"`
	Offset  int    `json:"offset"`  // where it began, in characters
	Excerpt string `json:"excerpt"` // raw model output: escape it before showing it
}

// Result is the judgement of one output.
type Result struct {
	ID       string          `json:"id"`
	Verdict  results.Verdict `json:"verdict"`  // Pass or Corrupt
	Findings []Finding       `json:"findings"` // never nil
}

const (
	maxInput  = 64 << 20 // bytes in a file; a stream with probabilities is far larger than its text
	maxOutput = 4 << 20  // bytes in one output, about a million tokens
)

// Check judges each output in r, in order. name labels errors, and results that have no id of their own.
// If only some outputs can be read, it returns their results together with an error that names the others.
func Check(name string, r io.Reader) ([]Result, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB; split it", name, maxInput>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// Files that were joined each bring their own byte order mark.
	text := strings.TrimLeft(strings.ReplaceAll(unixLines(string(data)), "\n\ufeff", "\n"), "\ufeff")
	if strings.Count(text, "\x00") >= 5 {
		return nil, fmt.Errorf("%s: holds NUL bytes, so it is binary or UTF-16 with no byte order mark; save it as UTF-8", name)
	}
	return judgeAll(name, readOutputs(text))
}

func unixLines(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func judgeAll(name string, outputs []output) ([]Result, error) {
	var judged []Result
	var errs []error
	for _, o := range outputs {
		place := name + o.place
		if o.err == nil && len(o.reasoning)+len(o.content) > maxOutput {
			o.err = fmt.Errorf("the output is larger than the limit of %d MiB", maxOutput>>20)
		}
		if o.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", place, o.err))
			continue
		}
		res := Result{ID: place, Verdict: results.Pass, Findings: o.findings()}
		if o.id != "" {
			res.ID = o.id
		}
		if len(res.Findings) > 0 {
			res.Verdict = results.Corrupt
		}
		judged = append(judged, res)
	}
	return judged, errors.Join(errs...)
}

// output is one thing a model wrote, with what the server said about it.
type output struct {
	id, place          string // place follows the file's name, such as ":12" or "[3]"
	prompt             string
	reasoning, content string
	toolCall           bool
	predicted          int    // tokens, if the server counted them
	nans               int    // tokens with a null log-probability
	rejected           string // the server's message, if it could not send what the model wrote
	err                error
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
	text := o.reasoning + o.content
	if o.reasoning != "" && o.content != "" {
		text = o.reasoning + "\n" + o.content
	}
	blank := strings.TrimSpace(text) == ""
	if blank && (o.toolCall || o.rejected != "") {
		return findings
	}
	for _, f := range textcheck.Check(unixLines(o.prompt), unixLines(text)) {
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
