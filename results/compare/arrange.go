package compare

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/internal/bandwidth"
)

// arrange gives each point its column and its rows.
func (c *Comparison) arrange(points []*point) error {
	c.dropNames(points)
	if err := c.addColumns(points); err != nil {
		return err
	}
	index, used := map[string]int{}, map[string]string{}
	var groups [][]*point
	for _, p := range points {
		at := place(p.axes, c.By)
		if _, ok := index[at]; !ok {
			index[at], groups = len(groups), append(groups, make([]*point, len(c.Columns)))
		}
		groups[index[at]][p.column] = p
		maps.Copy(used, p.axes)
	}
	delete(used, c.By)
	c.Axes = inOrder(used)
	for _, group := range groups {
		c.addRows(group)
	}
	return nil
}

// dropNames takes the names of builds and runs off the axes where nothing needs
// them, which is what lets a build pair with one of another name.
func (c *Comparison) dropNames(points []*point) {
	several := slices.ContainsFunc(points, func(p *point) bool { return p.axes[axisRun] != points[0].axes[axisRun] })
	if c.By == axisBuild && several {
		for _, p := range points {
			p.axes[axisBuild] = p.axes[axisRun] + ":" + p.axes[axisBuild]
		}
	}
	for _, axis := range []string{axisBuild, axisRun} {
		drop := func(_ *point, axes map[string]string) { delete(axes, axis) }
		if axis != c.By && distinct(points, drop) {
			for _, p := range points {
				drop(p, p.axes)
			}
		}
	}
}

var baseWord = regexp.MustCompile(`(?i)(?:^|[^\pL])(before|old|base|baseline|master|main|upstream|release|stable)(?:$|[^\pL])`)

// likelyBase returns a point of the first column for one folder's logs or one file's tables, which come in
// any order: after.md sorts before before.md. It is nil for inputs whose order the user chose.
func likelyBase(points []*point) *point {
	run := points[0].run
	if slices.ContainsFunc(points, func(p *point) bool { return p.run != run }) || run.Logs == 0 && (points[0].part() == "" || len(run.Builds) > 1) {
		return nil
	}
	for _, likely := range []func(*point) bool{
		func(p *point) bool { return baseWord.MatchString(p.axes[axisBuild]) },
		// Against a column with no speeds, nothing could be slower.
		func(p *point) bool { return run.Logs > 0 && p.cell.SpeedCounts() },
	} {
		if i := slices.IndexFunc(points, likely); i >= 0 {
			return points[i]
		}
	}
	return nil
}

// explainBaseline says why a column is first, where the user did not put it there.
func (c *Comparison) explainBaseline(points []*point) {
	p := likelyBase(points)
	if p == nil || c.By != axisBuild || p.column != 0 {
		return
	}
	why := "it is the first column with a speed"
	if word := baseWord.FindStringSubmatch(p.axes[axisBuild]); word != nil {
		why = fmt.Sprintf("its name has the word %q", word[1])
	}
	c.Notes = append(c.Notes, fmt.Sprintf("The baseline is %s because %s; --baseline names another.", c.Columns[0].Label, why))
}

// chooseBaseline puts the named column first.
func (c *Comparison) chooseBaseline(name string, points []*point) error {
	if name == "" {
		c.explainBaseline(points)
		return nil
	}
	var labels []string
	for _, col := range c.Columns {
		labels = append(labels, col.Label)
	}
	at := slices.Index(labels, name)
	if at < 0 {
		return fmt.Errorf("no column is called %q; the baseline can be one of %s", name, strings.Join(labels, ", "))
	}
	for i := 1; i <= at; i++ {
		c.swapWithFirst(i, points) // One by one, so that the others keep their order.
	}
	return nil
}

func (c *Comparison) addColumns(points []*point) error {
	label := func(p *point) string { return cmp.Or(p.axes[c.By], "default") }
	var labels []string
	first := points[0].run
	if i := slices.IndexFunc(points, func(p *point) bool { return p.run == first && p.cell.Build == first.Baseline }); i >= 0 && c.By == axisBuild {
		labels = append(labels, label(points[i]))
	}
	if p := likelyBase(points); p != nil && c.By == axisBuild {
		labels = append(labels, label(p))
	}
	for _, p := range points {
		if !slices.Contains(labels, label(p)) {
			labels = append(labels, label(p))
		}
		p.column = slices.Index(labels, label(p))
	}
	if len(labels) < 2 {
		return fmt.Errorf("nothing to compare by %s, as the cells do not differ in it; %s", c.By, alternatives(points))
	}
	for _, l := range labels {
		c.Columns = append(c.Columns, Column{Label: l})
	}
	return nil
}

func alternatives(points []*point) string {
	varying := map[string]string{}
	for _, p := range points {
		for _, name := range slices.Concat(slices.Collect(maps.Keys(p.axes)), slices.Collect(maps.Keys(points[0].axes))) {
			if p.axes[name] != points[0].axes[name] {
				varying[name] = ""
			}
		}
	}
	if len(varying) == 0 {
		return "name another run"
	}
	return "name another run, or give --by one of " + strings.Join(inOrder(varying), ", ")
}

// inOrder sorts axes as a cell's key has them.
func inOrder(axes map[string]string) []string {
	rank := func(name string) int {
		if i := slices.Index(leadingAxes, name); i >= 0 {
			return i - len(leadingAxes)
		}
		return 1 + slices.Index(trailingAxes, name)
	}
	return slices.SortedFunc(maps.Keys(axes), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}

// addRows adds a row for each speed that the group has, or one for its verdicts alone.
func (c *Comparison) addRows(group []*point) {
	var metrics []string
	for _, metric := range []string{"pp", "tg", "pg"} {
		if slices.ContainsFunc(group, func(p *point) bool { return p != nil && p.speed(metric) != nil }) {
			metrics = append(metrics, metric)
		}
	}
	if metrics == nil {
		metrics = []string{""}
	}
	for _, metric := range metrics {
		row := Row{Metric: metric, Entries: make([]*Entry, len(group))}
		for i, p := range group {
			if p != nil {
				row.Fields = maps.Clone(p.axes)
				row.Entries[i] = &Entry{ID: p.cell.ID, Verdict: p.cell.Verdict, Speed: p.speed(metric), Notes: p.cell.Notes, point: p,
					Detail: results.Worst(p.cell.Findings).Detail, NotRun: p.cell.Pending && p.cell.Verdict == results.Error}
				if metric == "tg" && p.speed(metric) != nil {
					row.Entries[i].Bandwidth = bandwidth.Share(p.run, p.cell)
				}
			}
		}
		delete(row.Fields, c.By)
		c.Rows = append(c.Rows, row)
	}
}

func (p *point) speed(metric string) *results.Samples {
	if s := p.speeds[metric]; s != nil && s.Median > 0 && p.cell.SpeedCounts() {
		return s
	}
	return nil
}
