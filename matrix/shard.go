package matrix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const maxShards = 4096

// Shard returns the cells of part i of n, counted from 1, in the matrix's
// order. There may be none. Every machine makes the same split, since only the
// cells' keys and the models' headers go into it. Cells with one key stay
// together, and so do cells that share a loaded model while the parts stay even.
func (m *Matrix) Shard(i, n int) ([]Cell, error) {
	if n < 1 || n > maxShards || i < 1 || i > n {
		return nil, fmt.Errorf("there is no shard %d/%d; give I/N with I from 1 to N, and N at most %d", i, n, maxShards)
	}
	keysOfLoad, loadCosts := map[string]costs{}, costs{}
	var total int64
	for _, c := range m.Cells {
		load, cost := c.load(), m.cost(c)
		if keysOfLoad[load] == nil {
			keysOfLoad[load] = costs{}
		}
		keysOfLoad[load][c.Key()] += cost
		loadCosts[load] += cost
		total += cost
	}
	// A part may go a tenth over its share to spare another the loading of a model.
	share := total / int64(n)
	full := share + share/10
	parts, mine := make([]int64, n), map[string]bool{}
	lightest := func() int { return slices.Index(parts, slices.Min(parts)) }
	for _, load := range loadCosts.dearestFirst() {
		part := lightest()
		for _, key := range keysOfLoad[load].dearestFirst() {
			cost := keysOfLoad[load][key]
			if parts[part]+cost > full {
				part = lightest()
			}
			parts[part] += cost
			mine[key] = part == i-1
		}
	}
	return slices.DeleteFunc(slices.Clone(m.Cells), func(c Cell) bool { return !mine[c.Key()] }), nil
}

type costs map[string]int64

func (c costs) dearestFirst() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b)) })
}

// cost is a rough guess at a cell's time, in whole numbers so that no processor rounds it differently.
func (m *Matrix) cost(c Cell) int64 {
	// A generated token takes about as long as 20 of a prompt, and a layer on the CPU as 10 on a GPU.
	const genWeight, cpuWeight = 20, 10
	requests := int64(m.Repetitions + 1)
	tokens := int64(c.Depth) + requests*int64(cmp.Or(c.Prompt, LeadIn)+genWeight*c.Gen)
	all := c.File.GGUF.Layers + 1
	offloaded, _ := c.Layers()
	slowness := int64(offloaded+cpuWeight*(all-offloaded)) * 10 / int64(all)
	return max(1, c.File.GGUF.Params>>20) * tokens * slowness
}
