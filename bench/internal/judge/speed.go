package judge

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/history"
)

// Metrics are the speeds that are held to a baseline.
var Metrics = []string{"pp", "tg"}

// looks are the numbers of rounds after which a retest against another build may be decided.
var looks = []int{4, 8, 12, 20}

const (
	// falseAlarms is the chance allowed, over the whole matrix, of calling slower a build that is just within the limit.
	falseAlarms = 0.05
	// confirmingRounds is the length of a retest against a stored run, which cannot itself run again.
	confirmingRounds = 4
)

// Past is the stored runs that speeds are held to, as [history.JudgeSpeed] takes them.
type Past struct {
	Runs                []*results.Run
	Builds, Comparisons int
}

// Confidence returns that of each retest, when so many speeds of one model file are in doubt.
// The allowance is shared among those, the model files and the looks; the interval has two sides.
func Confidence(speeds, files int) float64 {
	return 1 - 2*falseAlarms/float64(speeds*files*len(looks))
}

// SeemsSlower returns the cell's speeds that fail the screening and are still to be retested.
func SeemsSlower(e *evidence.Cell, r Rules, p Peers) []string {
	if e.Retest != nil || p.Condemned || p.Baseline == nil && len(p.Past.Runs) == 0 {
		return nil
	}
	if h := (pace{hear(e, r, p)}); h.timed() {
		return h.screen()
	}
	return nil
}

// Enough reports whether a retest needs no more rounds.
func Enough(t *evidence.Retest, slower float64) bool {
	if t.FailedOn != "" {
		return true
	} else if len(t.Speeds) == 0 {
		return false
	}
	rounds := len(t.Speeds[0].Build)
	uneven := func(s results.Retest) bool {
		return len(s.Build) != rounds || t.Against != "" && len(s.Baseline) != rounds
	}
	switch {
	case slices.ContainsFunc(t.Speeds, uneven):
		return false
	case t.Against == "":
		return rounds == confirmingRounds
	case !slices.Contains(looks, rounds):
		return false
	}
	// A ratio within the limit, now measured twice over, will not be shown to lie beyond it.
	return rounds == slices.Max(looks) || !slices.ContainsFunc(estimates(t), func(s results.Retest) bool {
		return s.Ratio < 1-slower && s.High >= 1-slower
	})
}

func estimates(t *evidence.Retest) []results.Retest {
	speeds := slices.Clone(t.Speeds)
	for i := range speeds {
		speeds[i].Estimate(speeds[i].Confidence)
	}
	return speeds
}

// A pace is the hearing of a cell's speed, which follows that of its output.
type pace struct{ *hearing }

// timed reports whether the cell has speeds that may be held to a baseline's, and have not been already.
func (h pace) timed() bool {
	judged := h.Record.Retests != nil || slices.ContainsFunc(h.Carried, func(f results.Finding) bool { return f.Verdict == results.Slower })
	return h.rules.Timed && !failed(h.result.Findings) && !judged
}

func (h pace) weigh() {
	if !h.timed() {
		return
	}
	if b := h.peers.Baseline; b != nil && !b.Stored && results.Worst(b.Result.Findings).Check == notRun {
		h.find(results.Error, Pending, "not judged, as the baseline has not run")
		return
	}
	h.weighDrafts()
	if h.Retest != nil {
		h.weighRetest()
		return
	}
	for _, metric := range h.screen() {
		if h.peers.Condemned {
			h.note("%s seems slower than the baseline's, and was not retested, as the build's output is wrong elsewhere", metric)
		} else {
			h.find(results.Error, Pending, "not judged, as %s seems slower than the baseline's, and has not been retested", metric)
		}
	}
}

// leastDrafts make a share worth comparing.
const leastDrafts = 30

// weighDrafts goes by the recitals, since free text parts at any near tie, and its share with it.
func (h pace) weighDrafts() {
	own := h.Record.Speculation
	switch {
	case own == nil || h.Record.Settings["speculation"] == "off":
		return
	case own.Drafted+own.RecitalDrafted == 0:
		h.note("no token was drafted, so this speculation did nothing")
	default:
		h.note("tg is that of a recital, which flatters speculation; see the speed on free text")
	}
	b := h.peers.Baseline
	if b == nil || !b.Result.SpeedCounts() || !b.Result.TimedAs(&h.Record) || b.Result.Speculation == nil || b.Result.Speculation.RecitalAccepted < leastDrafts {
		return
	}
	share := func(s *results.Speculation) float64 {
		return float64(s.RecitalAccepted) / float64(max(1, s.RecitalDrafted))
	}
	if then := share(b.Result.Speculation); share(own) < then/2 {
		h.find(results.Slower, "acceptance", "%.0f%% of its %d drafted tokens were accepted, and %.0f%% of the baseline's", 100*share(own), own.RecitalDrafted, 100*then)
	}
}

// screen holds the cell's medians against the baseline's. That convicts nothing, since samples
// within one process share its luck in memory layout and scheduling.
func (h pace) screen() (doubted []string) {
	if len(h.peers.Past.Runs) > 0 {
		findings, notes := h.againstPast()
		if len(findings) > 0 {
			return slices.DeleteFunc(slices.Clone(Metrics), func(metric string) bool { return h.Record.Speed(metric) == nil })
		}
		h.result.Notes = append(h.result.Notes, notes...)
		return nil
	}
	for _, metric := range Metrics {
		own, theirs := h.Record.Speed(metric), h.baselineSpeed(metric)
		if own == nil || theirs == nil {
			continue
		}
		switch ratio, bound := own.Median/theirs.Median, 1-h.rules.Slower; {
		case ratio < bound:
			doubted = append(doubted, metric)
		case ratio > results.ImplausibleGain:
			h.note("%s is more than %g times the baseline's; make sure that both builds do the same work", metric, results.ImplausibleGain)
		case ratio-math.Hypot(own.Margin(), theirs.Margin()) < bound:
			h.noteNoise(metric, ratio-math.Hypot(own.Margin(), theirs.Margin()), "more repetitions")
		}
	}
	return doubted
}

// baselineSpeed returns nil unless the baseline has a speed that counts.
func (h pace) baselineSpeed(metric string) *results.Samples {
	b := h.peers.Baseline
	if b == nil || b.Stored || failed(b.Result.Findings) {
		return nil
	}
	return b.Result.Speed(metric)
}

// noteNoise says how much may be lost, given the lowest ratio that the figures allow. Coarse steps let cells share a footnote.
func (h pace) noteNoise(metric string, low float64, remedy string) {
	if loss := 5 * math.Ceil(20*(1-low)); loss < 50 {
		h.note("noise could hide a loss of up to %g%% in %s; it takes %s to narrow that", loss, metric, remedy)
	} else {
		h.note("noise could hide a loss of half of %s or more, so that speed was not really checked; it takes %s", metric, remedy)
	}
}

func (h pace) againstPast() ([]results.Finding, []string) {
	p := h.peers.Past
	return history.JudgeSpeed(p.Runs, &h.result, p.Builds, h.rules.Slower, p.Comparisons)
}

func (h pace) weighRetest() {
	switch t := h.Retest; {
	case t.FailedOn != "":
		h.find(results.Error, "retest", "it seemed slower than the baseline, and its retest failed on %s", t.FailedOn)
	case !Enough(t, h.rules.Slower):
		h.find(results.Error, Pending, "not judged, as its retest is not over")
	case t.Against == "":
		h.weighConfirmation()
	default:
		h.weighRace()
	}
}

// weighRace judges on the interleaved rounds alone.
func (h pace) weighRace() {
	bound := 1 - h.rules.Slower
	h.result.Retests = estimates(h.Retest)
	for _, metric := range h.screen() {
		if !slices.ContainsFunc(h.result.Retests, func(s results.Retest) bool { return s.Metric == metric }) {
			h.find(results.Error, "retest", "%s seems slower than the baseline's, and its retest is not on record", metric)
		}
	}
	for _, s := range h.result.Retests {
		if s.High < bound {
			h.find(results.Slower, s.Metric, "%s is %.1f%% slower than on %s (%.1f%% to %.1f%%, over %d interleaved rounds)",
				results.SpeedName(s.Metric), 100*(1-s.Ratio), h.Retest.Against, 100*(1-s.High), 100*(1-s.Low), len(s.Build))
		} else if s.Low <= bound {
			h.noteNoise(s.Metric, s.Low, "a quieter machine")
		}
	}
}

// weighConfirmation replaces the cell's samples with the medians of the fresh processes, and holds those to the stored runs.
func (h pace) weighConfirmation() {
	for _, s := range h.Retest.Speeds {
		if s.Metric == "pp" {
			h.result.PP = results.Summarize(s.Build)
		} else {
			h.result.TG = results.Summarize(s.Build)
		}
	}
	h.note("it seemed slower than the baseline, so these speeds are from %d fresh processes", confirmingRounds)
	findings, notes := h.againstPast()
	h.add(findings...)
	h.result.Notes = append(h.result.Notes, notes...)
}
