package report

import (
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A triageSection is what the newest triage of a run found.
type triageSection struct {
	Warnings []string
	Faults   []pageFault
}

type pageFault struct {
	ID, Status, Tone       string
	Summary, Cures, Asides []string
}

// pageTriage returns nil if the run has had no triage, or one that found nothing to do.
func pageTriage(run *results.Run) *triageSection {
	if run.Dir == "" {
		return nil
	}
	t, err := results.LatestTriage(run.Dir)
	if err != nil {
		return &triageSection{Warnings: []string{"The record of triage cannot be read: " + err.Error()}}
	} else if t == nil || len(t.Cells) == 0 {
		return nil
	}
	s := &triageSection{Warnings: t.Warnings}
	for _, f := range t.Cells {
		fault := pageFault{
			ID: f.ID, Status: strings.ReplaceAll(string(f.Status), "-", " "), Tone: "doubt", Summary: f.Summary, Cures: f.Cures, Asides: slices.Clone(f.Notes),
		}
		if f.Status == results.Reproduced {
			fault.Tone = "bad"
		}
		if len(f.Alike) > 0 {
			fault.Asides = append(fault.Asides, "Alike: "+firstFew(f.Alike))
		}
		if f.Unfinished != "" {
			fault.Asides = append(fault.Asides, "Unfinished: "+f.Unfinished)
		}
		s.Faults = append(s.Faults, fault)
	}
	return s
}
