package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// ProbeID is the id under which a build's own probe is triaged.
func ProbeID(build string) string { return build + "/probe" }

// Faults groups the chosen cells that failed alike, the gravest group first.
// A build's probe counts where none of its cells shows more.
func Faults(run *results.Run, chosen func(id string) bool) []*results.Fault {
	failed := slices.DeleteFunc(slices.Clone(run.Cells), func(c results.Cell) bool { return !isFailure(c.Verdict) || !chosen(c.ID) })
	// The clearest and cheapest cell stands for its group.
	slices.SortStableFunc(failed, func(a, b results.Cell) int {
		return cmp.Or(graver(a.Verdict, b.Verdict), a.Depth+a.Prompt-b.Depth-b.Prompt, b.NGL-a.NGL)
	})
	faults := []*results.Fault{}
	for len(failed) > 0 {
		var group, rest []results.Cell
		for _, c := range failed {
			if likeness(c) == likeness(failed[0]) {
				group = append(group, c)
			} else {
				rest = append(rest, c)
			}
		}
		f := newFault(group[0].ID, Worst(group[0]))
		for _, c := range group[1:] {
			f.Alike = append(f.Alike, c.ID)
		}
		f.Pattern = pattern(run.Cells, group[0])
		faults, failed = append(faults, f), rest
	}
	for _, b := range run.Builds {
		covered := slices.ContainsFunc(run.Cells, func(c results.Cell) bool {
			return c.Build == b.Name && Narrowable(c.Verdict) && c.Verdict != results.Slower && c.Verdict.Rejects() && chosen(c.ID)
		})
		standing := slices.DeleteFunc(slices.Clone(b.Findings), func(f results.Finding) bool { return f.Waived != "" })
		if f := results.Worst(standing); isFailure(f.Verdict) && !covered && chosen(ProbeID(b.Name)) {
			faults = append(faults, newFault(ProbeID(b.Name), f))
		}
	}
	return faults
}

func newFault(id string, finding results.Finding) *results.Fault {
	f := &results.Fault{ID: id, Finding: finding, Status: results.NotTried, Cures: []string{}}
	if f.Summary = summarize(f); Narrowable(finding.Verdict) {
		f.Unfinished = "it was not reached"
	}
	return f
}

func isFailure(v results.Verdict) bool { return v.Rejects() || v == results.Suspect }

// Narrowable reports whether experiments can say more of a verdict than the run did.
func Narrowable(v results.Verdict) bool {
	return isFailure(v) && v != results.Hardware && v != results.Fallback
}

func graver(a, b results.Verdict) int {
	switch {
	case a.WorseThan(b):
		return -1
	case b.WorseThan(a):
		return 1
	}
	return 0
}

// Worst returns the finding behind the cell's verdict, which a waived one is not.
func Worst(c results.Cell) results.Finding {
	if i := slices.IndexFunc(c.Findings, func(f results.Finding) bool { return f.Verdict == c.Verdict && f.Waived == "" }); i >= 0 {
		return c.Findings[i]
	}
	return results.Finding{Verdict: c.Verdict}
}

// symptom leaves out the check, since one fault takes many shapes, and drift is a mild one of corrupt text.
func symptom(c results.Cell) string {
	verdict, request := c.Verdict, Worst(c).Request
	if verdict == results.Drift {
		verdict = results.Corrupt
	}
	if request == "ragged" || strings.HasPrefix(request, "timed") {
		request = "recital"
	}
	return fmt.Sprint(verdict, "/", request, "/", c.Case)
}

// likeness is the same for cells that look like one fault: a build's, or a model's if the reference shares it.
func likeness(c results.Cell) string {
	if c.Verdict == results.Suspect {
		return c.Model + "/" + symptom(c)
	}
	return c.Build + "/" + symptom(c)
}

func fields(c results.Cell) map[string]string {
	values := map[string]string{"build": c.Build, "model": c.Model, "quant": c.Quant, "case": c.Case,
		"length": strconv.Itoa(c.Depth + c.Prompt), "gen": strconv.Itoa(c.Gen)}
	maps.Copy(values, c.Settings)
	return values
}

// pattern names each axis on which the fault keeps to some values, while a cell that differs in nothing else passes.
func pattern(cells []results.Cell, failed results.Cell) []string {
	var found []string
	own := fields(failed)
	for _, axis := range slices.Sorted(maps.Keys(own)) {
		var bad, good []string
		for _, c := range cells {
			other := fields(c)
			value := other[axis]
			if other[axis] = own[axis]; c.Verdict == results.Pass && maps.Equal(own, other) {
				good = append(good, value)
			} else if symptom(c) == symptom(failed) && (axis == "build" || likeness(c) == likeness(failed)) && !slices.Contains(bad, value) {
				bad = append(bad, value)
			}
		}
		if good = slices.DeleteFunc(good, func(v string) bool { return slices.Contains(bad, v) }); len(good) > 0 {
			found = append(found, only(axis, bad, good))
		}
	}
	return found
}

func only(axis string, bad, good []string) string {
	switch axis {
	case "build", "model", "quant":
		return "only " + strings.Join(bad, ", ")
	case "length":
		number := func(s string) int { n, _ := strconv.Atoi(s); return n }
		shorter := func(a, b string) int { return number(a) - number(b) }
		if longest := slices.MaxFunc(good, shorter); shorter(longest, slices.MinFunc(bad, shorter)) < 0 {
			return "only past " + longest + " tokens"
		}
	}
	return "only " + axis + " " + strings.Join(bad, ", ")
}
