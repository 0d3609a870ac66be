package matrix

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// synthetic crosses two builds with models of the given sizes, two ngl values and the prompts.
func synthetic(params []int64, prompts []int) *Matrix {
	m := &Matrix{Rules: Rules{Repetitions: 5}}
	for _, build := range []*Build{{Name: "old"}, {Name: "new"}} {
		for i, n := range params {
			f := &ModelFile{Name: fmt.Sprint("m", i), Quant: "F16", GGUF: &gguf.Model{Params: n, Layers: 30}}
			for _, ngl := range []string{"all", "all-1"} {
				for j, prompt := range prompts {
					m.Cells = append(m.Cells, Cell{Build: build, File: f, Settings: map[string]string{"ngl": ngl}, Prompt: prompt, Gen: j})
				}
			}
		}
	}
	return m
}

func shardsOf(t *testing.T, m *Matrix, n int) (shardOfID map[string]int, loads []int64) {
	shardOfID, loads = map[string]int{}, make([]int64, n)
	for i := range n {
		cells, err := m.Shard(i+1, n)
		must(t, err)
		for _, c := range cells {
			if shardOfID[c.ID()] != 0 {
				t.Fatalf("%s is in two shards", c.ID())
			}
			shardOfID[c.ID()], loads[i] = i+1, loads[i]+m.cost(c)
		}
	}
	return shardOfID, loads
}

func TestShardProperties(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		params, prompts, n := make([]int64, 1+r.IntN(4)), make([]int, 1+r.IntN(6)), 1+r.IntN(9)
		for i := range params {
			params[i] = 1 << (20 + r.IntN(18))
		}
		for i := range prompts {
			prompts[i] = r.IntN(30_000)
		}
		m := synthetic(params, prompts)
		first, loads := shardsOf(t, m, n)
		r.Shuffle(len(m.Cells), func(i, j int) { m.Cells[i], m.Cells[j] = m.Cells[j], m.Cells[i] })
		second, _ := shardsOf(t, m, n)
		var total, dearestPair int64
		for _, c := range m.Cells {
			if shard := first[c.ID()]; shard == 0 || shard != second[c.ID()] || shard != first["old/"+c.Key()] {
				t.Fatalf("%s is in shard %d, then in %d, and its baseline in %d", c.ID(), shard, second[c.ID()], first["old/"+c.Key()])
			}
			total, dearestPair = total+m.cost(c), max(dearestPair, 2*m.cost(c))
		}
		if share := total / int64(n); slices.Max(loads) > share+max(share/10, dearestPair) {
			t.Fatalf("the shards cost %v", loads)
		}
	}
}

func TestShardKeepsALoadedModelTogether(t *testing.T) {
	m := synthetic([]int64{1 << 30, 1 << 30, 1 << 30}, []int{512, 2048, 8192})
	shardOfID, _ := shardsOf(t, m, 3)
	shardOfLoad := map[string]int{}
	for _, c := range m.Cells {
		if earlier := shardOfLoad[c.load()]; earlier != 0 && earlier != shardOfID[c.ID()] {
			t.Errorf("%s is loaded by two shards", c.load())
		}
		shardOfLoad[c.load()] = shardOfID[c.ID()]
	}
	for _, bad := range [][2]int{{0, 3}, {4, 3}, {1, 0}, {1, maxShards + 1}} {
		_, err := m.Shard(bad[0], bad[1])
		wantError(t, err, "there is no shard", "I from 1 to N")
	}
}
