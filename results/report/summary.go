package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A buildSummary says in sentences what became of one build.
type buildSummary struct {
	headline string
	notes    []string
	faults   []fault
}

// A fault is the cells of one build that failed in the same way, shown by the first of them.
type fault struct {
	results.Reason
	count int
}

func summarize(run *results.Run) []buildSummary {
	reasons := run.Reasons()
	var summaries []buildSummary
	for _, b := range run.Builds {
		s := buildSummary{headline: headline(run, b), notes: slices.Concat(b.Notes, sweepNotes(run, b.Name), soakNotes(run, b.Name))}
		if factor := commonFactor(run, b.Name); factor != "" {
			s.notes = append(s.notes, factor)
		}
		for _, r := range reasons {
			if r.Build == b.Name {
				s.add(r)
			}
		}
		slices.SortStableFunc(s.faults, func(a, b fault) int { return a.rank() - b.rank() })
		summaries = append(summaries, s)
	}
	return summaries
}

func (s *buildSummary) add(r results.Reason) {
	i := slices.IndexFunc(s.faults, func(f fault) bool {
		return (f.Cell == nil) == (r.Cell == nil) && f.Outcome == r.Outcome &&
			f.Finding.Verdict == r.Finding.Verdict && f.Finding.Check == r.Finding.Check && f.Finding.Waived == r.Finding.Waived
	})
	if i < 0 {
		s.faults = append(s.faults, fault{r, 1})
	} else {
		s.faults[i].count++
	}
}

// rank puts what rejects first, and the cells before the probe that repeats their story.
func (f fault) rank() int {
	rank := 2 * slices.Index([]results.Outcome{results.Rejected, results.Inconclusive, results.Qualified}, f.Outcome)
	if f.Cell == nil {
		rank++
	}
	return rank
}

func headline(run *results.Run, b results.Build) string {
	total, counts := 0, map[results.Verdict]int{}
	for i := range run.Cells {
		if c := &run.Cells[i]; c.Build == b.Name {
			total++
			counts[c.Verdict]++
		}
	}
	switch {
	case run.Imported && counts[results.Unchecked] < total:
		return fmt.Sprintf("%s: speeds from llama-bench, with %s; the output was not checked.", b.Name, counted(total-counts[results.Unchecked], "failure"))
	case run.Imported:
		return b.Name + ": speeds from llama-bench; the output was not checked."
	case total == 0:
		return fmt.Sprintf("%s is %s: it has no cells of its own.", b.Name, b.Verdict)
	}
	sentence := fmt.Sprintf("%s is %s: %d of %d cells passed", b.Name, b.Verdict, counts[results.Pass], total)
	switch rest := total - counts[results.Pass]; {
	case b.Verdict != results.Qualified || rest == 0:
		return sentence + "."
	case rest == counts[results.Skipped]:
		return sentence + fmt.Sprintf(", with %d skipped.", rest)
	default:
		return sentence + fmt.Sprintf(", and %d had findings that do not count against it.", rest)
	}
}

func (f fault) sentence() string {
	where := "on the probe that runs first"
	if f.Cell != nil {
		where = "at " + f.Cell.Key
		if f.Cell.Testless() {
			where = "in " + f.Cell.Source.File
		}
	}
	if f.count > 1 {
		where = fmt.Sprintf("in %d cells, first %s", f.count, where)
	}
	detail := strings.TrimSuffix(f.Finding.Detail, ".")
	if f.Because != "" {
		detail += "; " + f.Because
	}
	if f.Finding.Waived != "" {
		where += ", which a waiver keeps from counting"
	}
	return fmt.Sprintf("%s %s: %s.", f.Finding.Verdict, where, detail)
}

const logLabel = "log: "

// quotes returns the lines of output and of log that show the fault.
func (f fault) quotes() []string {
	var lines []string
	if f.Finding.Excerpt != "" {
		lines = append(lines, "got:      "+f.Finding.Excerpt)
	}
	if f.Finding.Reference != "" {
		lines = append(lines, "expected: "+f.Finding.Reference)
	}
	if f.Finding.LogTail != "" && f.Outcome != results.Qualified {
		tail := strings.Split(f.Finding.LogTail, "\n")
		for _, line := range tail[max(0, len(tail)-5):] {
			lines = append(lines, logLabel+line)
		}
	}
	return lines
}

// runNotes says what concerns the whole run.
func runNotes(run *results.Run) []string {
	var notes []string
	if s := run.Shard; s != nil {
		notes = append(notes, fmt.Sprintf("This is shard %d/%d of its plan; merge the shards for a verdict on the whole.", s.Index, s.Count))
	}
	if run.BaselineRun != "" {
		notes = append(notes, "The baseline is the run "+run.BaselineRun+".")
	}
	return append(notes, run.Notes...)
}

func closing(run *results.Run) string {
	switch {
	case run.Imported:
		return ""
	case run.Finished.IsZero():
		return fmt.Sprintf("Verdict: %s (the run did not finish)", run.Verdict)
	}
	return fmt.Sprintf("Verdict: %s", run.Verdict)
}
