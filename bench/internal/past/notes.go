package past

import (
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

// Notes says what the earlier runs mean for tonight's as a whole.
func (p Past) Notes(set *target.Set) (notes []string) {
	var older []string
	for _, m := range set.Models {
		if m.Edition < min(recital.Stories, recital.Latest(m.GGUF)) && !slices.Contains(older, m.Name) {
			older = append(older, m.Name)
		}
	}
	if older != nil && (p.Last != nil || p.Trusted != nil) {
		notes = append(notes, fmt.Sprintf("To be held to the stored run, %s recited its older passages, which small models often miss. "+
			"A run with no stored baseline or reference takes up the new ones.", strings.Join(older, ", ")))
	}
	if p.Last != nil {
		return append(notes, p.Last.differences(set)...)
	} else if named := set.Matrix.BaselineRun; named != nil {
		notes = append(notes, fmt.Sprintf("There is no qualified run in %s yet, so speeds were held to no baseline.", named.Dir))
	}
	return notes
}

// differences tells of the cells that only one of the two runs has.
func (r *Run) differences(set *target.Set) (notes []string) {
	kept := map[*results.Cell]bool{}
	for _, spec := range set.Matrix.Cells {
		kept[r.Counterpart(spec)] = true
	}
	var ids []string
	for i := range r.Cells {
		if !kept[&r.Cells[i]] {
			ids = append(ids, r.Cells[i].ID)
		}
	}
	if n := len(ids); n > 0 {
		if n > 5 {
			ids = append(ids[:5], "...")
		}
		notes = append(notes, fmt.Sprintf("The baseline had cells that this run lacks (%d): %s", n, strings.Join(ids, ", ")))
	}
	added := 0
	for _, c := range set.Cells {
		if then := r.Counterpart(c.Spec); then == nil || !then.SpeedCounts() {
			added++
		}
	}
	if added > 0 {
		notes = append(notes, fmt.Sprintf("The baseline has no speed for %d of the cells, so theirs was held to none.", added))
	}
	return notes
}
