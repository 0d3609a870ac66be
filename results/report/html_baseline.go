package report

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

// A baselineSection is a run's change against its baseline. Without a Table, the Legend says why.
type baselineSection struct {
	Legend string
	Table  *readingTable
}

// baselineChange returns nil for a run with no baseline.
func baselineChange(run *results.Run) *baselineSection {
	inputs := []compare.Input{{Label: "this run", Run: run}}
	if run.BaselineRun != "" {
		earlier, err := openBaseline(run)
		if err != nil {
			return &baselineSection{Legend: fmt.Sprintf("The change cannot be shown without the baseline's run: %v.", err)}
		}
		inputs = slices.Insert(inputs, 0, compare.Input{Label: filepath.Base(earlier.Dir), Run: earlier})
	} else if run.Baseline == "" || len(run.Builds) < 2 {
		return nil
	}
	c, err := compare.Runs(inputs, compare.Options{Slower: run.Slower})
	if err != nil {
		return nil // A shard may hold no cell of the baseline's.
	}
	r := newSheet(c)
	return &baselineSection{Legend: r.legend("a tint and bold type") + " The verdicts above allow for noise.", Table: r.table(nil)}
}

// openBaseline also looks beside the run, since a folder of runs is often copied or moved as a whole.
func openBaseline(run *results.Run) (*results.Run, error) {
	if run.Dir == "" {
		return nil, errors.New("this is a report, and not the run's folder")
	}
	earlier, err := results.OpenBrief(run.BaselineRun)
	if err != nil || !earlier.Started.Before(run.Started) {
		earlier, err = results.OpenBrief(filepath.Join(run.Dir, "..", filepath.Base(run.BaselineRun)))
	}
	if err == nil && !earlier.Started.Before(run.Started) {
		return nil, fmt.Errorf("%s now holds a later one", earlier.Dir)
	}
	return earlier, err
}
