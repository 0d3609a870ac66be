package bench

import (
	"context"
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// metrics are the speeds that are held to a baseline.
var metrics = []string{"pp", "tg"}

// looks are the numbers of rounds after which a retest may be decided.
var looks = []int{4, 8, 12, 20}

const (
	// falseAlarms is the chance allowed, over the whole matrix, of calling slower a build that is just within the limit.
	falseAlarms = 0.05
	// roundRepetitions is the most timed requests in one round's process.
	roundRepetitions = 3
)

// A race is a cell and its baseline's, with the speeds that failed the screening.
type race struct {
	cell, baseline *cell
	retests        []results.Retest
}

// screen holds each cell's medians against its baseline's, and returns those that need a retest.
func (j *Job) screen(cells []*cell) []race {
	baselines := map[string]*cell{}
	for _, c := range cells {
		if c.Build == j.matrix.Baseline && c.speedCounts() {
			baselines[c.Record.Key] = c
		}
	}
	var races []race
	for _, c := range cells {
		r := race{cell: c, baseline: baselines[c.Record.Key]}
		if r.baseline == nil || r.baseline == c || !c.Record.Pending || !c.speedCounts() {
			continue
		}
		for _, metric := range metrics {
			if j.seemsSlower(c, metric, r.baseline.Record.Speed(metric)) {
				r.retests = append(r.retests, results.Retest{Metric: metric})
			}
		}
		if len(r.retests) > 0 {
			races = append(races, r)
		}
	}
	return races
}

func (c *cell) speedCounts() bool {
	r := c.result()
	return r.SpeedCounts()
}

func (j *Job) seemsSlower(c *cell, metric string, baseline *results.Samples) bool {
	own := c.Record.Speed(metric)
	if own == nil || baseline == nil {
		return false
	}
	ratio, bound := own.Median/baseline.Median, 1-j.matrix.Slower
	switch noise := math.Hypot(own.Margin(), baseline.Margin()); {
	case ratio < bound:
		return true
	case ratio > results.ImplausibleGain:
		c.note("%s is more than %g times the baseline's; make sure that both builds do the same work", metric, results.ImplausibleGain)
	case ratio-noise < bound:
		c.noteNoise(metric, j.matrix.Slower)
	}
	return false
}

func (c *cell) noteNoise(metric string, slower float64) {
	c.note("noise could hide a loss of %g%% in %s", math.Round(1000*slower)/10, metric)
}

// retest runs both builds again in interleaved rounds of fresh processes, and judges on those alone:
// samples within one process share its luck in memory layout and scheduling.
func (j *Job) retest(ctx context.Context, r race, contenders int) error {
	// The allowance is shared among the speeds in doubt, the model files and the looks; the interval has two sides.
	confidence := 1 - 2*falseAlarms/float64(contenders*len(j.models)*len(looks))
	bound := 1 - j.matrix.Slower
	undecided := func(t results.Retest) bool { return t.Low <= bound && t.High >= bound }
	for round := 1; round <= slices.Max(looks); round++ {
		j.meter.doing("retesting %s against the baseline, round %d", r.cell.Record.ID, round)
		if ran, err := j.runRound(ctx, r, round); err != nil || !ran {
			return err
		}
		if slices.Contains(looks, round) {
			for i := range r.retests {
				r.retests[i].Estimate(confidence)
			}
			// A ratio within the limit, now measured twice over, will not be shown to lie beyond it.
			if !slices.ContainsFunc(r.retests, func(t results.Retest) bool { return undecided(t) && t.Ratio < bound }) {
				break
			}
		}
	}
	r.cell.Record.Retests = r.retests
	for _, t := range r.retests {
		if t.High < bound {
			r.cell.find(results.Slower, t.Metric, "%s is %.1f%% slower than on %s (%.1f%% to %.1f%%, over %d interleaved rounds)",
				results.SpeedName(t.Metric), 100*(1-t.Ratio), r.baseline.build.Name, 100*(1-t.High), 100*(1-t.Low), len(t.Build))
		} else if undecided(t) {
			r.cell.noteNoise(t.Metric, j.matrix.Slower)
		}
	}
	return nil
}

// runRound times both sides once, in alternating order, and reports whether both gave speeds.
func (j *Job) runRound(ctx context.Context, r race, round int) (bool, error) {
	sides := []*cell{r.baseline, r.cell}
	if round%2 == 0 {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		trial, err := j.timeAfresh(ctx, side)
		if err != nil {
			return false, err
		}
		for i := range r.retests {
			t := &r.retests[i]
			speed := trial.Record.Speed(t.Metric)
			if speed == nil || len(trial.Record.Findings) > 0 {
				r.cell.find(results.Error, "retest", "%s seemed slower than the baseline's, and its retest failed on %s", t.Metric, side.build.Name)
				return false, nil
			}
			if side == r.cell {
				t.Build = append(t.Build, speed.Median)
			} else {
				t.Baseline = append(t.Baseline, speed.Median)
			}
		}
	}
	return true, nil
}

// timeAfresh times a copy of the cell in a new process. Whatever goes wrong there is the cell's own evidence too.
func (j *Job) timeAfresh(ctx context.Context, c *cell) (*cell, error) {
	trial := j.newCell(c.Cell)
	s, err := j.open(ctx, c.build, c.model, j.sized(c, j.need(c)))
	if err == nil {
		defer s.close()
		err = s.timeBriefly(ctx, trial, min(j.matrix.Repetitions, roundRepetitions))
	}
	err = trial.absorb(err)
	c.Record.Findings = append(c.Record.Findings, trial.Record.Findings...)
	for _, x := range trial.Exchanges {
		if len(x.Symptoms) > 0 && !c.hasSeen(x.Name, x.Reply.Text) {
			c.Exchanges = append(c.Exchanges, x)
		}
	}
	return trial, err
}

func (c *cell) hasSeen(request, text string) bool {
	for _, x := range c.Exchanges {
		if x.Name == request && x.Reply != nil && x.Reply.Text == text {
			return true
		}
	}
	return false
}
