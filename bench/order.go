package bench

import (
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

// The main kernels are those that most models run on: the two usual head sizes, experts, and the commonest quants.
// A build with no llama-quantize has only the first three files.
var (
	mainModels = []string{"probe F16", "probe-head128 F16", "probe-moe F16"}
	mainQuants = []string{"probe-head64 Q8_0", "probe-head64 Q4_0", "probe-head64 Q4_K_M"}
)

func isMain(m *target.Model) bool {
	return slices.Contains(mainModels, m.String()) || slices.Contains(mainQuants, m.String())
}

// isSelftest reports whether the run is of built-in models alone, the main ones among them, with no speed that a verdict hangs on.
// Such a run need not wait for its quants, and can give a first verdict early.
func isSelftest(set *target.Set) bool {
	var names []string
	for _, m := range set.Models {
		if m.Builtin == "" {
			return false
		}
		names = append(names, m.String())
	}
	m := set.Matrix
	return m.Baseline == nil && m.BaselineRun == nil && m.Plan.Soak == nil &&
		!slices.ContainsFunc(mainModels, func(name string) bool { return !slices.Contains(names, name) })
}

// mainFirst puts a selftest's panels in order, with those last whose files take long to make, and returns how many are main ones.
func mainFirst(panels []*panel) (main int) {
	rank := func(p *panel) int {
		switch m := p.cells[0].Model; {
		case isMain(m):
			return 0
		case !m.ToMake:
			return 1
		case !preflight.SlowToMake(m):
			return 2
		}
		return 3
	}
	slices.SortStableFunc(panels, func(a, b *panel) int { return rank(a) - rank(b) })
	return max(0, slices.IndexFunc(panels, func(p *panel) bool { return rank(p) > 0 }))
}

// firstVerdict says what the settled panels show of a build, or "" if it has no cell in them.
func (l *ledger) firstVerdict(b *target.Build, settled []*panel) string {
	findings, cells, passed := slices.Clone(b.Record.Findings), 0, 0
	for _, p := range settled {
		for _, c := range p.byBuild[b] {
			own := l.results[c].Findings
			if cells, findings = cells+1, append(findings, own...); results.Worst(own).Verdict == results.Pass {
				passed++
			}
		}
	}
	if cells == 0 {
		return ""
	}
	worst := results.Worst(findings)
	line := fmt.Sprintf("first verdict on %s's main kernels: %s (%d of %d cells passed)", b.Name, worst.Verdict, passed, cells)
	if worst.Verdict != results.Pass {
		line += ": " + worst.Detail
	}
	return line
}
