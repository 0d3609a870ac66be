package bench

import (
	"fmt"

	"github.com/llamaqual/llamaqual/results"
)

// An Event is one step of a run.
type Event struct {
	// Doing names a step that is starting. It is empty when Cell is set.
	Doing string
	// Cell has just been measured. Its verdict may yet change with the reference's answer.
	Cell *results.Cell
	// Cells of AllCells have been measured.
	Cells, AllCells int
	// Share is how much of the run's estimated work is done, from 0 to 1.
	Share float64
}

// A meter estimates how far a run has come, in units of one prompt token through one weight.
type meter struct {
	report          func(Event)
	cost            func(*cell) float64
	done, total     float64
	cells, allCells int
}

const (
	// genCost is how many prompt tokens take as long as one generated token, roughly.
	genCost = 10
	// loadCost is starting an engine, in tokens.
	loadCost = 1000
)

func (j *Job) cellCost(c *cell) float64 {
	return c.model.weigh(c.Depth + loadCost/2 + (j.matrix.Repetitions+1)*(c.promptLength()+genCost*c.Gen))
}

// extraCost is that of the workloads and the reference for one build's cells of one model file.
func (j *Job) extraCost(cells []*cell) float64 {
	if len(cells) == 0 || j.matrix.Plan.Bench {
		return 0
	}
	tokens, longest := 0, 0
	for _, c := range cells {
		tokens, longest = tokens+c.length(), max(longest, c.length())
	}
	if len(j.matrix.Workloads) > 0 {
		tokens += 2*longest + 2*loadCost + genCost*(longGen+6*workloadGen)
	}
	return cells[0].model.weigh(tokens)
}

func (m *model) weigh(tokens int) float64 { return float64(tokens) * float64(m.GGUF.Params) }

func (m *meter) send(e Event) {
	if m.report != nil {
		if e.Cells, e.AllCells = m.cells, m.allCells; m.total > 0 {
			e.Share = min(1, m.done/m.total)
		}
		m.report(e)
	}
}

func (m *meter) doing(format string, args ...any) { m.send(Event{Doing: fmt.Sprintf(format, args...)}) }

func (m *meter) finished(c *cell) {
	m.done += m.cost(c)
	m.cells++
	m.send(Event{Cell: new(c.result())})
}

// startMeter totals the work that is still to do.
func (j *Job) startMeter() {
	j.meter.cost, j.meter.allCells = j.cellCost, len(j.cells)
	for _, m := range j.models {
		for _, b := range j.builds {
			j.meter.total += j.extraCost(unmeasured(j.cellsOf(b, m)))
		}
	}
	for _, c := range unmeasured(j.cells) {
		j.meter.total += j.cellCost(c)
	}
	j.meter.cells = len(j.cells) - len(unmeasured(j.cells))
}
