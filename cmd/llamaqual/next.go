package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/results"
)

// nextStep returns the command to type after a run that did not qualify, and what it is for.
func nextStep(run *results.Run, dir string) string {
	found := func(verdicts ...results.Verdict) bool {
		return slices.ContainsFunc(run.Reasons(), func(r results.Reason) bool {
			return r.Outcome == results.Rejected && slices.Contains(verdicts, r.Finding.Verdict)
		})
	}
	// Triage must start the engine itself, and needs a fault that comes when called.
	replayable := !run.IsSoak() && !slices.ContainsFunc(run.Builds, func(b results.Build) bool { return b.Stack.Server != "" })
	switch folder := shellescape.Quote(filepath.ToSlash(dir)); {
	case run.Verdict == results.Qualified:
		return ""
	case replayable && found(results.Crash, results.Hang, results.Corrupt, results.Drift, results.Slower, results.Suspect):
		return "To find the cause: llamaqual triage " + folder
	case found(results.Fallback):
		return "To see which GPUs a build finds: llamaqual devices --build BUILD"
	case run.Finished.IsZero() && !run.IsSoak():
		return "To go on with it: llamaqual run --resume --out " + folder
	default:
		return fmt.Sprintf("To read each finding with the engine's log: llamaqual report %s --format html > report.html", folder)
	}
}
