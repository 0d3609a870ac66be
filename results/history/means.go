package history

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/llamaqual/llamaqual/results"
)

// A mean is a geometric one.
type mean struct{ logs, n float64 }

func (m *mean) add(log float64) { m.logs, m.n = m.logs+log, m.n+1 }

func (m mean) value() *float64 {
	if m.n == 0 {
		return nil
	}
	return new(math.Exp(m.logs / m.n))
}

// A tally gathers the Speeds of one build in one run, in the order of metrics.
type tally struct {
	speeds, ratios [2]mean
	timed          uint64
	incomplete     bool
}

func (t *tally) result() Speeds {
	s := Speeds{PPRatio: t.ratios[0].value(), TGRatio: t.ratios[1].value(), Timed: t.timed}
	if !t.incomplete {
		s.PP, s.TG = t.speeds[0].value(), t.speeds[1].value()
	}
	return s
}

// A place is a build's model on one night, or with no model the whole build.
type place struct {
	night        int
	build, model string
}

type tallies map[place]*tally

// of returns the two tallies that a cell counts in.
func (all tallies) of(night int, c *results.Cell) (both [2]*tally) {
	for i, at := range [2]place{{night, c.Build, ""}, {night, c.Build, c.Model + "/" + c.Quant}} {
		if all[at] == nil {
			all[at] = &tally{}
		}
		both[i] = all[at]
	}
	return both
}

func (all tallies) addTrack(t *track, metric int) {
	sightings, logs := t.timed(metrics[metric])
	key := binary.LittleEndian.Uint64(new(sha256.Sum256([]byte(t.key)))[:])
	for i, s := range sightings {
		for _, sum := range all.of(s.night, s.cell) {
			sum.speeds[metric].add(logs[i])
			sum.timed += key
			if i > 0 && s.cell.TimedAs(sightings[i-1].cell) {
				sum.ratios[metric].add(logs[i] - logs[i-1])
			}
		}
	}
}

// missing reports whether a cell should have had a speed. One that is skipped or waived may lack it for good.
func missing(c *results.Cell) bool {
	standing := results.Standing(c.Findings)
	return c.Pending || !c.SpeedCounts() && (standing.Rejects() || standing == results.Error)
}

func (h *History) addSpeeds(runs []*results.Run, tracks []*track) {
	all := tallies{}
	for _, t := range tracks {
		for metric := range metrics {
			all.addTrack(t, metric)
		}
	}
	for night, run := range runs {
		for i := range run.Cells {
			if c := &run.Cells[i]; missing(c) {
				for _, sum := range all.of(night, c) {
					sum.incomplete = true
				}
			}
		}
	}
	for at, sum := range all {
		for i := range h.Nights[at.night].Builds {
			switch b := &h.Nights[at.night].Builds[i]; {
			case b.Name != at.build || sum.timed == 0:
			case at.model == "":
				b.Speeds = sum.result()
			default:
				b.Models[at.model] = sum.result()
			}
		}
	}
}
