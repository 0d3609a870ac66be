package bench

import (
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

func expired(w matrix.Waiver) bool { return !w.Until.IsZero() && time.Now().After(w.Until) }

func accepts(w matrix.Waiver, f results.Finding) bool {
	return len(w.Verdicts) == 0 || slices.Contains(w.Verdicts, string(f.Verdict))
}

func (j *Job) waiversFor(spec matrix.Cell) []matrix.Waiver {
	return slices.DeleteFunc(slices.Clone(j.matrix.Waivers), func(w matrix.Waiver) bool { return expired(w) || !w.Matches(spec) })
}

// waive marks the findings that one of the cell's waivers accepts.
func (c *cell) waive(findings []results.Finding) {
	for i, f := range findings {
		if at := slices.IndexFunc(c.waivers, func(w matrix.Waiver) bool { return accepts(w, f) }); at >= 0 {
			findings[i].Waived = c.waivers[at].Reason
		}
	}
}

// noteIdleWaivers points out waivers that have ended, or whose failure is gone.
func (j *Job) noteIdleWaivers() {
	cells := slices.Clone(j.cells)
	for _, b := range j.builds {
		cells = append(cells, b.probed)
	}
	for _, w := range j.matrix.Waivers {
		used := slices.ContainsFunc(cells, func(c *cell) bool {
			return w.Matches(c.Cell) && slices.ContainsFunc(c.result().Findings, func(f results.Finding) bool { return accepts(w, f) })
		})
		// A shard cannot speak for the cells of the others.
		whole := countFunc(j.matrix.Cells, w.Matches) == countFunc(j.cells, func(c *cell) bool { return w.Matches(c.Cell) })
		if expired(w) {
			j.note("The waiver at %s (%s) ended on %s.", w.Where, w.Reason, w.Until.Format(time.DateOnly))
		} else if !used && whole {
			j.note("The waiver at %s (%s) no longer matches a failure; remove it.", w.Where, w.Reason)
		}
	}
}

func countFunc[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func (j *Job) note(format string, args ...any) {
	j.manifest.Notes = append(j.manifest.Notes, fmt.Sprintf(format, args...))
}
