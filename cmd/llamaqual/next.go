package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/report"
)

// A step is the command to type after a failing or inconclusive verdict, and what it is for. The zero step is none.
type step struct{ purpose, command string }

// suggest prints a step. The command is never broken, but gets a line of its own where a terminal is too narrow for both.
func (c console) suggest(next step) {
	if next.command == "" {
		return
	}
	line := report.Plain(next.purpose + ": " + next.command)
	if width := report.TerminalWidth(c.err); width > 0 && len(line) > width {
		line = next.purpose + ":\n  " + report.Plain(next.command)
	}
	fmt.Fprintln(c.err, line)
}

func quotePath(path string) string { return shellescape.Quote(filepath.ToSlash(path)) }

// nextStep follows a run that is stored in dir.
func nextStep(run *results.Run, dir string) step {
	found := func(verdicts ...results.Verdict) bool {
		return slices.ContainsFunc(run.Reasons(), func(r results.Reason) bool {
			return r.Outcome == results.Rejected && slices.Contains(verdicts, r.Finding.Verdict)
		})
	}
	// Triage must start the engine itself, and needs a fault that comes when called.
	replayable := !run.IsSoak() && !slices.ContainsFunc(run.Builds, func(b results.Build) bool { return b.Stack.Server != "" })
	switch folder := quotePath(dir); {
	case run.Verdict == results.Qualified:
		return step{}
	case replayable && found(results.Crash, results.Hang, results.Corrupt, results.Drift, results.Slower, results.Suspect):
		return step{"To find the cause", "llamaqual triage " + folder}
	case found(results.Fallback):
		return afterFallback(run)
	case run.Finished.IsZero() && lackingShard(run) != "":
		return step{"To run a shard that it lacks, before you merge again", "llamaqual run PLAN --resume --out DIR --shard " + lackingShard(run)}
	case run.Finished.IsZero() && !run.IsSoak():
		return step{"To go on with it", "llamaqual run --resume --out " + folder}
	default:
		return readFindings(dir)
	}
}

func afterFallback(run *results.Run) step {
	reasons := run.Reasons()
	first := reasons[slices.IndexFunc(reasons, func(r results.Reason) bool {
		return r.Outcome == results.Rejected && r.Finding.Verdict == results.Fallback
	})]
	if strings.Contains(first.Finding.Detail, "--allow-software") {
		return step{"To test a software device, run again with", "--allow-software"}
	}
	source := "BUILD"
	if plan, _, err := matrix.Restore(run.Plan); err == nil {
		for _, b := range plan.Builds {
			if b.Name == first.Build {
				source = cmp.Or(b.Release, b.App, b.Path, source)
			}
		}
	}
	return step{"To see which GPUs the build finds", "llamaqual devices --build " + quotePath(source)}
}

func readFindings(dir string) step {
	return step{"To read each finding with the engine's log", "llamaqual report " + quotePath(dir) + " --format html > report.html"}
}

// Only its notes tell a merged run, which cannot be resumed, from one that was interrupted.
var shardGap = regexp.MustCompile(`^Shards? (\d+/\d+) .*(missing|did not finish)`)

// lackingShard returns I/N for the first shard that a merged run does not have in full.
func lackingShard(run *results.Run) string {
	for _, note := range run.Notes {
		if m := shardGap.FindStringSubmatch(note); m != nil {
			return m[1]
		}
	}
	return ""
}

// afterStored follows a run that was read. Logs and JSON reports have no folder for a command to work on.
func afterStored(run *results.Run) step {
	if run.Imported || run.Dir == "" || !results.IsRun(run.Dir) {
		return step{}
	}
	return nextStep(run, run.Dir)
}

// afterComparison prefers the step of a run that itself did not qualify, the newest first.
func afterComparison(inputs []compare.Input, typed []string) step {
	for _, in := range slices.Backward(inputs) {
		if next := afterStored(in.Run); next.command != "" {
			return next
		}
	}
	return step{"To see each cell with its chart", "llamaqual " + shellescape.QuoteCommand(typed) + " --format html > comparison.html"}
}

var afterCorruptText = step{"To test the build that wrote it", "llamaqual selftest --build BUILD"}

// afterInconclusive asks for more time if that ran out, and otherwise for a soak, which finds faults that come and go.
func (t *triageCmd) afterInconclusive(found *results.Triage) step {
	unfinished := slices.ContainsFunc(found.Cells, func(f *results.Fault) bool { return f.Unfinished != "" })
	if !unfinished && slices.ContainsFunc(found.Cells, func(f *results.Fault) bool { return f.Status == results.NotReproduced }) {
		return step{"To look for a fault that comes and goes", "llamaqual soak --build BUILD"}
	} else if !unfinished {
		return readFindings(t.Dir)
	}
	args := []string{"llamaqual", "triage", filepath.ToSlash(t.Dir)}
	if t.Cell != "" {
		args = append(args, t.Cell)
	}
	if t.Builds != nil {
		args = append(args, "--builds", strings.Join(t.Builds, ","))
	}
	if t.Releases != "" {
		args = append(args, "--releases", t.Releases)
	}
	return step{"To try again with more time", shellescape.QuoteCommand(append(args, "--budget", (2 * t.Budget).String()))}
}
