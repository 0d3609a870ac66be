package bench

import (
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/results"
)

// An Event is one step of a run.
type Event struct {
	// Doing names a step that is starting. It is empty when Cell is set.
	Doing string
	// Cell has just been measured. Its verdict may yet change with the reference's answer.
	Cell *results.Cell
	// Soaking is a cell of a soak that is under way, as it stands. Doing is then empty too.
	Soaking *results.Cell
	// News is a result on the way that is worth keeping on the screen. Doing is then empty too.
	News string
	// Cells of AllCells have been measured.
	Cells, AllCells int
	// Share is how much of the run's estimated work is done, from 0 to 1.
	Share float64
}

// progress estimates how far a run has come, in units of one prompt token through one weight.
type progress struct {
	report          func(Event)
	done, total     float64
	cells, allCells int
}

const (
	// genCost is how many prompt tokens take as long as one generated token, roughly.
	genCost = 10
	// loadCost is starting an engine, in tokens.
	loadCost = 1000
	// builtinParams stands for any built-in model's, as most weights of the largest are only looked up.
	builtinParams = 3e6
)

func cellCost(c *target.Cell) float64 {
	depth := c.Spec.Depth
	return weigh(c.Model, depth+loadCost/2+(c.Set.Matrix.Repetitions*c.Spec.Users()+1)*(c.Length()-depth+genCost*c.Spec.Gen))
}

// extraCost is that of the workloads and the reference for one build's cells of one model file.
func extraCost(cells []*target.Cell) float64 {
	if len(cells) == 0 || cells[0].Set.Profile.Brief {
		return 0
	}
	tokens, longest := 0, 0
	for _, c := range cells {
		tokens, longest = tokens+c.Length(), max(longest, c.Length())
	}
	if len(cells[0].Set.Matrix.Workloads) > 0 {
		tokens += 2*longest + 2*loadCost + genCost*(workload.LongGen+6*workload.ExtraGen)
	}
	return weigh(cells[0].Model, tokens)
}

func weigh(m *target.Model, tokens int) float64 {
	if m.Builtin != "" {
		return float64(tokens) * builtinParams
	}
	return float64(tokens) * float64(m.GGUF.Params)
}

// start totals the work that is still to do.
func (p *progress) start(set *target.Set) {
	for _, m := range set.Models {
		for _, b := range set.Builds {
			p.total += extraCost(unmeasured(set.CellsOf(b, m)))
		}
	}
	waiting := unmeasured(set.Cells)
	for _, c := range waiting {
		p.total += cellCost(c)
	}
	if set.Matrix.Plan.Soak != nil {
		p.total = 0 // A soak tells its own time.
	}
	p.cells, p.allCells = len(set.Cells)-len(waiting), len(set.Cells)
}

func (p *progress) send(e Event) {
	if p.report != nil {
		if e.Cells, e.AllCells = p.cells, p.allCells; p.total > 0 {
			e.Share = min(1, p.done/p.total)
		}
		p.report(e)
	}
}

func (p *progress) doing(format string, args ...any) {
	p.send(Event{Doing: fmt.Sprintf(format, args...)})
}

func (p *progress) soaking(c results.Cell) { p.send(Event{Soaking: &c}) }

// finished tells of what a cell has shown so far, without the checks that are simply still to come.
func (p *progress) finished(c *target.Cell, result results.Cell) {
	p.done += cellCost(c)
	p.cells++
	result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f results.Finding) bool { return f.Check == judge.Pending })
	result.Verdict = results.Worst(result.Findings).Verdict
	p.send(Event{Cell: &result})
}
