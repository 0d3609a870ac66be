package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A runPage is what pages/run.html shows.
type runPage struct {
	Verdict, Tone, Dateline string
	Notes                   []string
	Builds                  []pageBuild
	Matrix                  []matrixTable
	Footnotes               []string
	Failures                []pageFailure
	Charts                  []lineChart
	Sides                   []sideTable
	OverTime                []lineChart
	// These are nil if there is nothing to show.
	Change                             *baselineSection
	Triage                             *triageSection
	Differences, Telemetry, SoakFaults *grid
}

type pageBuild struct {
	Name, Headline string
	Points         []string
	Stack          *grid
}

// A pageFailure is the findings of one cell, or of a build's first probe.
type pageFailure struct {
	Anchor, Name  string
	Verdict       results.Verdict
	Label, Tone   string
	Findings      []results.Finding
	Evidence, Log string
}

var outcomeTones = map[results.Outcome]string{results.Qualified: "good", results.Inconclusive: "doubt", results.Rejected: "bad"}

func writeHTML(w io.Writer, run *results.Run) error {
	change, triage := baselineChange(run), pageTriage(run)
	run = labelled(run)
	page := runPage{
		Change: change, Triage: triage,
		Verdict: closing(run), Tone: outcomeTones[run.Verdict], Dateline: run.Tool, Notes: runNotes(run),
		Builds: pageBuilds(run), Charts: slices.Concat(speedCharts(run), servingCharts(run)), Differences: stackDifferences(run), Telemetry: telemetry(run),
		OverTime: soakCharts(run), SoakFaults: soakFaults(run), Sides: sideTables(run),
	}
	if run.Imported {
		page.Verdict, page.Tone = "Speeds only: the output was not checked", "neutral"
	}
	if !run.Started.IsZero() {
		page.Dateline = joined(run.Tool, run.Started.UTC().Format("2 January 2006, 15:04 UTC"))
	}
	footnotes := &grid{}
	anchors := page.addFailures(run)
	page.Matrix = matrixTables(run, anchors, footnotes)
	page.Footnotes = footnotes.footnotes
	return writePage(w, "run.html", page)
}

func pageBuilds(run *results.Run) []pageBuild {
	var builds []pageBuild
	for i, s := range summarize(run) {
		b := pageBuild{Name: run.Builds[i].Name, Headline: s.headline, Points: slices.Clone(s.notes)}
		for _, f := range s.faults {
			b.Points = append(b.Points, f.sentence())
		}
		// Every fact differs from a stack that has none.
		b.Stack = &grid{columns: []column{{title: "fact"}, {title: "value"}}}
		for _, d := range results.DiffStacks(run.Builds[i].Stack, results.Stack{}) {
			b.Stack.rows = append(b.Stack.rows, []string{d.Fact, d.Values[0]})
		}
		builds = append(builds, b)
	}
	return builds
}

// addFailures lists the worst first, and returns the anchor of each cell.
func (p *runPage) addFailures(run *results.Run) map[*results.Cell]string {
	anchors := map[*results.Cell]string{}
	add := func(name string, findings []results.Finding) *pageFailure {
		verdict := results.Worst(findings).Verdict
		label, class := verdictLabel(verdict, findings)
		p.Failures = append(p.Failures, pageFailure{
			Anchor: fmt.Sprintf("finding-%d", len(p.Failures)+1), Name: name, Verdict: verdict, Label: label, Tone: class, Findings: findings,
		})
		return &p.Failures[len(p.Failures)-1]
	}
	for _, c := range cellsOf(run) {
		if len(c.Findings) == 0 {
			continue
		}
		f := add(c.ID, c.Findings)
		anchors[c], f.Evidence = f.Anchor, c.Evidence
		if c.Testless() {
			f.Name = c.Source.File
		}
		if c.Engine != nil {
			f.Log = c.Engine.Log
		}
	}
	for _, b := range run.Builds {
		if len(b.Findings) > 0 {
			add(b.Name+", on the probe that runs first", b.Findings)
		}
	}
	slices.SortStableFunc(p.Failures, func(a, b pageFailure) int {
		switch {
		case a.Verdict.WorseThan(b.Verdict):
			return -1
		case b.Verdict.WorseThan(a.Verdict):
			return 1
		}
		return 0
	})
	return anchors
}

func stackDifferences(run *results.Run) *grid {
	var names []string
	var stacks []results.Stack
	for _, b := range run.Builds {
		names, stacks = append(names, b.Name), append(stacks, b.Stack)
	}
	if diffs := results.DiffStacks(stacks...); len(diffs) > 0 {
		return differenceGrid(names, diffs)
	}
	return nil
}

var telemetryTitles = []string{"peak RAM GiB", "tokens/J", "peak VRAM GiB", "mean W", "peak W", "peak °C", "core MHz", "memory MHz"}

// telemetry has a row for each GPU of each cell, and only the columns that have a reading.
func telemetry(run *results.Run) *grid {
	all := &grid{columns: []column{{title: "cell"}, {title: "GPU"}}}
	for _, title := range telemetryTitles {
		all.columns = append(all.columns, column{title: title, numeric: true})
	}
	all.columns = append(all.columns, column{title: "throttled"})
	for _, c := range cellsOf(run) {
		if c.Usage == nil {
			continue
		}
		gpus := c.Usage.GPUs
		if len(gpus) == 0 {
			gpus = make([]results.GPUUsage, 1)
		}
		for _, gpu := range gpus {
			all.rows = append(all.rows, []string{
				c.ID, gpu.Name, gibibytes(c.Usage.PeakRAMBytes), reading("%.2f", c.Usage.TokensPerJoule), gibibytes(gpu.PeakMemoryBytes),
				reading("%.0f", gpu.MeanPowerW), reading("%.0f", gpu.PeakPowerW), reading("%.0f", gpu.PeakTempC),
				reading("%.0f", gpu.MeanCoreMHz), reading("%.0f", gpu.MeanMemoryMHz), strings.Join(gpu.Throttled, ", "),
			})
		}
	}
	if all.dropEmptyColumns(); len(all.columns) < 2 {
		return nil
	}
	return all
}

func reading(format string, v *float64) string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf(format, *v)
}

func gibibytes(bytes *int64) string {
	if bytes == nil {
		return ""
	}
	return fmt.Sprintf("%.2f", float64(*bytes)/(1<<30))
}
