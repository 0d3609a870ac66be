// Package saved judges model output that was saved to a file: plain text, a copy of a terminal, replies from a server,
// or JSON Lines of prompts and texts.
package saved

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	Verdict  results.Verdict `json:"verdict"`         // Pass or Corrupt
	Findings []Finding       `json:"findings"`        // never nil
	Score    *Score          `json:"score,omitempty"` // nil unless a trusted engine was asked
}

const (
	maxInput  = 64 << 20 // bytes in a file; a stream with probabilities is far larger than its text
	maxOutput = 4 << 20  // bytes in one output, about a million tokens
)

// Check judges each output in r, in order. name labels errors, and results that have no id of their own.
// If only some outputs can be read, it returns their results together with an error that names the others.
func Check(name string, r io.Reader) ([]Result, error) { return checkWith(name, r, nil) }

// A scorer gives a second opinion on an output that the text checks pass.
type scorer func(output, *Result) error

func checkWith(name string, r io.Reader, score scorer) ([]Result, error) {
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
	if !bytes.ContainsRune(data, '\n') {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	// Files that were joined each bring their own byte order mark.
	text := strings.TrimLeft(strings.ReplaceAll(unixLines(string(data)), "\n\ufeff", "\n"), "\ufeff")
	if strings.Count(text, "\x00") >= 5 {
		return nil, fmt.Errorf("%s: holds NUL bytes, so it is binary or UTF-16 with no byte order mark; save it as UTF-8", name)
	}
	return judgeAll(name, readOutputs(text), score)
}

func unixLines(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func judgeAll(name string, outputs []output, score scorer) ([]Result, error) {
	var judged []Result
	var errs []error
	for _, o := range outputs {
		place := name + o.place
		res, err := judge(o, score)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", place, err))
		} else {
			res.ID = cmp.Or(o.id, place)
			judged = append(judged, res)
		}
		if errors.Is(err, context.Canceled) {
			break
		}
	}
	return judged, errors.Join(errs...)
}

func judge(o output, score scorer) (res Result, err error) {
	if o.err != nil {
		return res, o.err
	} else if o.size() > maxOutput {
		return res, fmt.Errorf("the output is larger than the limit of %d MiB", maxOutput>>20)
	}
	if res.Findings = o.findings(); len(res.Findings) == 0 && o.unread != nil {
		return res, o.unread
	} else if len(res.Findings) == 0 && score != nil {
		err = score(o, &res)
	}
	if res.Verdict = results.Pass; len(res.Findings) > 0 {
		res.Verdict = results.Corrupt
	}
	return res, err
}
