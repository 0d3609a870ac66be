package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

// A sheet is a comparison for people to read and publish. Unlike the gate's table, it gives every change as it was measured.
type sheet struct {
	*compare.Comparison
	labels []string
	// rows are in order of model, and then of depth.
	rows []compare.Row
	// varying are the axes, other than model, quant and test, in which rows differ. shared spells the rest.
	varying []string
	shared  string
}

var testAxes = []string{"case", "depth", "prompt", "gen"}

func newSheet(c *compare.Comparison) *sheet {
	r := &sheet{Comparison: c, labels: columnLabels(c), rows: slices.Clone(c.Rows)}
	first := map[string]int{}
	for _, row := range r.rows {
		first[modelOf(row)] = cmp.Or(first[modelOf(row)], len(first)+1)
	}
	slices.SortStableFunc(r.rows, func(a, b compare.Row) int {
		return cmp.Or(first[modelOf(a)]-first[modelOf(b)], startDepth(a)-startDepth(b), strings.Compare(a.Metric, b.Metric))
	})
	tested := slices.DeleteFunc(slices.Clone(r.rows), func(row compare.Row) bool { return testOf(row) == noTest })
	for _, axis := range c.Axes {
		switch {
		case axis == "model", axis == "quant", slices.Contains(testAxes, axis):
		case len(tested) > 0 && tested[0].Fields[axis] != "" &&
			!slices.ContainsFunc(tested, func(row compare.Row) bool { return row.Fields[axis] != tested[0].Fields[axis] }):
			r.shared = joined(r.shared, axis+" "+tested[0].Fields[axis])
		default:
			r.varying = append(r.varying, axis)
		}
	}
	return r
}

func field(row compare.Row, axis string) int {
	n, _ := strconv.Atoi(row.Fields[axis])
	return n
}

func startDepth(row compare.Row) int { return field(row, "depth") }

func modelOf(row compare.Row) string {
	return strings.TrimSpace(row.Shown("model") + " " + knownQuant(row))
}

func knownQuant(row compare.Row) string {
	if quant := row.Shown("quant"); quant != "unknown" {
		return quant
	}
	return ""
}

// noTest names the row of a failure that no test is known for.
const noTest = "(no test)"

// testOf names a row's test as llama-bench does: "tg128 @ d4096".
func testOf(row compare.Row) string {
	f, depth := row.Fields, startDepth(row)
	pp, tg := "pp"+f["prompt"], "tg"+f["gen"]
	var name string
	switch {
	case f["case"] != "":
		return strings.TrimSpace(f["case"] + " " + metricName(row.Metric))
	case row.Metric == "pp", f["gen"] == "0":
		name = pp
	case row.Metric == "tg", f["prompt"] == "0":
		name, depth = tg, depth+field(row, "prompt")
	case f["prompt"]+f["gen"] == "":
		return noTest
	default:
		name = pp + "+" + tg
	}
	if depth > 0 {
		name += " @ d" + strconv.Itoa(depth)
	}
	return name
}

// settingsOf spells the settings that set a row apart from others.
func (r *sheet) settingsOf(row compare.Row) string {
	var parts []string
	for _, axis := range r.varying {
		if value := row.Fields[axis]; value != "" && (axis == "build" || axis == "run" || axis == "log") {
			parts = append(parts, value)
		} else if value != "" {
			parts = append(parts, axis+" "+value)
		}
	}
	return strings.Join(parts, ", ")
}

// exact gives a speed to llama-bench's two decimals, so that a reader finds the log's own figure.
func exact(s *results.Samples) string { return strconv.FormatFloat(s.Median, 'f', 2, 64) }

// failureWord says why an entry has no speed, in the gate's own words.
func failureWord(e *compare.Entry) string {
	if e.NotRun {
		return "not run"
	}
	return string(e.Verdict)
}

// measuredChange is the plain ratio of the two figures in the row, even where the gate has a retest's.
func measuredChange(row compare.Row, column int) string {
	if e := row.Entries[column]; e != nil && e.Change != nil {
		return percent(e.Speed.Median / row.Entries[0].Speed.Median)
	}
	return ""
}

func readingView(c *compare.Comparison) view {
	c = withSharedNotes(c)
	r := newSheet(c)
	g := r.grid()
	v := view{headline: r.headline(), conclusion: conclusion(c), main: g, ranking: r.ranking(), stacks: newStackView(c), forReading: true}
	v.allWell = !c.Regressed() && !c.Unfinished && c.Paired()
	v.legend = slices.Concat([]string{r.legend("a star or bold type")}, r.remarks(), remarks(c, g))
	v.sections = filled(append(r.losses(), failureSection(c, false), oddSection(c))...)
	return v
}

const readingLegend = "Speeds are in tokens a second, with the change against %s as measured: a few percent may be noise. The best of a row, and any that tie with it, have %s."

func (r *sheet) legend(mark string) string { return fmt.Sprintf(readingLegend, r.labels[0], mark) }

func (r *sheet) remarks() []string {
	var lines []string
	if r.shared != "" {
		lines = append(lines, "In every row: "+r.shared+".")
	}
	if slices.ContainsFunc(r.rows, hasShare) {
		lines = append(lines, bandwidthLegend)
	}
	return lines
}

func hasShare(row compare.Row) bool {
	return slices.ContainsFunc(row.Entries, func(e *compare.Entry) bool { return e != nil && share(e.Bandwidth) != "" })
}

func (r *sheet) grid() *grid {
	g := &grid{columns: []column{{title: "model"}, {title: "quant"}, {title: "settings"}, {title: "test"}}, strong: map[[2]int]bool{}}
	g.keys, g.span, g.roles = len(g.columns), 1, map[int]role{}
	for _, label := range r.labels {
		g.columns = append(g.columns, column{title: label, numeric: true})
	}
	var best [][2]int
	for _, row := range r.rows {
		cells, shares := []string{row.Shown("model"), knownQuant(row), r.settingsOf(row), testOf(row)}, []string{"", "", "", "of bandwidth"}
		for i, e := range row.Entries {
			cells, shares = append(cells, g.readingEntry(row, i)), append(shares, "")
			if e != nil {
				shares[len(shares)-1] = share(e.Bandwidth)
			}
			if e != nil && e.Best {
				best = append(best, [2]int{len(g.rows), i})
			}
		}
		if g.rows = append(g.rows, cells); hasShare(row) {
			g.roles[len(g.rows)] = detail
			g.rows = append(g.rows, shares)
		}
	}
	g.dropEmptyColumns()
	for i := range r.labels {
		g.alignFigures(len(g.columns) - 1 - i)
	}
	for _, at := range best {
		g.strong[[2]int{at[0], len(g.columns) - len(r.labels) + at[1]}] = true
	}
	return g
}

// alignFigures pads what follows each speed of a column to one width, so that the speeds stand below each other.
func (g *grid) alignFigures(column int) {
	tail := func(cell string) int {
		if speed, _, _ := strings.Cut(cell, " "); strings.ContainsAny(speed, ".%") {
			return len(cell) - len(speed)
		}
		return 0
	}
	widest := 0
	for _, row := range g.rows {
		widest = max(widest, tail(row[column]))
	}
	for _, row := range g.rows {
		row[column] += strings.Repeat(" ", widest-tail(row[column]))
	}
}

func (g *grid) readingEntry(row compare.Row, column int) string {
	switch e := row.Entries[column]; {
	case e == nil:
		return "-"
	case e.Speed == nil:
		return failureWord(e) + g.marks(e.Notes)
	default:
		return strings.TrimSpace(exact(e.Speed)+" "+measuredChange(row, column)) + g.marks(readingNotes(e))
	}
}

// readingNotes keeps a doubt from being published as a plain speed.
func readingNotes(e *compare.Entry) []string {
	notes := entryNotes(e)
	if !untroubled(e.Verdict) {
		notes = append(notes, fmt.Sprintf("Its verdict is %s.", e.Verdict))
	}
	return notes
}
