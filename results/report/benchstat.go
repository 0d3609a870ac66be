package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// writeBenchstat writes Go's benchmark format, a line for each sample. The
// build is part of a name only if there are several, so that two files pair up
// whatever their builds are called. The stack is in comments for the same
// reason: benchstat gives each configuration a table of its own.
func writeBenchstat(w io.Writer, run *results.Run) error {
	var b strings.Builder
	for _, build := range run.Builds {
		fmt.Fprintf(&b, "# %s\n", Plain(strings.TrimSpace("build "+build.Name+" "+build.Stack.Version)))
		if build.Verdict != results.Qualified && !run.Imported {
			fmt.Fprintf(&b, "# %s is %s\n", Plain(build.Name), build.Verdict)
		}
	}
	b.WriteString("Unit tokens/s better=higher\n")
	several := false
	for i := range run.Cells {
		several = several || run.Cells[i].Build != run.Cells[0].Build
	}
	for i := range run.Cells {
		c := &run.Cells[i]
		if !c.SpeedCounts() {
			fmt.Fprintf(&b, "# %s: %s\n", c.Verdict, Plain(c.ID))
			continue
		}
		name := benchmarkName(c, several)
		for _, m := range metrics {
			for _, v := range samplesOf(m.of(c)) {
				fmt.Fprintf(&b, "Benchmark%s%s 1 %g tokens/s\n", m.benchmark, name, v)
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// benchmarkName has the parts of the cell's key, as the pairs that benchstat's -col and -filter take.
func benchmarkName(c *results.Cell, withBuild bool) string {
	var name strings.Builder
	// Spaces end a name and slashes divide it.
	word := func(s string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(Plain(s), "/", " ")), "_")
	}
	add := func(key string, value any) { fmt.Fprintf(&name, "/%s=%s", word(key), word(fmt.Sprint(value))) }
	if withBuild {
		add("build", c.Build)
	}
	add("model", c.Model)
	add("quant", c.Quant)
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		add(key, c.Settings[key])
	}
	if c.Case != "" {
		add("case", c.Case)
	} else {
		add("depth", c.Depth)
		add("prompt", c.Prompt)
	}
	// A number comes last, since benchstat takes a closing "-2" for a count of processors.
	add("gen", c.Gen)
	return name.String()
}

// samplesOf gives the mean alone for an imported row that has nothing else.
func samplesOf(s *results.Samples) []float64 {
	switch {
	case s == nil:
		return nil
	case len(s.Samples) == 0:
		return []float64{s.Median}
	}
	return s.Samples
}
