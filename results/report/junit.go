package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each build and a case for each cell. What
// rejects the build is a failure, and what leaves it inconclusive an error.
func writeJUnit(w io.Writer, run *results.Run) error {
	all := junitSuites{Name: "llamaqual"}
	for _, b := range run.Builds {
		suite := junitSuite{Name: Plain(b.Name), Cases: junitCases(run, b.Name), Output: PlainLines(strings.Join(runNotes(run), "\n"))}
		for i, c := range suite.Cases {
			suite.Cases[i].Class = suite.Name
			suite.count(c)
			all.count(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func junitCases(run *results.Run, build string) []junitCase {
	var cases []junitCase
	reasons := map[*results.Cell]results.Reason{}
	for _, r := range run.Reasons() {
		if r.Build == build {
			reasons[r.Cell] = r
		}
	}
	if r, ok := reasons[nil]; ok {
		probe := junitCase{Name: "first probe"}
		probe.explain(r)
		cases = append(cases, probe)
	}
	for i := range run.Cells {
		c := &run.Cells[i]
		if c.Build != build {
			continue
		}
		test := junitCase{Name: Plain(c.Key), Output: PlainLines(strings.Join(append(speedLines(c), c.Notes...), "\n"))}
		if r, ok := reasons[c]; ok {
			test.explain(r)
		} else if c.Verdict == results.Unchecked {
			test.Skipped = &junitProblem{Message: "the output was not checked"}
		}
		cases = append(cases, test)
	}
	if run.Finished.IsZero() && !run.Imported {
		cases = append(cases, junitCase{Name: "whole run", Error: &junitProblem{Type: string(results.Error), Message: "the run did not finish", Text: PlainLines(strings.Join(run.Notes, "\n"))}})
	}
	return cases
}

func (c *junitCase) explain(r results.Reason) {
	f := fault{r, 1}
	problem := &junitProblem{Type: string(r.Finding.Verdict), Message: Plain(f.sentence()), Text: PlainLines(strings.Join(f.quotes(), "\n"))}
	switch {
	case r.Outcome == results.Rejected:
		c.Failure = problem
	case r.Outcome == results.Inconclusive:
		c.Error = problem
	case r.Finding.Verdict == results.Skipped, r.Finding.Waived != "":
		c.Skipped = &junitProblem{Message: problem.Message}
	default:
		c.Output = strings.TrimSpace(problem.Message + "\n" + problem.Text + "\n" + c.Output)
	}
}
