package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

type triageCmd struct {
	Dir      string        `arg:"" name:"run" help:"A stored run."`
	Cell     string        `arg:"" optional:"" help:"A cell's id, or fields such as build=nightly,prompt=8192 (default: every failed cell)."`
	Budget   time.Duration `default:"${budget}" placeholder:"TIME" help:"The time for all experiments (default: ${default})."`
	Builds   []string      `placeholder:"BUILD" help:"Builds to bisect, oldest first: folders, or names in the run's plan."`
	Releases string        `placeholder:"GOOD..BAD" help:"Published releases to bisect, as in b9000..b9222, or b9000.. to end at the failing build. Only those that are tried are fetched."`
	Format   string        `default:"table" help:"table or json."`
}

func (triageCmd) Help() string {
	return "It exits with 0 if every failure was narrowed down or there was none, and with 3 if one did not reproduce or time ran out.\n\n" + examples(
		"llamaqual triage runs/tonight",
		"llamaqual triage runs/tonight build=nightly,quant=Q4_K_M --budget 2h --format json",
		"llamaqual triage runs/tonight --releases b9000..",
		"llamaqual triage runs/tonight --builds builds/b9000,builds/b9100,builds/b9200,nightly")
}

func (t *triageCmd) Run(ctx context.Context, c console) error {
	if err := checkFormat(&t.Format, "table", "json"); err != nil {
		return err
	} else if t.Budget <= 0 {
		return errors.New("--budget must be more than 0, such as 30m")
	}
	display := newDisplay(c.err, false)
	found, err := bench.Triage(ctx, t.Dir, bench.TriageOptions{Cell: t.Cell, Budget: t.Budget, Builds: t.Builds, Releases: t.Releases, Host: thisHost(ctx, c), Progress: display.show})
	if display.close(); found == nil {
		return err
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if printing := report.WriteTriage(c.out, found, t.Format); !readerLeft(printing) {
		err = errors.Join(err, printing)
	}
	if err != nil {
		c.complain(err)
	} else if !slices.ContainsFunc(found.Cells, unexplained) {
		return nil
	}
	c.suggest(t.afterInconclusive(found))
	return inconclusive
}

func unexplained(f *results.Fault) bool {
	return f.Unfinished != "" || f.Status == results.NotReproduced || f.Status == results.NotTried && len(f.Notes) > 0
}

// afterFlags say what follows a run's verdict.
type afterFlags struct {
	Triage    bool `help:"After a rejection, triage the run. The result goes to standard error and into the run's folder."`
	GitBisect bool `help:"Exit with 125 in place of 3 (inconclusive), so that git bisect run skips the commit."`
}

// skipCommit is the exit code by which git bisect run skips a commit.
const skipCommit exit = 125

// follow acts on the ending of the run stored in dir, and returns the command's.
func (f afterFlags) follow(ctx context.Context, c console, dir string, ending error) error {
	switch {
	case ctx.Err() != nil:
	case f.GitBisect && errors.Is(ending, inconclusive):
		return skipCommit
	case f.Triage && errors.Is(ending, rejected):
		// Standard output holds the run's report, in a format that may take nothing after it.
		t, code := triageCmd{Dir: dir, Budget: bench.DefaultBudget, Format: "table"}, exit(0)
		if err := t.Run(ctx, console{c.in, c.err, c.err}); err != nil && !errors.As(err, &code) {
			c.complain(err)
		}
	}
	return ending
}
