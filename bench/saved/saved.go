// Package saved judges model output that was saved to a file.
package saved

import (
	"fmt"
	"io"

	"github.com/llamaqual/llamaqual/bench/internal/textcheck"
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
	ID       string    `json:"id"`
	Verdict  string    `json:"verdict"`  // "pass" or "corrupt"
	Findings []Finding `json:"findings"` // never nil
}

// Check judges each output in r. It can return results together with an error.
func Check(name string, r io.Reader) ([]Result, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	res := Result{ID: name, Verdict: "pass", Findings: []Finding{}}
	for _, f := range textcheck.Check("", string(data)) {
		res.Verdict, res.Findings = "corrupt", append(res.Findings, Finding(f))
	}
	return []Result{res}, nil
}
