package bench

import (
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/past"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/results"
)

// A panel is the cells of one model file. It sets each among its peers for the judge.
type panel struct {
	set     *target.Set
	past    past.Past
	sharded bool

	cells   []*target.Cell
	byBuild map[*target.Build][]*target.Cell
	// baselines holds the baseline build's cells by key, and carriers the cell of each build to which the workloads fall.
	baselines map[string]*target.Cell
	carriers  map[*target.Build]*target.Cell
	recitesAt []int
	condemned map[*target.Build]bool
}

func newPanel(j *Job, cells []*target.Cell) *panel {
	p := &panel{set: j.set, past: j.past, sharded: j.options.Shard != nil, cells: cells, byBuild: map[*target.Build][]*target.Cell{},
		baselines: map[string]*target.Cell{}, carriers: map[*target.Build]*target.Cell{}, condemned: map[*target.Build]bool{}}
	for _, c := range cells {
		if p.byBuild[c.Build] = append(p.byBuild[c.Build], c); c.Build.Build == j.set.Matrix.Baseline {
			p.baselines[c.Spec.Key()] = c
		}
	}
	for b := range p.byBuild {
		p.placeWorkloads(b)
	}
	p.countRecitals()
	return p
}

func (p *panel) placeWorkloads(b *target.Build) {
	if p.carriers[b] = workload.Carrier(p.byBuild[b]); p.carriers[b] != nil && p.sharded && !p.hasTopOfPlan(p.carriers[b]) {
		p.carriers[b] = nil
	}
}

// moveWorkloads finds them another cell if they fell to this one, and it has proved unable to run.
func (p *panel) moveWorkloads(c *target.Cell) {
	if p.carriers[c.Build] == c {
		p.placeWorkloads(c.Build)
	}
}

// hasTopOfPlan reports whether no other shard has a better cell for the workloads of this one's build and file.
func (p *panel) hasTopOfPlan(c *target.Cell) bool {
	var planned []*target.Cell
	for _, spec := range p.set.Matrix.Cells {
		if spec.Build == c.Spec.Build && spec.File == c.Spec.File {
			planned = append(planned, p.set.NewCell(spec, c.Build, c.Model))
		}
	}
	top := workload.Carrier(planned)
	return slices.ContainsFunc(p.byBuild[c.Build], func(own *target.Cell) bool { return own.ID() == top.ID() })
}

func (p *panel) countRecitals() {
	p.recitesAt = nil
	for _, c := range p.cells {
		if !slices.Contains(p.recitesAt, c.Length()) && judge.Recites(c.Seen) {
			p.recitesAt = append(p.recitesAt, c.Length())
		}
	}
}

// baselineOf returns the cell's counterpart in the baseline build, or nil.
func (p *panel) baselineOf(c *target.Cell) *target.Cell {
	if b := p.baselines[c.Seen.Record.Key]; b != c {
		return b
	}
	return nil
}

func (p *panel) baselinesCarrier(c *target.Cell) *evidence.Cell {
	if p.set.Matrix.BaselineRun != nil {
		return p.past.Carrier(c, len(p.set.Builds))
	} else if b := p.carriers[p.set.BuildOf(p.set.Matrix.Baseline)]; b != nil && b != c && maps.Equal(b.Spec.Settings, c.Spec.Settings) {
		return b.Seen
	}
	return nil
}

// swept reports whether a sweep falls to the cell: to each of a user's model, and like the workloads to one of a built-in model.
func (p *panel) swept(c *target.Cell) bool {
	m := p.set.Matrix
	switch asked := c.Model.Sweep; {
	case c.Rules.SliceOnly:
		return true
	case c.Spec.Case != nil || c.Spec.Soak != nil || c.Build.Remote != nil || c.Spec.Vectors() != "" || asked != nil && !*asked:
		return false
	case c.Model.Builtin != "":
		return p.carriers[c.Build] == c && (asked != nil || m.AllWorkloads())
	}
	return p.set.Profile.WarmUp && !m.NoReference && (!p.set.Profile.Brief || m.Reference != nil || m.ReferenceRun != nil)
}

// sameDevice reports whether two stacks ran a cell on the same hardware.
func sameDevice(a, b results.Stack, ours, theirs *results.Cell) bool {
	named := func(x, y results.Device) bool { return x.Description == y.Description }
	return ours.NGL == theirs.NGL && a.CPU == b.CPU && slices.EqualFunc(a.Devices, b.Devices, named)
}

func (p *panel) peers(c *target.Cell) judge.Peers {
	peers := judge.Peers{Swept: p.swept(c), RecitesAt: p.recitesAt, Condemned: p.condemned[c.Build],
		Past: judge.Past{Runs: p.past.Baselines, Builds: len(p.set.Builds), Comparisons: 2 * len(p.set.Matrix.Cells)}}
	if p.carriers[c.Build] == c {
		peers.Workloads = workload.Due(c)
	}
	if b := p.baselineOf(c); b != nil {
		peers.Baseline = &judge.Baseline{Result: new(p.judge(b)), SameDevice: sameDevice(c.Build.Record.Stack, b.Build.Record.Stack, &c.Seen.Record, &b.Seen.Record)}
	} else if last := p.past.Last; last != nil && last.Counterpart(c.Spec) != nil {
		then := last.Counterpart(c.Spec)
		peers.Baseline = &judge.Baseline{Stored: true, Result: then, SameDevice: slices.ContainsFunc(last.Builds, func(b results.Build) bool {
			return b.Name == then.Build && sameDevice(c.Build.Record.Stack, b.Stack, &c.Seen.Record, then)
		})}
	}
	// It may have to be read from disk, and only a refusal is held to it.
	if c.Seen.Refusals != nil || slices.ContainsFunc(c.Seen.Launches, func(l *evidence.Launch) bool { return l.Purpose == evidence.Working && l.Refused() }) {
		peers.Carrier = p.baselinesCarrier(c)
	}
	return peers
}

func (p *panel) judge(c *target.Cell) results.Cell { return judge.Cell(c.Seen, c.Rules, p.peers(c)) }
