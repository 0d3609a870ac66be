package compare

import (
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// A side is one build of one input.
type side struct{ run, build string }

func (p *point) side() side { return side{p.axes[axisRun], p.axes[axisBuild]} }

// test identifies what a point measures, whichever side it is on.
func (p *point) test() string {
	axes := maps.Clone(p.axes)
	delete(axes, axisRun)
	delete(axes, axisHost)
	return place(axes, axisBuild)
}

// placeFailures puts a log's failure in the place of each test that it did not get to. A log does not say which those
// are, but the other sides' logs of the same name do. A failure for which they show none keeps a row of its own.
func placeFailures(points []*point) []*point {
	if !slices.ContainsFunc(points, func(p *point) bool { return p.testless || p.source().Open }) {
		return points
	}
	g := gaps{has: map[side]map[string]bool{}, tests: map[*point]string{}, byWords: map[string][]*point{}}
	for _, p := range points {
		g.add(p)
	}
	var placed []*point
	// A failure that names its model has the first claim.
	filled := map[*point]bool{}
	for _, named := range []bool{true, false} {
		for _, p := range points {
			if p.testless && p.namesModel() == named && !p.exported() {
				found := g.fill(p, p.cell, func(other *point) bool { return !named || other.model == p.model })
				placed, filled[p] = append(placed, found...), len(found) > 0
			}
		}
	}
	for _, p := range points {
		if p.source().Open {
			placed = append(placed, g.fillAfter(p)...)
		}
	}
	return append(slices.DeleteFunc(points, func(p *point) bool { return filled[p] }), placed...)
}

func (p *point) namesModel() bool { return p.model != nil && p.model.aliases[byLabel] != "" }

// exported reports whether a failure was read from a row of llamaqual's, which has lost its log's name.
func (p *point) exported() bool { return results.Worst(p.cell.Findings).Check == results.CheckImported }

// gaps knows which tests each side has.
type gaps struct {
	has     map[side]map[string]bool
	tests   map[*point]string
	all     []*point
	byWords map[string][]*point
}

func (g *gaps) add(p *point) {
	if g.has[p.side()] == nil {
		g.has[p.side()] = map[string]bool{}
	}
	if !p.testless && !p.probe {
		g.tests[p] = p.test()
		g.has[p.side()][g.tests[p]] = true
		g.all, g.byWords[p.source().Test] = append(g.all, p), append(g.byWords[p.source().Test], p)
	}
}

// fill gives the log's side a point with the cell, for each test of the others' that it lacks.
func (g *gaps) fill(log *point, cell *results.Cell, meant func(*point) bool) (placed []*point) {
	others, has := g.all, g.has[log.side()]
	if log.run.Logs > 1 {
		others = g.byWords[log.source().Test]
	}
	for _, other := range others {
		if !meant(other) || has[g.tests[other]] {
			continue
		}
		has[g.tests[other]] = true
		p := &point{run: log.run, build: log.build, cell: cell, model: other.model, axes: maps.Clone(other.axes)}
		for _, axis := range []string{axisRun, axisHost, axisBuild} {
			if _, ok := p.axes[axis]; ok {
				p.axes[axis] = log.axes[axis]
			}
		}
		placed = append(placed, p)
	}
	return placed
}

// fillAfter finds the tests that a log was stopped before, without a word. They follow its last row in a log that ran to its end.
func (g *gaps) fillAfter(last *point) []*point {
	later := map[*point]bool{}
	var from *point
	for _, p := range g.all {
		if from != nil && p.side() == from.side() && p.source().File == from.source().File {
			later[p] = true
		} else if from = nil; g.tests[p] == g.tests[last] && p.run.Imported && p.build.Stack.Version != "" && p.side() != last.side() {
			from = p
		}
	}
	finding := results.Finding{Check: "not-run", Verdict: results.Error, Detail: "the log stops before this test, without llama-bench's closing line"}
	cell := &results.Cell{ID: last.cell.Build, Build: last.cell.Build, Verdict: results.Error, Pending: true, Findings: []results.Finding{finding}, Source: last.cell.Source}
	return g.fill(last, cell, func(p *point) bool { return later[p] })
}

// judgeTestless counts a failure that has a row of its own against its column, unless the first column failed there too.
func (c *Comparison) judgeTestless() {
	for _, row := range c.Rows {
		for _, e := range row.Entries[1:] {
			if e != nil && e.point.testless && row.Entries[0] == nil {
				e.TurnedBad = true
			}
		}
	}
}
