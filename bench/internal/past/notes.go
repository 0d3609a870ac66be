package past

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/matrix"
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
		notes = append(notes, fmt.Sprintf("To compare with the stored run, %s recited its older passages, which small models often miss. "+
			"A run with no stored baseline or reference takes up the new ones.", strings.Join(older, ", ")))
	}
	return slices.Concat(notes, p.baselineNotes(set), p.referenceNotes(set))
}

func (p Past) baselineNotes(set *target.Set) (notes []string) {
	switch named := set.Matrix.BaselineRun; {
	case named == nil:
		return nil
	case p.Last == nil && p.passedOver == nil:
		return []string{fmt.Sprintf("There is no qualified run in %s yet, so speeds were only recorded.", named.Dir)}
	case p.Last == nil:
		latest := Index(p.passedOver[len(p.passedOver)-1], len(set.Builds))
		return []string{fmt.Sprintf("No qualified run in %s has any of this plan's cells, so there is no baseline and speeds were only recorded. "+
			"The latest, %s, had cells that this run lacks %s", named.Dir, filepath.Base(latest.Dir), listed(latest.cellsBeyond(set.Matrix)))}
	}
	if ids := p.Last.cellsBeyond(set.Matrix); ids != nil {
		notes = append(notes, fmt.Sprintf("The baseline, %s, had cells that this run lacks %s", filepath.Base(p.Last.Dir), listed(ids)))
	}
	if n := len(p.neverTimed(set)); n > 0 {
		notes = append(notes, fmt.Sprintf("There is no earlier speed for %d of the cells, so theirs was only recorded.", n))
	}
	return notes
}

// referenceNotes tells of the cells whose output no stored run vouches for.
func (p Past) referenceNotes(set *target.Set) []string {
	named := set.Matrix.ReferenceRun
	if named == nil {
		return nil
	} else if p.Trusted == nil {
		return []string{fmt.Sprintf("No run in %s could be the reference, so output was not compared with an earlier run's.", named.Dir)}
	}
	if n := len(p.Trusted.lacking(slices.Clone(set.Cells))); n > 0 {
		return []string{fmt.Sprintf("The reference, %s, has no result for %d of the cells, so their output was not compared with an earlier run's.", filepath.Base(p.Trusted.Dir), n)}
	}
	return nil
}

// neverTimed looks through all the baselines, as the judging of speed does.
func (p Past) neverTimed(set *target.Set) []*target.Cell {
	cells := slices.Clone(set.Cells)
	for _, run := range slices.Backward(p.Baselines) {
		if cells = Index(run, len(set.Builds)).lacking(cells); len(cells) == 0 {
			break
		}
	}
	return cells
}

// lacking deletes the cells for which the run has a good result.
func (r *Run) lacking(cells []*target.Cell) []*target.Cell {
	return slices.DeleteFunc(cells, func(c *target.Cell) bool {
		then := r.Counterpart(c.Spec)
		return then != nil && then.SpeedCounts()
	})
}

// cellsBeyond returns the ids of the run's cells that the plan does not have.
func (r *Run) cellsBeyond(m *matrix.Matrix) (ids []string) {
	kept := map[*results.Cell]bool{}
	for _, spec := range m.Cells {
		kept[r.Counterpart(spec)] = true
	}
	for i := range r.Cells {
		if !kept[&r.Cells[i]] {
			ids = append(ids, r.Cells[i].ID)
		}
	}
	return ids
}

func listed(ids []string) string {
	const shown = 5
	if len(ids) > shown {
		return fmt.Sprintf("(%d): %s, ...", len(ids), strings.Join(ids[:shown], ", "))
	}
	return fmt.Sprintf("(%d): %s", len(ids), strings.Join(ids, ", "))
}
