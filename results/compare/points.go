package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

const (
	axisRun    = "run"
	axisHost   = "host"
	axisBuild  = "build"
	axisModel  = "model"
	axisQuant  = "quant"
	axisNGL    = "ngl"
	axisCase   = "case"
	axisDepth  = "depth"
	axisPrompt = "prompt"
	axisGen    = "gen"
	axisRepeat = "repeat"
)

var (
	leadingAxes  = []string{axisRun, axisHost, axisBuild, axisModel, axisQuant, axisNGL}
	trailingAxes = []string{axisCase, axisDepth, axisPrompt, axisGen, axisRepeat}
)

// A point is a cell, or one of llama-bench's tests within it, with its place on each axis.
type point struct {
	run    *results.Run
	build  *results.Build
	cell   *results.Cell
	speeds map[string]*results.Samples
	// model and modelBytes are set only where an input is imported.
	model      *knownModel
	modelBytes float64
	// probe marks the stand-in for the probe that runs before a build's cells.
	probe bool
	// testless marks the failure of a log, for which no test has been found.
	testless bool
	// axes lacks those on which the point has the default.
	axes map[string]string
	// ignored holds the settings that were taken off axes so that more points pair.
	ignored map[string]string
	column  int
}

func (p *point) source() results.Source {
	return *cmp.Or(p.cell.Source, &results.Source{})
}

func (p *point) part() string { return p.source().Part }

// place identifies a point by all its axes but one.
func place(axes map[string]string, except string) string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(axes)) {
		if name != except {
			key = strconv.AppendQuote(strconv.AppendQuote(key, name), axes[name])
		}
	}
	return string(key)
}

func collect(inputs []Input, by string) ([]*point, error) {
	imported := slices.ContainsFunc(inputs, func(in Input) bool { return in.Run.Imported })
	probed := (by == axisRun || by == axisHost || by == axisBuild) && slices.ContainsFunc(inputs, probeFailed)
	var models catalog
	var all []*point
	var labels []string
	for i, in := range inputs {
		if len(in.Run.Cells) == 0 {
			return nil, fmt.Errorf("%s has no cells", in.Label)
		}
		label := in.Label
		for label == "" || slices.Contains(labels, label) {
			label = fmt.Sprintf("%s#%d", label, i+1)
		}
		labels = append(labels, label)
		var points []*point
		if imported {
			points = testPoints(in.Run, &models, by)
		} else {
			points = cellPoints(in.Run)
		}
		if probed && !in.Run.Imported {
			points = append(points, probePoints(in.Run)...)
		}
		all = append(all, adopt(points, in.Run, label, len(inputs) == 1 && by == axisBuild)...)
	}
	if by == axisRun && pairByBackend(inputs) {
		for _, p := range all {
			p.axes[axisBuild] = backend(*p.build)
		}
	}
	if by == axisHost {
		placeHosts(all)
	}
	if imported {
		relax(all, by)
		all = placeFailures(all)
	}
	return all, nil
}

// pairByBackend reports whether the builds' names do not pair them, as when they are commits or dates, and their backends do.
func pairByBackend(inputs []Input) bool {
	sorted := func(in Input, describe func(results.Build) string) (all []string) {
		for _, b := range in.Run.Builds {
			all = append(all, describe(b))
		}
		return slices.Sorted(slices.Values(all))
	}
	name := func(b results.Build) string { return b.Name }
	backends := sorted(inputs[0], backend)
	return len(slices.Compact(slices.Clone(backends))) == len(backends) &&
		!slices.ContainsFunc(inputs, func(in Input) bool { return !slices.Equal(sorted(in, backend), backends) }) &&
		slices.ContainsFunc(inputs, func(in Input) bool { return !slices.Equal(sorted(in, name), sorted(inputs[0], name)) })
}

func backend(b results.Build) string {
	if b.Stack.Device == "none" || len(b.Stack.Backends) == 0 {
		return "CPU"
	}
	return strings.Join(b.Stack.Backends, ",")
}

// adopt ties points to their run and build, and numbers those that would share a place.
// With byPart, the tables of a file that has the same tests twice count as builds.
func adopt(points []*point, run *results.Run, label string, byPart bool) []*point {
	builds := map[string]*results.Build{}
	for i := range run.Builds {
		builds[run.Builds[i].Name] = &run.Builds[i]
	}
	seen := map[string]int{}
	for _, p := range points {
		p.run, p.build, p.ignored = run, builds[p.cell.Build], map[string]string{}
		if p.build == nil {
			p.build = &results.Build{Name: p.cell.Build}
		}
		p.axes[axisRun], p.axes[axisBuild] = label, p.cell.Build
		if byPart && p.part() != "" && len(run.Builds) == 1 {
			p.axes[axisBuild] = p.part()
			delete(p.axes, axisRepeat)
		}
		at := place(p.axes, "")
		if seen[at]++; seen[at] > 1 {
			p.axes[axisRepeat] = strconv.Itoa(seen[at])
		}
	}
	return points
}

// cellPoints places each cell by the parts of its key.
func cellPoints(run *results.Run) []*point {
	var points []*point
	for i := range run.Cells {
		c := &run.Cells[i]
		p := &point{cell: c, speeds: map[string]*results.Samples{"pp": c.PP, "tg": c.TG, "pg": c.PG}}
		p.axes = map[string]string{axisModel: c.Model, axisQuant: c.Quant}
		maps.Copy(p.axes, c.Settings)
		p.setTest(c.Depth, c.Prompt, c.Gen)
		points = append(points, p)
	}
	return points
}

func (p *point) setTest(depth, prompt, gen int) {
	if p.cell.Case != "" {
		p.axes[axisCase] = p.cell.Case
		return
	}
	p.axes[axisDepth], p.axes[axisPrompt], p.axes[axisGen] = strconv.Itoa(depth), strconv.Itoa(prompt), strconv.Itoa(gen)
}

func probeFailed(in Input) bool {
	return slices.ContainsFunc(in.Run.Builds, func(b results.Build) bool { return len(b.Findings) > 0 })
}

// probePoints lets a build that only its probe rejects count as a regression.
func probePoints(run *results.Run) []*point {
	var points []*point
	for _, b := range run.Builds {
		if slices.ContainsFunc(run.Cells, func(c results.Cell) bool { return c.Build == b.Name }) {
			c := b.ProbeCell()
			points = append(points, &point{cell: c, probe: true, axes: map[string]string{axisModel: c.Key}})
		}
	}
	return points
}

// distinct reports whether the points keep places of their own once edit has changed their axes.
func distinct(points []*point, edit func(*point, map[string]string)) bool {
	seen := map[string]bool{}
	for _, p := range points {
		axes := maps.Clone(p.axes)
		edit(p, axes)
		at := place(axes, "")
		if seen[at] {
			return false
		}
		seen[at] = true
	}
	return true
}

func buildsDiffer(points []*point) bool {
	return slices.ContainsFunc(points, func(p *point) bool { return p.axes[axisBuild] != "" })
}
