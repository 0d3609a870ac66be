package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/results"
)

// laggard is how far behind its kind a card must be to stand out, if its speed was steady enough to tell.
const laggard, steadySamples = 0.1, 5

func clock(seconds float64) string {
	text := time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
	if minutes, whole := strings.CutSuffix(text, "m0s"); whole {
		return minutes + "m"
	}
	return text
}

// SoakStatus says in one line how a soak stands.
func SoakStatus(c *results.Cell) string {
	s := c.Soak
	parts := []string{fmt.Sprintf("%s: %s of %s", c.Build, clock(s.Seconds), clock(s.Planned)), counted(len(s.Faults), "fault"), "weights checked " + counted(s.Passes, "time")}
	if s.Passes == 0 {
		parts[2] = "taking its first answers, which may run past the time"
	}
	if n := len(s.Spans); n > 0 {
		parts = append(parts, reading("%.0f °C", s.Spans[n-1].TempC), reading("%.0f W", s.Spans[n-1].PowerW))
	}
	for _, metric := range []string{"pp", "tg"} {
		for _, span := range slices.Backward(s.Spans) {
			if span.Speed(metric) > 0 {
				parts = append(parts, fmt.Sprintf("%s %s t/s", metric, figure(span.Speed(metric))))
				break
			}
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// soakNotes says what a build's soaks covered, and what they warn of.
func soakNotes(run *results.Run, build string) (notes []string) {
	for _, c := range cellsOf(run) {
		if c.Build != build || c.Soak == nil || c.Soak.Requests == 0 {
			continue
		}
		notes = append(notes, soakCoverage(c), soakSensors(c))
		for _, leak := range c.Soak.Leaks {
			notes = append(notes, fmt.Sprintf("Warning: its %s memory leaks; see the footnote.", leak.Memory))
		}
		notes = append(notes, amongPeers(c, peersOf(run, c))...)
	}
	return notes
}

func soakCoverage(c *results.Cell) string {
	s := c.Soak
	text := fmt.Sprintf("Soaked %s for %s: %s passes over %s of weights, and %s tokens in %s requests were checked", strings.Join(s.Devices, " with "),
		clock(s.Seconds), humanize.Comma(int64(s.Passes)), humanize.IBytes(uint64(s.Bytes)), humanize.Comma(int64(s.Tokens)), humanize.Comma(int64(s.Requests)))
	if s.Spread != nil && *s.Spread == 0 && s.OddCopies == 0 {
		text += ", bit for bit"
	}
	if s.Loaded > 0 {
		text += fmt.Sprintf(". An engine was busy for %.0f%% of the loaded time", min(100, 100*s.Busy/s.Loaded))
	}
	return text + "."
}

// soakSensors says what was read, so that silence is not taken for health.
func soakSensors(c *results.Cell) string {
	var hottest *float64
	for _, span := range c.Soak.Spans {
		if span.TempC != nil && (hottest == nil || *span.TempC > *hottest) {
			hottest = span.TempC
		}
	}
	var counters []string
	for _, h := range c.Health {
		for name := range h.Before {
			counters = append(counters, strings.ReplaceAll(name, "_", " "))
		}
	}
	sentences := []string{"Its temperature is unknown.", "No counter of errors could be read."}
	if limit := c.Soak.MaxTempC; hottest != nil && limit > 0 {
		sentences[0] = fmt.Sprintf("It reached %.0f °C, and the limit was %g.", *hottest, limit)
	} else if hottest != nil {
		sentences[0] = fmt.Sprintf("It reached %.0f °C, with no limit in force.", *hottest)
	}
	if slices.Sort(counters); counters != nil {
		sentences[1] = "These counters were read: " + strings.Join(slices.Compact(counters), ", ") + "."
	}
	if c.Usage != nil && c.Usage.TokensPerJoule != nil {
		sentences = slices.Insert(sentences, 1, fmt.Sprintf("It did %.3g tokens per joule.", *c.Usage.TokensPerJoule))
	}
	return strings.Join(sentences, " ")
}

// peersOf returns the other devices of a cell's kind in the run that have the same build, and no wrong output.
func peersOf(run *results.Run, c *results.Cell) []*results.Cell {
	engine := func(c *results.Cell) string {
		s := run.Builds[slices.IndexFunc(run.Builds, func(b results.Build) bool { return b.Name == c.Build })].Stack
		return fmt.Sprint(s.Version, s.Backends, s.Args)
	}
	return slices.DeleteFunc(cellsOf(run), func(other *results.Cell) bool {
		return other == c || !c.SoakedLike(other) || !other.SpeedCounts() || engine(other) != engine(c)
	})
}

func amongPeers(c *results.Cell, peers []*results.Cell) (notes []string) {
	exact := func(c *results.Cell) bool { return c.Soak.Spread != nil && *c.Soak.Spread == 0 }
	if c.Soak.Spread != nil && !exact(c) && slices.ContainsFunc(peers, exact) {
		notes = append(notes, "Warning: it does not repeat itself exactly, and another device of its kind does, so suspect this one.")
	}
	for _, metric := range []string{"pp", "tg"} {
		var paces []float64
		for _, other := range peers {
			if other.Pace(metric) > 0 {
				paces = append(paces, other.Pace(metric))
			}
		}
		usual, err := stats.Median(paces)
		if s := c.Speed(metric); err == nil && s != nil && s.Spread != nil && len(s.Samples) >= steadySamples && c.Pace(metric) < usual*(1-max(laggard, 1.5**s.Spread/s.Median)) {
			notes = append(notes, fmt.Sprintf("Warning: its %s is %.0f%% slower than that of %s of its kind.",
				results.SpeedName(metric), 100*(1-c.Pace(metric)/usual), counted(len(paces), "other device")))
		}
	}
	return notes
}
