package matrix

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

func TestEachCardOfASoakGetsABuildThatSeesItAlone(t *testing.T) {
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	p := &Plan{Builds: []BuildSpec{{Name: "b", Path: enginetest.Build(t, "b9222"), Env: Table{CUDAVisible: "3, GPU-ab"}}}, Matrix: Table{"split_mode": "row", "prompt": 9000}}
	m, err := p.Expand()
	if err != nil {
		t.Fatal(err)
	}
	rooms := []Room{{Name: "CUDA0", Free: 24 << 30}, {Name: "CUDA1", Free: 8 << 30}, {Name: "Vulkan0", Free: 30 << 30, Shared: true}}
	if err := m.MakeSoak(SoakOrder{For: 100 * time.Second, Memory: "16MiB"}, Site{Rooms: [][]Room{rooms}, Available: 1 << 30, Cores: 4}); err != nil {
		t.Fatal(err)
	}
	if m, err = p.Expand(); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range m.Cells {
		got = append(got, fmt.Sprintln(c.ID(), c.Options()["device"], c.Build.Env[CUDAVisible], c.Soak.Seconds, c.Prompt))
	}
	if want := []string{
		"b/ballast/Q8_0/split_mode=row/soak CUDA0,CUDA1 3, GPU-ab 10 1089\n", "b-CUDA0/ballast/Q8_0/soak CUDA0 3 90 1089\n", "b-CUDA1/ballast/Q8_0/soak CUDA0 GPU-ab 90 1089\n",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
