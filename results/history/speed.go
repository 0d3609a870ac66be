package history

import (
	"fmt"
	"math"
	"path/filepath"

	"github.com/llamaqual/llamaqual/results"
)

// levelNights is how many nights in a row make a level of speed.
const levelNights = 5

var metrics = []string{"pp", "tg"}

// A reading is one speed of one cell on one night.
type reading struct {
	run   *results.Run
	cell  *results.Cell
	speed *results.Samples
}

// JudgeSpeed holds tonight's pp and tg against the earlier qualified runs in
// past, oldest first. It returns a Slower finding for each speed that is shown
// to have lost more than the share slower, and notes on what noise could hide.
// False alarms are controlled over the given number of comparisons. builds is as for [Counterpart].
//
// Nights that were timed in another way do not count. The standard is the best level that the cell has kept up, not last night's
// speed, so small losses add up until they are caught. A qualified night whose
// loss was waived, or not held to this limit, sets the standard anew.
func JudgeSpeed(past []*results.Run, tonight *results.Cell, builds int, slower float64, comparisons int) (findings []results.Finding, notes []string) {
	cells := counterparts(past, tonight, builds)
	for _, metric := range metrics {
		own := tonight.Speed(metric)
		var series []reading
		for i, c := range cells {
			if s := countedSpeed(c, metric); s != nil && c.TimedAs(tonight) {
				series = append(series, reading{past[i], c, s})
			}
		}
		if own == nil || own.Median <= 0 || len(series) == 0 {
			continue
		}
		logs := make([]float64, len(series))
		for i, r := range series {
			logs[i] = math.Log(r.speed.Median)
		}
		n := nightlyNoise(logs[max(0, len(logs)-noiseNights):], own)
		held := standard(series, logs, metric, slower, n.deviation)
		theirs := max(n.deviation, ownNoise(held.nights[len(held.nights)-1].speed)) * medianNoise(len(held.nights))
		margin := critical(n.freedom, falseAlarms/float64(max(1, comparisons))) * math.Hypot(max(n.deviation, ownNoise(own)), theirs)
		change := math.Log(own.Median) - held.log
		loss := func(change float64) float64 { return 1 - math.Exp(change) }
		switch {
		case loss(change+held.luck+margin) > slower:
			findings = append(findings, results.Finding{Check: metric, Verdict: results.Slower, Detail: fmt.Sprintf(
				"%s is %.1f%% slower than %s (at least %.1f%%, allowing for noise between nights)",
				results.SpeedName(metric), 100*loss(change), held, 100*loss(change+held.luck+margin))})
		case change+held.luck-margin > math.Log(results.ImplausibleGain):
			notes = append(notes, fmt.Sprintf("%s is more than %g times the earlier runs'; make sure that it still does the same work", metric, results.ImplausibleGain))
		case loss(change+held.luck-margin) > slower:
			// Coarse steps let cells share a footnote.
			notes = append(notes, fmt.Sprintf("noise between nights could hide a loss of up to %g%% in %s", 5*math.Ceil(20*loss(change+held.luck-margin)), metric))
		}
	}
	return findings, notes
}

// counterparts returns the cell that stands for tonight's in each run, or nil.
func counterparts(past []*results.Run, tonight *results.Cell, builds int) []*results.Cell {
	cells, at := make([]*results.Cell, len(past)), 0
	for i, run := range past {
		build := Counterpart(run, tonight.Build, builds)
		// A cell mostly keeps its place from night to night, so the search starts there.
		for j := range run.Cells {
			j = (at + j) % len(run.Cells)
			if c := &run.Cells[j]; c.Key == tonight.Key && c.Build == build {
				cells[i], at = c, j
				break
			}
		}
	}
	return cells
}

func countedSpeed(c *results.Cell, metric string) *results.Samples {
	if c == nil || !c.SpeedCounts() || c.Speed(metric) == nil || c.Speed(metric).Median <= 0 {
		return nil
	}
	return c.Speed(metric)
}

// A level is the median speed of some nights in a row.
type level struct {
	log    float64
	nights []reading
	// luck is how much of log is likely to come from picking the best of many levels.
	luck float64
}

func (l level) String() string {
	first, last := name(l.nights[0].run), name(l.nights[len(l.nights)-1].run)
	if len(l.nights) == 1 {
		return "in the run " + first
	}
	return fmt.Sprintf("in the runs %s to %s", first, last)
}

// name is what to call a run: its folder's name, else its start.
func name(run *results.Run) string {
	if base := filepath.Base(run.Dir); base != "." && base != ".." {
		return base
	}
	return run.Started.Format("2006-01-02 15:04")
}

// standard returns the best level since the last accepted loss.
func standard(series []reading, logs []float64, metric string, slower, deviation float64) level {
	var best level
	start := 0
	for i, r := range series {
		lost := i > 0 && logs[i] < best.log+math.Log(1-slower)
		if r.cell.SlowerWaived(metric) || lost && (r.run.BaselineRun == "" || r.run.Slower > slower) {
			start = i
		}
		from := max(start, i+1-levelNights)
		// Until there are nights enough for a level, each new one refines the first.
		if l := (level{log: median(logs[from : i+1]), nights: series[from : i+1]}); from == start || l.log > best.log {
			best = l
		}
	}
	if levels := float64(len(series)-start) / levelNights; levels > 1 {
		best.luck = deviation * medianNoise(levelNights) * math.Sqrt(2*math.Log(levels))
	}
	return best
}
