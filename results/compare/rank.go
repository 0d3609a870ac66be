package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// A Standing is how a column does against all the others. It is for reading, and gates nothing.
type Standing struct {
	// Rank counts from 1: by Wins, and then by OfBest.
	Rank int `json:"rank,omitempty"`
	// Wins counts the rows in which it is the best or ties with it, out of so many Contests: those that all columns tried, if there are any.
	Wins     int `json:"wins"`
	Contests int `json:"contests,omitempty"`
	// Failed counts all the rows in which it failed.
	Failed int `json:"failed"`
	// OfBest is the geometric mean of its speed over each row's highest, and Speed that of the speeds themselves.
	// Both are over so many Rows, which are the same for all columns if they have any in common.
	OfBest float64 `json:"of_best,omitempty"`
	Speed  float64 `json:"-"`
	Rows   int     `json:"rows,omitempty"`
}

func (c *Comparison) rank() {
	for _, row := range c.Rows {
		row.markBest()
	}
	for i, s := range Standings(c.Rows) {
		c.Columns[i].Standing = s
	}
}

func (e *Entry) timed() bool { return e != nil && e.Speed != nil }

func (e *Entry) tried() bool { return e != nil && !e.NotRun }

func (r Row) fastest() (best *results.Samples) {
	for _, e := range r.Entries {
		if e.timed() && (best == nil || e.Speed.Median > best.Median) {
			best = e.Speed
		}
	}
	return best
}

// contested is false for a test that only one column tried, which it cannot be said to win.
func (r Row) contested() bool {
	return len(slices.DeleteFunc(slices.Clone(r.Entries), func(e *Entry) bool { return !e.tried() })) > 1
}

func (r Row) markBest() {
	if best := r.fastest(); r.contested() {
		for _, e := range r.Entries {
			if e.timed() {
				e.Best = ties(e.Speed, best)
			}
		}
	}
}

// ties reports whether a speed is as near the best as their spreads, held within what two processes differ by.
func ties(s, best *results.Samples) bool {
	spread := func(s *results.Samples) float64 { return *cmp.Or(s.Spread, new(0.0)) / s.Median }
	return 1-s.Median/best.Median <= min(max(math.Hypot(spread(s), spread(best)), leastBetween), mostBetween)
}

// Standings ranks the columns over some of a comparison's rows.
func Standings(rows []Row) []Standing {
	if len(rows) == 0 {
		return nil
	}
	standings := make([]Standing, len(rows[0].Entries))
	for _, row := range rows {
		for i, e := range row.Entries {
			if e.Failed() {
				standings[i].Failed++
			}
		}
	}
	countWins(standings, commonRows(rows, (*Entry).tried))
	average(standings, commonRows(rows, (*Entry).timed))
	for i := range standings {
		s := &standings[i]
		s.Rank = 1
		for _, other := range standings {
			if cmp.Or(other.Wins-s.Wins, cmp.Compare(other.OfBest, s.OfBest)) > 0 {
				s.Rank++
			}
		}
	}
	return standings
}

// commonRows are those in which every column with any speed takes part, so that a column gains nothing by running more tests
// than the others, or by failing the slow ones.
// For want of those, any contested row will do.
func commonRows(rows []Row, takesPart func(*Entry) bool) []Row {
	running := make([]bool, len(rows[0].Entries))
	for _, row := range rows {
		for i, e := range row.Entries {
			running[i] = running[i] || e.timed()
		}
	}
	common := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
		return r.fastest() == nil || !slices.EqualFunc(r.Entries, running, func(e *Entry, runs bool) bool { return !runs || takesPart(e) })
	})
	if len(common) > 0 {
		return common
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !r.contested() })
}

func countWins(standings []Standing, rows []Row) {
	for _, row := range rows {
		for i, e := range row.Entries {
			if standings[i].Contests++; e != nil && e.Best {
				standings[i].Wins++
			}
		}
	}
}

func average(standings []Standing, rows []Row) {
	for _, row := range rows {
		best := row.fastest()
		for i, e := range row.Entries {
			if s := &standings[i]; e.timed() {
				s.Rows, s.Speed, s.OfBest = s.Rows+1, s.Speed+math.Log(e.Speed.Median), s.OfBest+math.Log(e.Speed.Median/best.Median)
			}
		}
	}
	for i := range standings {
		if s := &standings[i]; s.Rows > 0 {
			s.Speed, s.OfBest = math.Exp(s.Speed/float64(s.Rows)), math.Exp(s.OfBest/float64(s.Rows))
		}
	}
}
