package results

import "slices"

// A Verdict is what became of one cell.
type Verdict string

// The cell verdicts. Unchecked is for speeds imported from llama-bench.
const (
	Hardware  Verdict = "hardware"
	Crash     Verdict = "crash"
	Hang      Verdict = "hang"
	Fallback  Verdict = "fallback"
	Corrupt   Verdict = "corrupt"
	Drift     Verdict = "drift"
	Slower    Verdict = "slower"
	Error     Verdict = "error"
	Suspect   Verdict = "suspect"
	Skipped   Verdict = "skipped"
	Unchecked Verdict = "unchecked"
	Pass      Verdict = "pass"
)

var worstFirst = []Verdict{Hardware, Crash, Hang, Fallback, Corrupt, Drift, Slower, Error, Suspect, Skipped, Unchecked, Pass}

// Known reports whether v is one of the verdicts.
func (v Verdict) Known() bool { return slices.Contains(worstFirst, v) }

// WorseThan reports whether v outranks w as a cell's verdict.
func (v Verdict) WorseThan(w Verdict) bool {
	return slices.Index(worstFirst, v) < slices.Index(worstFirst, w)
}

// Rejects reports whether v always rejects the build.
func (v Verdict) Rejects() bool { return v.WorseThan(Error) }

// An Outcome is the verdict on a build or on a whole run.
type Outcome string

// The outcomes.
const (
	Qualified    Outcome = "qualified"
	Inconclusive Outcome = "inconclusive"
	Rejected     Outcome = "rejected"
)

func (o Outcome) or(p Outcome) Outcome {
	if o == Rejected || p == Qualified {
		return o
	}
	return p
}

// Names of the checks whose symptoms no healthy model shows, however small.
const (
	CheckReservedTokens = "reserved-tokens"
	CheckNaN            = "nan"
	CheckInvalidBytes   = "invalid-bytes"
)

// CheckImported is the check of a verdict that a row of a llama-bench file states.
const CheckImported = "imported"

// NeverHealthy reports whether a check's symptom is one of those three.
func NeverHealthy(check string) bool {
	return check == CheckReservedTokens || check == CheckNaN || check == CheckInvalidBytes
}

// A Finding is one thing that a check saw.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	// Detail says what was seen and where it began.
	Detail string `json:"detail"`
	// Request names the request that showed it, as in the cell's evidence file.
	Request string `json:"request,omitempty"`
	// Length is that request's whole prompt, depth included, in tokens.
	Length int `json:"length,omitempty"`
	// Workload names the extra workload that a skipped finding is of. BaselineRan is set if the baseline ran that one.
	Workload    string `json:"workload,omitempty"`
	BaselineRan bool   `json:"baseline_ran,omitempty"`
	// Excerpt quotes the output, and Reference what should have stood there.
	Excerpt   string `json:"excerpt,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Unconfirmed marks a finding that the reference could not be asked about.
	Unconfirmed bool   `json:"unconfirmed,omitempty"`
	LogTail     string `json:"log_tail,omitempty"`
	// Waived is the plan's reason for accepting the finding, which then counts against nothing.
	Waived string `json:"waived,omitempty"`
}

// Worst returns the first of the worst findings; its verdict is Pass if there are none.
func Worst(findings []Finding) Finding {
	worst := Finding{Verdict: Pass}
	for _, f := range findings {
		if f.Verdict.WorseThan(worst.Verdict) {
			worst = f
		}
	}
	return worst
}
