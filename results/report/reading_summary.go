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

// ranked returns the columns' numbers, the best first.
func (r *sheet) ranked() []int {
	order := make([]int, len(r.Columns))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return r.Columns[a].Rank - r.Columns[b].Rank })
	return order
}

func (r *sheet) headline() string {
	order := r.ranked()
	wins := r.Columns[order[0]].Wins
	if wins == 0 {
		return "The columns have no speeds to set side by side."
	}
	var leaders []string
	for _, i := range order {
		if r.Columns[i].Wins == wins {
			leaders = append(leaders, r.labels[i])
		}
	}
	verb := "is"
	if len(leaders) > 1 {
		verb = "are each"
	}
	return fmt.Sprintf("%s %s fastest, or tied for it, in %d of %s.", firstFew(leaders), verb, wins, r.contests())
}

func (r *sheet) contests() string {
	n := r.Columns[0].Contests
	if n < len(r.rows) {
		return "the " + counted(n, "test") + " that the ranking counts"
	}
	return counted(n, "test")
}

// losses names the rows behind each regression, and the losses that look as bad and are none.
func (r *sheet) losses() []*section {
	regressed := &section{title: "Regressions against " + r.labels[0] + ":"}
	doubtful := &section{title: "Not counted as regressions, since with noise the loss may be within " + limit(r.Comparison) + ":"}
	for i, label := range r.labels {
		var sure, unsure []string
		for _, row := range r.rows {
			switch e := row.Entries[i]; {
			case e.Regressed():
				sure = append(sure, r.loss(row, e))
			case e != nil && e.Change != nil && e.Change.Ratio < 1-r.Slower && e.Change.High >= 1-r.Slower:
				unsure = append(unsure, r.loss(row, e))
			}
		}
		if sure != nil {
			regressed.add("%s: %s", label, firstFew(sure))
		}
		if unsure != nil {
			doubtful.add("%s: %s", label, firstFew(unsure))
		}
	}
	return filled(regressed, doubtful)
}

func (r *sheet) loss(row compare.Row, e *compare.Entry) string {
	name := strings.Join(strings.Fields(modelOf(row)+" "+r.settingsOf(row)+" "+testOf(row)), " ")
	if e.TurnedBad {
		return fmt.Sprintf("%s (%s)", name, e.Verdict)
	}
	return fmt.Sprintf("%s (%s)", name, interval(e.Change))
}

func (r *sheet) ranking() *grid {
	g := &grid{columns: []column{
		{title: "rank", numeric: true}, {title: r.By}, {title: "wins", numeric: true}, {title: "failed", numeric: true},
		{title: "geomean of best", numeric: true}, {title: "over tests", numeric: true}, {title: "against " + r.labels[0], numeric: true},
	}}
	for _, i := range r.ranked() {
		col := r.Columns[i]
		row := []string{strconv.Itoa(col.Rank), r.labels[i], fmt.Sprintf("%d of %d", col.Wins, col.Contests), strconv.Itoa(col.Failed), "", "", ""}
		if col.Rows > 0 {
			row[4], row[5] = fmt.Sprintf("%.1f%%", 100*col.OfBest), strconv.Itoa(col.Rows)
		}
		if col.Geomean != nil {
			row[6] = percent(*col.Geomean)
		}
		g.rows = append(g.rows, row)
	}
	g.dropEmptyColumns()
	return g
}

// A failure is one failed cell or log, which may fill several rows of its column.
type failure struct {
	column int
	entry  *compare.Entry
	models []string
	tests  []string
}

func failures(rows []compare.Row) []*failure {
	var all []*failure
	index := map[*results.Cell]*failure{}
	for _, row := range rows {
		for i, e := range row.Entries {
			if !e.Failed() && (e == nil || !e.NotRun || e.Cell().Source == nil) {
				continue
			}
			f := index[e.Cell()]
			if f == nil {
				f = &failure{column: i, entry: e}
				index[e.Cell()], all = f, append(all, f)
			}
			f.models, f.tests = appendNew(f.models, modelOf(row)), appendNew(f.tests, testOf(row))
		}
	}
	return all
}

func (f *failure) where() string {
	return strings.TrimSpace(firstFew(f.models) + " " + strings.TrimSuffix(firstFew(f.tests), noTest))
}

func (f *failure) file() string { return cmp.Or(f.entry.Cell().Source, &results.Source{}).File }

// failureSection lists each failure once. The gate has a section for changed verdicts, and wants only the other failures of logs.
func failureSection(c *compare.Comparison, gate bool) *section {
	s, labels := &section{title: "Failures:"}, columnLabels(c)
	for _, f := range failures(c.Rows) {
		if gate && (!f.entry.Cell().Testless() || f.entry.TurnedBad && f.tests[0] != noTest) {
			continue
		}
		line := fmt.Sprintf("%s, %s: %s: %s", labels[f.column], f.where(), failureWord(f.entry), f.entry.Detail)
		if f.file() != "" {
			line += " (" + f.file() + ")"
		}
		s.lines = append(s.lines, line)
	}
	return s
}
