package history

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// A History is what became of each build, night by night.
type History struct {
	Nights []Night `json:"nights"`
	// Events are in the order of their first runs.
	Events []*Event `json:"events"`
	// Unreadable says why each run that is left out could not be read.
	Unreadable []string `json:"unreadable,omitempty"`
}

// A Night is one run.
type Night struct {
	Run      string          `json:"run"`
	Started  time.Time       `json:"started"`
	Finished bool            `json:"finished"`
	Host     string          `json:"host,omitempty"`
	Shard    *results.Shard  `json:"shard,omitempty"`
	Verdict  results.Outcome `json:"verdict"`
	Builds   []Build         `json:"builds"`
}

// A Build is one build on one night.
type Build struct {
	Name string `json:"name"`
	// Line is the first name of the build that this one stands for, the same on every night.
	Line    string          `json:"line"`
	Verdict results.Outcome `json:"verdict"`
	Cells   int             `json:"cells"`
	Passed  int             `json:"passed"`
	Speeds
	// Versions names the engine's version and the drivers'.
	Versions string `json:"versions,omitempty"`
	// Changes has the facts of the stack that differ from the last night of the same Line.
	Changes []results.Difference `json:"changes,omitempty"`
	// Models has the speeds of each "model/quant".
	Models map[string]Speeds `json:"models"`
}

// Speeds are what one run measured of some cells. No later run changes them.
type Speeds struct {
	// PP and TG are geometric means, in tokens per second. They are nil if a cell failed with no
	// waiver or was not reached, since the mean of the rest would look like a change in speed.
	PP *float64 `json:"pp,omitempty"`
	TG *float64 `json:"tg,omitempty"`
	// PPRatio and TGRatio are geometric means of each cell's speed over its last earlier one,
	// so a cell that comes, goes or fails does not move them.
	PPRatio *float64 `json:"pp_ratio,omitempty"`
	TGRatio *float64 `json:"tg_ratio,omitempty"`
	// Timed is equal for two runs whose means are over the same cells.
	Timed uint64 `json:"-"`
}

// A track is one cell, or one build's first probe, through the nights.
type track struct {
	line, key string
	sightings []sighting
}

type sighting struct {
	night, build int
	cell         *results.Cell
}

// Trace follows each cell through the runs, which are oldest first.
func Trace(runs []*results.Run) *History {
	h := &History{Nights: []Night{}, Events: []*Event{}}
	lines, stacks := map[string]string{}, map[string]results.Stack{}
	for i, run := range runs {
		night := Night{Run: name(run), Started: run.Started, Finished: !run.Finished.IsZero(), Host: run.Host, Shard: run.Shard, Verdict: run.Verdict}
		for _, b := range run.Builds {
			if _, known := lines[b.Name]; !known {
				lines[b.Name] = b.Name
				// A lone build may be named after its night.
				if i > 0 && len(run.Builds) == 1 && len(runs[i-1].Builds) == 1 {
					lines[b.Name] = h.Nights[i-1].Builds[0].Line
				}
			}
			line := lines[b.Name]
			if slices.ContainsFunc(night.Builds, func(o Build) bool { return o.Line == line }) {
				line = b.Name + " (2)"
			}
			build := Build{Name: b.Name, Line: line, Verdict: b.Verdict, Versions: versions(b.Stack), Models: map[string]Speeds{}}
			if last, ok := stacks[line]; ok {
				build.Changes = stackChanges(last, b.Stack)
			}
			night.Builds, stacks[line] = append(night.Builds, build), b.Stack
		}
		h.Nights = append(h.Nights, night)
	}
	tracks := h.follow(runs)
	h.addSpeeds(runs, tracks)
	h.addEvents(runs, tracks)
	return h
}

// stackChanges leaves out the models that only one run has: it had other cells, or was cut short before it made the file.
func stackChanges(then, now results.Stack) []results.Difference {
	return slices.DeleteFunc(results.DiffStacks(then, now), func(d results.Difference) bool {
		return strings.HasPrefix(d.Fact, "model ") && slices.Contains(d.Values, "")
	})
}

// versions names a stack as people do: "build 9222 (abc1234), driver 580.65, runtime 13.0".
func versions(s results.Stack) string {
	var parts []string
	add := func(what, version string) {
		if version != "" && !slices.Contains(parts, what+version) {
			parts = append(parts, what+version)
		}
	}
	add("build ", s.Version)
	for _, d := range s.Devices {
		add("driver ", d.Driver)
		add("runtime ", d.Runtime)
	}
	return strings.Join(parts, ", ")
}

// follow sorts the cells into tracks, and counts them.
func (h *History) follow(runs []*results.Run) []*track {
	var tracks []*track
	index := map[[2]string]*track{}
	see := func(s sighting) {
		id := [2]string{h.Nights[s.night].Builds[s.build].Line, s.cell.Key}
		if index[id] == nil {
			index[id] = &track{line: id[0], key: id[1]}
			tracks = append(tracks, index[id])
		}
		index[id].sightings = append(index[id].sightings, s)
	}
	for night, run := range runs {
		for i := range run.Cells {
			c := &run.Cells[i]
			at := slices.IndexFunc(run.Builds, func(b results.Build) bool { return b.Name == c.Build })
			if at < 0 {
				continue
			}
			b := &h.Nights[night].Builds[at]
			if b.Cells++; c.Verdict == results.Pass {
				b.Passed++
			}
			if !c.Pending || c.Verdict.Rejects() {
				see(sighting{night, at, c})
			}
		}
		for at, b := range run.Builds {
			if len(b.Findings) > 0 || !run.Finished.IsZero() {
				see(sighting{night, at, b.ProbeCell()})
			}
		}
	}
	return tracks
}

// timed returns the sightings whose speed counts, and its logarithms.
func (t *track) timed(metric string) (sightings []sighting, logs []float64) {
	for _, s := range t.sightings {
		if speed := countedSpeed(s.cell, metric); speed != nil {
			sightings, logs = append(sightings, s), append(logs, math.Log(speed.Median))
		}
	}
	return sightings, logs
}
