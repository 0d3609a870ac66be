package llamabench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func otherFixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/others/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

var (
	batchedCells = []string{
		"d0/p128/g0 unchecked pp=1000.5", "d128/p0/g32 unchecked tg=50.25", "users=4/d0/p128/g0 unchecked pp=1100.75", "users=4/d128/p0/g32 unchecked tg=160",
	}
	sweepCells  = []string{"d0/p512/g0 unchecked pp=900.5", "d0/p0/g128 unchecked tg=30.25", "d512/p512/g0 unchecked pp=880", "d512/p0/g128 unchecked tg=29.5"}
	benchyCells = []string{
		"phase=context/d0/p4096/g0 unchecked pp=3000.5±9", "phase=context/d4096/p0/g32 unchecked tg=70±0.5",
		"users=2/d4096/p2048/g0 unchecked pp=2500.25±8", "users=2/d4096/p0/g32 unchecked tg=120.5±1",
	}
	forkCells  = []string{"d0/p512/g0 unchecked pp=80.5±0.25", "d2048/p0/g32 unchecked tg=6.25±0.5"}
	otherTools = map[string]struct {
		prefix string
		cells  []string
	}{
		"batched.md": {"night/unknown/unknown/flash_attn=on/", batchedCells}, "batched.jsonl": {"night/unknown/unknown/flash_attn=on/", batchedCells},
		"sweep.md": {"abc1234/wren-3B/Q8_0/ngl=20/", sweepCells}, "sweep.jsonl": {"night/unknown/unknown/ngl=20/", sweepCells},
		"benchy.md": {"night/wren/unknown/", benchyCells}, "benchy.csv": {"night/wren/unknown/", benchyCells}, "benchy.json": {"night/wren/unknown/", benchyCells},
		"fork.md": {"night/wren 3B/IQ4_K/", forkCells}, "fork.json": {"night/wren 3B/IQ4_K/", forkCells},
		"server.log": {"night/wren-3B/Q8_0/", []string{"d0/p400/g0 unchecked pp=800±10", "d400/p0/g100 unchecked tg=40±1", "d1/p0/g60 unchecked tg=42.5"}},
	}
)

func TestOtherToolsHoweverSaved(t *testing.T) {
	for name, want := range otherTools {
		for way, save := range saves {
			got := brief(mustRead(t, save(otherFixture(t, name))))
			if !slices.EqualFunc(got, want.cells, func(got, cell string) bool { return got == want.prefix+cell }) {
				t.Errorf("%s, %s: got\n%s", name, way, strings.Join(got, "\n"))
			}
		}
	}
}

func TestATimeIsNeverASpeedOrASetting(t *testing.T) {
	for _, text := range []string{
		"| model | test | ms/token |\n|-|-|-|\n| m | tg128 | 25.00 ± 0.10 |\n",
		"| model | test | t/s |\n|-|-|-|\n| m | tg128 | 25.00 ms |\n",
		"| PP | TG | N_KV | T_PP s | T_TG s |\n|-|-|-|-|-|\n| 512 | 128 | 0 | 0.5 | 4.2 |\n",
	} {
		if run, err := Read("x", strings.NewReader(text)); err == nil {
			t.Errorf("got %q from\n%s", brief(run), text)
		}
	}
	for _, heading := range []string{"ttfr (ms)", "time", "latency", "total [s]", "load_ms", "peak t/s"} {
		run := mustRead(t, "| model | test | "+heading+" | t/s |\n| m | pp8 | 7 | 10.00 |\n| m | pp8 | 9 | 20.00 |\n")
		if c := run.Cells[1]; c.Key != "m/unknown/repeat=2/d0/p8/g0" || c.PP.Median != 20 {
			t.Errorf("%s: got %q", heading, brief(run))
		}
	}
}

func TestASweepsFiguresAreReadInAnyOrderOfColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		depth, pp, tg := 512*random.IntN(99), float64(1+random.IntN(1e6))/100, float64(1+random.IntN(1e4))/100
		columns := [][2]any{{"PP", 512}, {"TG", 128}, {"N_KV", depth}, {"T_PP s", 512 / pp}, {"S_PP t/s", pp}, {"T_TG s", 128 / tg}, {"S_TG t/s", tg}, {"RSS HWM", "n/a"}}
		random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
		var header, row string
		for _, c := range columns {
			header, row = header+fmt.Sprint("| ", c[0], " "), row+fmt.Sprint("| ", c[1], " ")
		}
		cells := mustRead(t, header+"|\n"+row+"|\n").Cells
		if len(cells) != 2 || cells[0].PP.Median != pp || cells[1].TG.Median != tg || cells[0].Depth != depth || cells[1].Depth != depth {
			t.Fatalf("got %+v from\n%s\n%s", cells, header, row)
		}
	}
}

func TestDamagedFilesOfOtherToolsGiveAnErrorOrSoundCells(t *testing.T) {
	for name := range otherTools {
		wantErrorsOrSoundCells(t, rand.New(rand.NewPCG(5, 6)), name, otherFixture(t, name))
	}
}

func TestLastWords(t *testing.T) {
	for line, want := range map[string]string{
		"/src/ggml/src/ggml.c:211: GGML_ASSERT(buffer) failed":                    "crash",
		`C:\src\ggml\src\ggml-cuda\ggml-cuda.cu:97: CUDA error`:                   "crash",
		"ROCm error: out of memory":                                               "crash",
		"Memory access fault by GPU node-1 (Agent handle: 0x1) on address 0x2.":   "crash",
		"./run.sh: line 7:  4242 Segmentation fault      (core dumped) ./bench":   "crash",
		"zsh: abort      ./llama-bench -m x.gguf":                                 "crash",
		"2026-01-02T03:04:05Z Killed":                                             "crash",
		"main: error: failed to run gen":                                          "crash",
		"wren on rocm failed (exit 134)":                                          "crash",
		"Process exited with code -1073741819":                                    "crash",
		"HW Exception by GPU node-1 (Agent handle: 0x1) reason :GPU Hang":         "hang",
		"timeout: sending signal TERM to command 'llama-bench'":                   "hang",
		"Timed out after 600s":                                                    "hang",
		"slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 03:04 DUE TO TIME LIMIT": "hang",
		"llama_bench: error: failed to create context with model 'x.gguf'":        "error",
		"exit code: 1": "error",

		"exit code: 0": "unchecked",
		"ggml_cuda_init: failed to initialize CUDA: no device":       "unchecked",
		"ggml_vulkan: Device memory allocation of size 99 failed.":   "unchecked",
		"I get a CUDA error: out of memory on master, but not here.": "unchecked",
		"ggml/src/ggml.c:12: warning: unused variable":               "unchecked",
		"Aborted runs are left out.":                                 "unchecked",
	} {
		cells := mustRead(t, fixture(t, "md")+line+"\n").Cells
		if last := cells[len(cells)-1]; string(last.Verdict) != want || last.Testless() != (want != "unchecked") {
			t.Errorf("%q: got %s, want %s", line, last.Verdict, want)
		}
	}
}
