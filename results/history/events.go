package history

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/results"
)

// An Event is a failure or a step in speed that began on one night, in one or more cells of a build.
type Event struct {
	// Run is the first run that shows it, and Before the last in which the first of Cells did not, if any.
	Run    string `json:"run"`
	Before string `json:"before,omitempty"`
	Build  string `json:"build"`
	// Versions names the engine's version and the drivers' in Run.
	Versions string `json:"versions,omitempty"`
	// Verdict is empty for a step in speed that no run was judged on. Check is then "pp" or "tg".
	Verdict results.Verdict `json:"verdict,omitempty"`
	Check   string          `json:"check"`
	// Detail is the first cell's finding.
	Detail string `json:"detail,omitempty"`
	Waived string `json:"waived,omitempty"`
	// Warning marks a suspect or a skip that did not count against the build.
	Warning bool `json:"warning,omitempty"`
	// Ratio is a step's new speed over the old, as a geometric mean over its cells.
	Ratio float64 `json:"ratio,omitempty"`
	// Cells are keys.
	Cells []string `json:"cells"`
	// Changes has the facts of the stack that differ, with their values in Before and in Run.
	Changes []results.Difference `json:"changes"`
	// Ended is the run by which every cell had recovered from a failure, if they have.
	Ended string `json:"ended,omitempty"`

	night, failing, recovered int
}

// An eventKey is what the cells of one event share.
type eventKey struct {
	night, build    int
	verdict         results.Verdict
	check, waived   string
	faster, warning bool
}

type chronicle struct {
	*History
	runs   []*results.Run
	events map[eventKey]*Event
	// against has the verdict by which each cell counted against its build.
	against map[cellOnNight]results.Verdict
}

type cellOnNight struct {
	night int
	id    string
}

func verdictsAgainst(runs []*results.Run) map[cellOnNight]results.Verdict {
	against := map[cellOnNight]results.Verdict{}
	for night, run := range runs {
		for _, r := range run.Reasons() {
			id := r.Build // That of its first probe.
			if r.Cell != nil {
				id = r.Cell.ID
			}
			if r.Outcome != results.Qualified {
				against[cellOnNight{night, id}] = r.Finding.Verdict
			}
		}
	}
	return against
}

func (c chronicle) onlyWarns(s sighting, f results.Finding) bool {
	mild := f.Verdict == results.Skipped || f.Verdict == results.Suspect
	return mild && f.Waived == "" && c.against[cellOnNight{s.night, s.cell.ID}] != f.Verdict
}

func (h *History) addEvents(runs []*results.Run, tracks []*track) {
	c := chronicle{h, runs, map[eventKey]*Event{}, verdictsAgainst(runs)}
	for _, t := range tracks {
		c.addFailures(t)
		for _, metric := range metrics {
			c.addSteps(t, metric, len(metrics)*len(tracks))
		}
	}
	for _, e := range h.Events {
		if e.Verdict != "" && e.failing == 0 {
			e.Ended = h.Nights[e.recovered].Run
		}
	}
	slices.SortStableFunc(h.Events, func(a, b *Event) int { return cmp.Or(a.night-b.night, a.rank()-b.rank()) })
}

// rank puts a night's failures before its warnings and its steps in speed.
func (e *Event) rank() int {
	if e.Verdict == "" || e.Warning {
		return 1
	}
	return 0
}

// record adds a cell to its event. before is nil if the cell had not been judged until then.
func (c chronicle) record(key eventKey, at sighting, before *sighting, detail string) *Event {
	key.night, key.build = at.night, at.build
	e := c.events[key]
	if e == nil {
		run := c.runs[at.night]
		e = &Event{
			Run: name(run), Build: run.Builds[at.build].Name, Verdict: key.verdict, Check: key.check, Detail: detail, Waived: key.waived, Warning: key.warning,
			Changes: []results.Difference{}, night: at.night, Versions: versions(run.Builds[at.build].Stack),
		}
		if before != nil {
			then := c.runs[before.night]
			e.Before = name(then)
			if then.Host != run.Host {
				e.Changes = append(e.Changes, results.Difference{Fact: "host", Values: []string{then.Host, run.Host}})
			}
			e.Changes = append(e.Changes, timingChanges(before.cell, at.cell)...)
			e.Changes = append(e.Changes, stackChanges(then.Builds[before.build].Stack, run.Builds[at.build].Stack)...)
		}
		c.events[key], c.Events = e, append(c.Events, e)
	}
	e.Cells = append(e.Cells, at.cell.Key)
	return e
}

// kindOf leaves the check out, since one fault trips different ones from night to night.
func kindOf(f results.Finding) eventKey {
	kind := eventKey{verdict: f.Verdict, waived: f.Waived}
	if f.Verdict == results.Slower {
		kind.check = f.Check
	}
	return kind
}

func (k eventKey) sameFault(f results.Finding) bool {
	f.Waived = k.waived
	return kindOf(f) == k
}

// addFailures starts an event for each finding that the cell did not have
// already. A failure ends only on a night that could have shown it.
func (c chronicle) addFailures(t *track) {
	open := map[eventKey]*Event{}
	var before *sighting
	for i, s := range t.sightings {
		for _, f := range s.cell.Findings {
			kind, warning := kindOf(f), c.onlyWarns(s, f)
			// A healthy build skips what it has never supported.
			usual := warning && f.Verdict == results.Skipped && (before == nil || slices.ContainsFunc(before.cell.Findings, kind.sameFault))
			if open[kind] == nil && !usual {
				open[kind] = c.record(eventKey{verdict: f.Verdict, check: f.Check, waived: f.Waived, warning: warning}, s, before, f.Detail)
				open[kind].failing++
			}
		}
		if !s.cell.SpeedCounts() {
			continue
		}
		for kind, e := range open {
			// A fault whose waiver came or went has not ended.
			if !slices.ContainsFunc(s.cell.Findings, kind.sameFault) {
				e.failing, e.recovered = e.failing-1, max(e.recovered, s.night)
				delete(open, kind)
			}
		}
		before = &t.sightings[i]
	}
}

// addSteps finds where the speed left its level by more than the run's limit:
// by so much that one night shows it, or for long enough that several do.
func (c chronicle) addSteps(t *track, metric string, comparisons int) {
	sightings, logs := t.timed(metric)
	if len(logs) < 2 {
		return
	}
	n := nightlyNoise(logs, sightings[len(logs)-1].cell.Speed(metric))
	oneNight := critical(n.freedom, falseAlarms/2/float64(comparisons))
	anyNight := critical(n.freedom, falseAlarms/2/float64(comparisons*len(logs)))
	start := 0
	for i := 1; i < len(logs); i++ {
		s, earlier, later := sightings[i], logs[max(start, i-levelNights):i], logs[i:min(len(logs), i+levelNights)]
		old, limit := median(earlier), -math.Log(1-cmp.Or(c.runs[s.night].Slower, results.DefaultSlower))
		change, lasting := logs[i]-old, median(later)-old
		theirs := max(n.deviation, ownNoise(sightings[i-1].cell.Speed(metric))) * medianNoise(len(earlier))
		sudden := math.Abs(change)-limit > oneNight*math.Hypot(max(n.deviation, ownNoise(s.cell.Speed(metric))), theirs)
		lasts := len(later) == levelNights && change/lasting > 0.5 &&
			math.Abs(lasting) > max(limit, anyNight*math.Hypot(n.deviation*medianNoise(levelNights), theirs))
		if !sudden && !lasts {
			continue
		}
		if start = i; !sudden {
			change = lasting
		}
		// A run's own finding already tells of the loss, and of the recovery from it.
		if change < 0 && foundSlower(s.cell, metric) || change > 0 && foundSlower(sightings[i-1].cell, metric) && !foundSlower(s.cell, metric) {
			continue
		}
		e := c.record(eventKey{check: metric, faster: change > 0}, s, &sightings[i-1], "")
		cells := float64(len(e.Cells))
		e.Ratio = math.Exp((math.Log(cmp.Or(e.Ratio, 1))*(cells-1) + change) / cells)
	}
}

func foundSlower(c *results.Cell, metric string) bool {
	return slices.ContainsFunc(c.Findings, func(f results.Finding) bool { return f.Verdict == results.Slower && f.Check == metric })
}

// timingChanges returns what llamaqual itself did differently in timing two cells.
func timingChanges(a, b *results.Cell) (changes []results.Difference) {
	if !a.SpeedCounts() || !b.SpeedCounts() {
		return nil
	}
	if a.Recital != b.Recital {
		changes = append(changes, results.Difference{Fact: "edition of the passages", Values: []string{strconv.Itoa(a.Recital), strconv.Itoa(b.Recital)}})
	}
	if a.Timing != b.Timing {
		changes = append(changes, results.Difference{Fact: "edition of the timing", Values: []string{strconv.Itoa(a.Timing), strconv.Itoa(b.Timing)}})
	}
	if a.WholeBatches != b.WholeBatches {
		changes = append(changes, results.Difference{Fact: "timed without checkpoints", Values: []string{strconv.FormatBool(a.WholeBatches), strconv.FormatBool(b.WholeBatches)}})
	}
	return changes
}
