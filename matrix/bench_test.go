package matrix

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

func bench(t *testing.T, line string) (*Matrix, BenchOptions, error) {
	p, options, err := ParseBench(strings.Fields(line))
	if err == nil {
		err = p.Fetch(t.Context(), nil)
	}
	if err != nil {
		return nil, options, err
	}
	m, err := p.Expand()
	return m, options, err
}

var benchLines = map[string]string{
	"":                                     "d0/p512/g0 d0/p0/g128",
	"-p 0 -n 16,32 -n 8":                   "d0/p0/g8 d0/p0/g16 d0/p0/g32",
	"-n 0 -p 128-512*2,1k -pg 64,8":        "d0/p128/g0 d0/p256/g0 d0/p512/g0 d0/p1024/g0 d0/p64/g8",
	"-d 0-4096+4096":                       "d0/p512/g0 d0/p0/g128 d4096/p512/g0 d4096/p0/g128",
	"-ngl 1,99 -ngl -1":                    "ngl=1/d0/p512/g0 ngl=1/d0/p0/g128 ngl=all/d0/p512/g0 ngl=all/d0/p0/g128",
	"--n_gen=0 -fa 0,on,auto,1":            "flash_attn=off/d0/p512/g0 flash_attn=on/d0/p512/g0 flash_attn=auto/d0/p512/g0",
	"-n 0 -ts 3/1,1;1 -dev CUDA0/CUDA1":    "device=CUDA0,CUDA1/tensor_split=3,1/d0/p512/g0 device=CUDA0,CUDA1/tensor_split=1,1/d0/p512/g0",
	`-n 0 -ot blk\.[0-9]=CPU;exps=CPU,a=B`: `override_tensor=blk\.[0-9]=CPU,exps=CPU/d0/p512/g0 override_tensor=a=B/d0/p512/g0`,
	"-n 0 -ngl 999 -ts 1/1/ -ot exps=CPU;": "ngl=all/override_tensor=exps=CPU/tensor_split=1,1/d0/p512/g0",
	"-n 0 -lm none,auto -embd 0 --prio -1": "mmap=off/d0/p512/g0 d0/p512/g0",
	"-n 0 -p 4000000 -ctk Q8_0 -t 1":       "cache_type_k=q8_0/threads=1/d0/p4000000/g0",
}

func TestBenchTests(t *testing.T) {
	workspace(t)
	for line, want := range benchLines {
		m, _, err := bench(t, line)
		must(t, err)
		wantIDs(t, m.Cells, "b9222/probe/F16/"+strings.ReplaceAll(want, " ", " b9222/probe/F16/"))
		wantRoundTrip(t, m)
	}
}

func TestBenchDefaultsAndOptions(t *testing.T) {
	workspace(t)
	m, options, err := bench(t, "")
	must(t, err)
	m = wantRoundTrip(t, m)
	if _, given := m.Cells[0].Layers(); given || !m.Plan.Bench || len(m.Workloads) != 0 || m.Repetitions != 5 ||
		m.ReferenceBudget != 2*time.Minute || m.Cells[0].Options()["flash_attn"] != "off" || options != (BenchOptions{Output: "md"}) {
		t.Errorf("got %+v and %+v", m.Rules, options)
	}
	model, _ := probeFiles(t)
	write(t, "other/tiny-F16.gguf", model)
	m, options, err = bench(t, "--allow-software --numa isolate --build x=b --build y=b --baseline x --precision 2% --slower 10% --timeout 9s "+
		"-m models/tiny-F16.gguf,other/tiny-F16.gguf -n 0 -o JSON -oe md --out o --strict -v --progress --no-warmup --delay 3 --list-devices")
	must(t, err)
	wantIDs(t, m.Cells, "x/models-tiny/F16/d0/p512/g0 x/other-tiny/F16/d0/p512/g0 y/models-tiny/F16/d0/p512/g0 y/other-tiny/F16/d0/p512/g0")
	want := BenchOptions{"json", "md", "o", true, true, true, true, 3 * time.Second, true, false}
	if y := m.Builds[1]; options != want || m.Repetitions != 20 || m.Precision != 0.02 || m.Slower != 0.1 || m.Timeout != 9*time.Second ||
		m.Baseline.Name != "x" || !y.AllowSoftware || y.Options["numa"] != "isolate" {
		t.Errorf("got %+v, %+v and %+v", m.Rules, y, options)
	}
	if _, options, err := ParseBench([]string{"-bad", "-h"}); err != nil || !options.Help {
		t.Errorf("got %+v, %v", options, err)
	}
}

func TestBenchRefusals(t *testing.T) {
	workspace(t)
	for line, fix := range map[string]string{
		"-fitt 1024": "give -ngl", "-fitc 4096": "give -ngl", "-rpc a:1": "a build's args",
		"-lzm o/n": "one word", "-lm dio -mmp 0": "keep one",
		"-fa -p 1": "needs a value", "-p": "needs a value", "-fa 2": "on, off, auto", "--strict=1": "takes no value",
		"-p 8-1": "upward", "-p 0-8*2": "upward", "-p 1-8+0": "upward", "-p 1-999999999": "a larger step", "-p 1,,2": "not a length",
		"-pg 512": "512,128", "-p 0 -n 0": "add -pg", "-r 0": "from 1 to", "-o xml": "csv", "--delay -1": "seconds",
		"--slower 5": `"5%"`, "-hff a.gguf": "one for each -hf", "-hf gemma": "owner/repo", "--baseline x": "b9222", "--build x": "give a folder",
	} {
		_, _, err := bench(t, line)
		wantError(t, err, strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '=' })[0], fix)
	}
	for line, fix := range map[string]string{"--thread 1": `"--threads"`, "-x": "--help", "-p 1, 2": "without spaces", "-p 1-4000 -d 1-4000": "shorten its lists"} {
		_, _, err := bench(t, line)
		wantError(t, err, "", fix)
	}
}

func TestEveryFlagOfLlamaBenchIsKnown(t *testing.T) {
	help, err := exec.Command(filepath.Join(enginetest.Build(t, "b9222"), "bin", "llama-bench"), "--help").Output()
	must(t, err)
	flags := regexp.MustCompile(`\s(--?[a-zA-Z][\w-]*)`).FindAllStringSubmatch(string(help), -1)
	if len(flags) < 60 {
		t.Fatalf("only %d flags in %s", len(flags), help)
	}
	for _, flag := range flags {
		if !isBenchFlag(flag[1]) || !strings.Contains(BenchHelp(), flag[1]) {
			t.Errorf("%s is neither honoured nor refused", flag[1])
		}
	}
}

func TestRangesAreTheListsTheyStandFor(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		first, step, multiply := 1+r.IntN(500), 2+r.IntN(7), r.IntN(2) == 0
		want, last := []string{strconv.Itoa(first)}, first
		for range r.IntN(5) {
			last = map[bool]int{true: last * step, false: last + step}[multiply]
			want = append(want, strconv.Itoa(last))
		}
		text := fmt.Sprintf("%d-%d%c%d", first, last+r.IntN(2), map[bool]rune{true: '*', false: '+'}[multiply], step)
		p, _, err := ParseBench([]string{"-d", text})
		if must(t, err); !slices.Equal(p.Matrix["depth"].([]string), want) {
			t.Fatalf("%s gives %v, want %v", text, p.Matrix["depth"], want)
		}
	}
}

func FuzzBench(f *testing.F) {
	for line := range benchLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		p, options, err := ParseBench(strings.Split(line, " "))
		if err != nil || options.Help {
			return
		}
		// What the flags let through, a plan must too. Variables are filled in only then.
		if groups, err := (&Matrix{Plan: p}).groups(); !strings.Contains(line, "${") && (err != nil || len(groups) == 0) {
			t.Errorf("%q: %v", line, err)
		}
	})
}

func FuzzSelector(f *testing.F) {
	f.Add("build=a*,prompt>4k,tensor_split=3,1")
	f.Add("a/b/F16/d0/p1/g1")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := ParseSelector(text); err == nil && s.id == "" && len(s.fields) == 0 {
			t.Errorf("%q selects every cell", text)
		}
	})
}
