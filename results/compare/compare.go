// Package compare sets runs, builds or the values of any other axis side by side.
//
// Each cell is a point with a value on every axis. One axis forms the columns,
// points that agree on all the others share a row, and each column is held
// against the first.
//
// Repetitions within one process agree better than two processes do. So the interval is Welch's, on the logarithm of the
// medians, with an allowance for noise between processes that more repetitions do not shrink. That is the largest of 1.5%,
// half the samples' spread, the scatter of the other cells' changes (up to 5%), and 20% over the square of the number of
// samples. Bonferroni's rule widens the intervals for their number. Where a run retested a cell, the retest takes the place
// of the first samples. More than twice the speed on like hardware gets a footnote, as skipped work is the likelier cause.
//
// Where a run has one key on several builds, those pair by name, or else by backend. With llama-bench's files, models pair
// by file name or label, or else by architecture, quant and size. A stated default equals an unstated one, and an ngl of -1,
// of 99 or more, or of every layer is a full offload. Threads, how the file is loaded, ctx, numa, prio, flash attention
// auto, and ngl without a GPU are passed over unless they tell two rows of one build apart. In a folder of logs so are batch
// and ubatch, since each stack is tuned on its own.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// An Input is a judged run and what to call it.
type Input struct {
	Label string
	Run   *results.Run
}

// Options shape a comparison.
type Options struct {
	// By is the axis that forms the columns: run, host, build, model, quant,
	// depth, prompt, gen or a setting. The default is run, or build for one input.
	By string
	// Slower is the loss of speed that counts as a regression. Zero means 0.05.
	Slower float64
	// Baseline, if set, is the label of the column to put first.
	Baseline string
}

// A Comparison holds each column against the first.
type Comparison struct {
	By     string  `json:"by"`
	Slower float64 `json:"slower"`
	// Confidence holds for all the intervals together, other than those of retests.
	Confidence float64  `json:"confidence"`
	Columns    []Column `json:"columns"`
	// Axes names the fields of the rows, in the order to show them.
	Axes []string `json:"axes"`
	Rows []Row    `json:"rows"`
	// Stacks has the facts that differ, and any settings that the pairing passed over.
	Stacks []results.Difference `json:"stacks"`
	// Common has the facts about the machine and the engine on which all columns agree.
	Common map[string]string `json:"common,omitempty"`
	// Odd has the hosts that stand out, in a comparison of three or more by host.
	Odd []Odd `json:"odd,omitempty"`
	// Unfinished is set if some cell had not run when its run ended.
	Unfinished bool `json:"unfinished,omitempty"`

	// Notes say what was guessed or passed over in reading the inputs.
	Notes []string `json:"notes,omitempty"`

	// betweenRuns is set where builds form the columns only because those of several runs would not pair.
	betweenRuns bool
}

// A Column is one value of the axis.
type Column struct {
	Label string `json:"label"`
	// Geomean is the geometric mean of the column's ratios, and nil if it has none.
	Geomean *float64 `json:"geomean,omitempty"`
	// Name is what people call a column's model or quant, where that is not its label.
	Name string `json:"name,omitempty"`
	Standing
}

// A Row is one speed of one cell in every column.
type Row struct {
	Fields map[string]string `json:"fields"`
	// Labels has what people call the model and the quant, where that is not their field.
	Labels map[string]string `json:"labels,omitempty"`
	// Metric is "pp", "tg" or "pg", and empty if no column has a speed.
	Metric string `json:"metric"`
	// Entries has nil for a column that lacks the cell.
	Entries []*Entry `json:"entries"`
}

// An Entry is one column's part of a row.
type Entry struct {
	ID      string          `json:"id"`
	Verdict results.Verdict `json:"verdict"`
	// Detail is that of the finding behind the verdict. NotRun is set if the run ended before it could give one.
	Detail string `json:"detail,omitempty"`
	NotRun bool   `json:"not_run,omitempty"`
	// Speed is nil for a failed cell, even if it was timed.
	Speed *results.Samples `json:"speed,omitempty"`
	// Change is nil unless both this column and the first have a speed.
	Change *Change `json:"change,omitempty"`
	// TurnedBad marks a verdict that is worse than the first column's.
	TurnedBad bool     `json:"turned_bad,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	// Best marks the highest speed of a row that several columns have, and those that tie with it.
	Best bool `json:"best,omitempty"`
	// Bandwidth is the share of the memory's bandwidth that generating at this speed takes, and 0 if that is unknown.
	Bandwidth float64 `json:"bandwidth,omitempty"`
	// Tuning has the batch sizes in which the entry differs from others in its row.
	Tuning map[string]string `json:"tuning,omitempty"`

	point *point
}

// Cell returns the cell that the entry was taken from.
func (e *Entry) Cell() *results.Cell { return e.point.cell }

// Failed reports whether the entry ran, and has no speed for its verdict's sake.
func (e *Entry) Failed() bool { return e != nil && !e.NotRun && !e.point.cell.SpeedCounts() }

// A Change is a speed over the first column's. The true ratio lies within Low and High.
type Change struct {
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Retested marks figures from interleaved rounds of fresh processes.
	Retested bool `json:"retested,omitempty"`
	// Slower marks a loss that is shown to exceed the comparison's limit.
	Slower bool `json:"slower,omitempty"`
	// Implausible marks a gain so large that the work is probably not the same.
	Implausible bool `json:"implausible,omitempty"`
}

// Shown reports whether the change can be told from noise.
func (c *Change) Shown() bool { return c.Low > 1 || c.High < 1 }

// Regressed reports whether the entry's verdict turned bad or its speed fell too far.
func (e *Entry) Regressed() bool {
	return e != nil && (e.TurnedBad || e.Change != nil && e.Change.Slower)
}

// Regressed reports whether any entry did.
func (c *Comparison) Regressed() bool {
	return slices.ContainsFunc(c.Rows, func(r Row) bool { return slices.ContainsFunc(r.Entries, (*Entry).Regressed) })
}

// Paired reports whether every column shares a judged cell with the first. If
// not, the lack of a regression says nothing.
func (c *Comparison) Paired() bool {
	return c.everyColumnHas(func(p pair) bool { return p.base.Verdict != results.Error && p.entry.Verdict != results.Error })
}

func (c *Comparison) everyColumnHas(match func(pair) bool) bool {
	found := map[int]bool{}
	for _, pair := range c.pairs() {
		if !pair.entry.point.probe && !pair.entry.point.testless && match(pair) {
			found[pair.column] = true
		}
	}
	return len(found) == len(c.Columns)-1
}

// A pair is an entry together with the first column's.
type pair struct {
	base, entry *Entry
	column      int
	metric      string
}

func (c *Comparison) pairs() []pair {
	var pairs []pair
	for _, row := range c.Rows {
		for i, e := range row.Entries {
			if i > 0 && e != nil && row.Entries[0] != nil {
				pairs = append(pairs, pair{row.Entries[0], e, i, row.Metric})
			}
		}
	}
	return pairs
}

// Runs compares the inputs along the axis that opts names.
func Runs(inputs []Input, opts Options) (*Comparison, error) {
	if len(inputs) == 0 {
		return nil, errors.New("nothing to compare")
	}
	if !(opts.Slower >= 0 && opts.Slower < 1) {
		return nil, fmt.Errorf("a loss of %g%% cannot be the limit; give one between 0%% and 100%%", 100*opts.Slower)
	}
	by := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(opts.By)), "-", "_")
	if by == "" && len(inputs) == 1 {
		by = axisBuild
	}
	c, points, err := lineUp(inputs, cmp.Or(by, axisRun))
	if err == nil && by == "" && !c.everyColumnHas(func(pair) bool { return true }) && buildsDiffer(points) {
		// No names match, so each build gets a column of its own.
		if c, points, err = lineUp(inputs, axisBuild); err == nil {
			c.betweenRuns = true
		}
	}
	if err != nil {
		return nil, err
	}
	c.Slower = cmp.Or(opts.Slower, results.DefaultSlower)
	c.Unfinished = slices.ContainsFunc(points, func(p *point) bool { return p.cell.Pending })
	if c.By == axisHost {
		c.findOdd(points)
	}
	if err := c.chooseBaseline(opts.Baseline, points); err != nil {
		return nil, err
	}
	c.judge()
	c.rank()
	c.label(points)
	c.diffStacks(points)
	c.noteCommon(points)
	c.explainOdd()
	for _, in := range inputs {
		if in.Run.Imported {
			c.Notes = append(c.Notes, in.Run.Notes...)
		}
	}
	return c, nil
}

func lineUp(inputs []Input, by string) (*Comparison, []*point, error) {
	c := &Comparison{By: by, Confidence: confidence}
	points, err := collect(inputs, by)
	if err == nil {
		err = c.arrange(points)
	}
	return c, points, err
}
