package matrix

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPairwiseCoversEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	for range 30 {
		levels, pairs := make([]int, 2+random.IntN(4)), 0
		for i := range levels {
			levels[i] = 1 + random.IntN(4)
			for _, n := range levels[:i] {
				pairs += n * levels[i]
			}
		}
		met := map[[4]int]bool{}
		for _, row := range pairwise(levels...) {
			for i := range row {
				for j := range i {
					met[[4]int{i, row[i], j, row[j]}] = true
				}
			}
		}
		if len(met) != pairs {
			t.Errorf("%v: %d of %d pairs meet", levels, len(met), pairs)
		}
	}
	if rows := pairwise(8, 2, 2, 2, 2, 2); len(rows) > 20 {
		t.Errorf("%d rows, where 16 would do and the cross product has 256", len(rows))
	}
}

func TestSelftestRunsOnEachDevice(t *testing.T) {
	p := &Plan{Builds: []BuildSpec{{Name: "cuda"}, {Name: "cpu"}}}
	p.MakeSelftest([]Offer{{Devices: []string{"CUDA0", "CUDA1"}}, {}}, false)
	var got []string
	for _, b := range p.Builds {
		got = append(got, b.Name+" "+b.Device)
	}
	if want := []string{"cuda CUDA0,CUDA1", "cpu ", "cuda-CUDA0 CUDA0", "cuda-CUDA1 CUDA1"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, g := range p.Groups {
		if slices.Contains(g["build"].([]string), "cpu") && (g["ngl"] != nil || g["n_cpu_moe"] != nil) {
			t.Errorf("the CPU build is asked to offload: %v", g)
		}
	}
}
