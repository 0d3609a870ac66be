package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

func imported(t *testing.T, text string) *results.Run {
	t.Helper()
	run, err := llamabench.Read("file", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

const (
	oldMarkdown = `| model | size | params | backend | ngl | test | t/s |
| - | - | - | - | - | - | - |
| wren 3B mostly Q4_K - Medium | 1.86 GiB | 3.10 B | CUDA | 99 | pp 512 | 100.00 ± 0.50 |`
	csvHeader = "build_commit,backends,gpu_info,model_filename,model_type,model_size,model_n_params,n_threads,n_gpu_layers,flash_attn,use_mmap,n_prompt,n_gen,avg_ts,stddev_ts\n"
	csvModel  = "abc,ROCm,GPU,/m/w.gguf,wren ?B Q4_K - Medium,2000000000,3100000000,"
)

func ownRun(cells ...results.Cell) *results.Run {
	run := runOf(cells...)
	run.Models = []results.Model{{Name: "wren", Quant: "Q4_K_M", Type: "wren 3.1B Q4_K - Medium", Bytes: 2e9, Params: 3.1e9, Layers: 29}}
	run.Builds[0].Stack.Devices = []results.Device{{Name: "Vulkan0"}}
	return run
}

func TestImportedRowsPair(t *testing.T) {
	all, part := cell("mine", 512, 110, 10, "ngl=all"), cell("mine", 512, 50, 5, "ngl=10")
	all.NGL, part.NGL, part.Gen, part.TG = 29, 10, 0, nil
	all.Engine = &results.Engine{Options: map[string]string{"ctx": "768", "threads": "6", "flash_attn": "auto", "ubatch": "512", "ngl": "29"}}
	for name, test := range map[string]struct {
		other *results.Run
		want  string
	}{
		"other defaults":    {imported(t, csvHeader+csvModel+"16,-1,-1,0,512,0,120,1"), "A B; pp 1.20"},
		"999 layers":        {imported(t, csvHeader+csvModel+"16,999,0,1,512,0,70,1"), "A B; pp slower"},
		"another setting":   {imported(t, csvHeader+csvModel+"16,99,1,1,512,0,120,1"), "A B; pp -; pp unchecked"},
		"another offload":   {imported(t, csvHeader+csvModel+"16,10,0,1,512,0,120,1"), "A B; pp -; pp unchecked"},
		"another model":     {imported(t, strings.NewReplacer("3B", "8B", "3.10", "8.20").Replace(oldMarkdown)), "A B; pp -; pp unchecked"},
		"counted otherwise": {imported(t, strings.ReplaceAll(oldMarkdown, "3.10", "3.40")), "A B; pp 1.00"},
		"our own run":       {ownRun(all, part), "A B; pp 1.10; tg pass; pp pass"},
	} {
		if got := outline(mustCompare(t, Options{}, imported(t, oldMarkdown), test.other)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestThreadsCountWhereTheyVary(t *testing.T) {
	four, eight := csvModel+"4,99,0,1,512,0,100,1\n", csvModel+"8,99,0,1,512,0,200,1\n"
	if got := outline(mustCompare(t, Options{}, imported(t, csvHeader+four+eight), imported(t, csvHeader+eight))); got != "A B; pp -; pp 1.00" {
		t.Errorf("a sweep against one value: %s", got)
	}
	c := mustCompare(t, Options{}, imported(t, csvHeader+four), imported(t, csvHeader+eight))
	if got := outline(c) + fmt.Sprint(c.Stacks); got != "A B; pp 2.00[{setting threads [4 8]}]" {
		t.Errorf("two machines: %s", got)
	}
}

func TestModelsOfAnotherSizeGetANote(t *testing.T) {
	for size, want := range map[string]int{"1.87": 0, "2.10": 1} {
		c := mustCompare(t, Options{}, imported(t, oldMarkdown), imported(t, strings.ReplaceAll(oldMarkdown, "1.86", size)))
		if notes := c.Rows[0].Entries[1].Notes; len(notes) != want {
			t.Errorf("%s GiB: notes %q", size, notes)
		}
	}
}

func TestALoadModePairsWithTheFileOfEitherEra(t *testing.T) {
	modes := ownRun(cell("mine", 512, 100, 10, "load_mode=none"), cell("mine", 512, 200, 10, "load_mode=mmap"))
	for header, values := range map[string][2]string{"use_mmap": {"0", "1"}, "load_mode": {"none", "mmap"}} {
		file := strings.Replace(csvHeader, "use_mmap", header, 1) +
			csvModel + "4,99,0," + values[0] + ",512,0,110,1\n" + csvModel + "4,99,0," + values[1] + ",512,0,240,1\n"
		if got := outline(mustCompare(t, Options{}, modes, imported(t, file))); got != "A B; pp 1.10; tg -; pp 1.20; tg -" {
			t.Errorf("with %s: %s", header, got)
		}
	}
}
