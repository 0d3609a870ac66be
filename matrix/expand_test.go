package matrix

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

func TestDefaults(t *testing.T) {
	workspace(t)
	m := expand(t, "")
	wantIDs(t, m.Cells, "b9222/probe/F16/d0/p512/g128 b9222/probe/F16/d0/p8192/g128")
	want := Rules{ReferenceBudget: 15 * time.Minute, Timeout: 5 * time.Minute, Repetitions: 5, Slower: 0.05, Workloads: allWorkloads}
	if !reflect.DeepEqual(m.Rules, want) {
		t.Errorf("got %+v", m.Rules)
	}
	wantIDs(t, expand(t, "[matrix]\nctx = \"1k\"").Cells, "b9222/probe/F16/ctx=1024/d0/p512/g128 b9222/probe/F16/ctx=1024/d0/p896/g128")
}

const fullPlan = `baseline = "gpu"
repetitions = "${REPS:-3}"
workloads = []
` + twoBuilds + `quants = ["F16", "q8_0"]
mmproj = "models/mmproj-tiny.gguf"
[matrix]
ngl = ["50%", "all"]
prompt = ["${LENGTH}"]
gen = 0
[[group]]
quant = "F16"
[[group]]
build = "gpu"
quant = "Q*"
ngl = 1
tensor_split = "3/1"
[[exclude]]
case = "see"
ngl = "<3"
[[case]]
name = "see"
file = "question.txt"
text = "What is it?"
image = "dot.png"
[[waive]]
build = "gpu"
ngl = "all"
prompt = ">1k"
verdict = ["Drift", "slower"]
reason = "known"
until = 2027-03-31
[[waive]]
verdict = "slower"
reason = "a new machine"
until = "2027-03-31"
[[toggle]]
env = { NO_FUSION = 1 }
args = ["-fa", "off", "--swa-full"]
backend = "HIP"
`

func expandFull(t *testing.T) *Matrix {
	workspace(t)
	t.Setenv("LENGTH", "2k")
	var dot bytes.Buffer
	must(t, png.Encode(&dot, image.NewGray(image.Rect(0, 0, 1, 1))))
	write(t, "dot.png", dot.Bytes())
	write(t, "question.txt", []byte("\ufeffLook.\r\n"))
	return expand(t, fullPlan)
}

func checkFull(t *testing.T, m *Matrix) {
	t.Helper()
	wantIDs(t, m.Cells, `cpu/tiny/F16/ngl=0/d0/p2048/g0 gpu/tiny/F16/ngl=50%/d0/p2048/g0 gpu/tiny/F16/ngl=all/d0/p2048/g0
		gpu/tiny/F16/ngl=all/case=see gpu/tiny/Q8_0/ngl=1/tensor_split=3,1/d0/p2048/g0`)
	if m.Reference != m.Builds[1] || m.Repetitions != 3 || len(m.Workloads) != 0 || m.Files[0].ToMake || !m.Files[1].ToMake {
		t.Errorf("got %+v and %+v", m.Rules, m.Files)
	}
	if turn := m.Cells[3].Case.Messages; len(turn) != 1 || turn[0].Content != "Look.\n\nWhat is it?" || turn[0].Image == nil {
		t.Errorf("got %+v", turn)
	}
	w := m.Waivers[0]
	wantIDs(t, picked(m, w.Selector), "gpu/tiny/F16/ngl=all/d0/p2048/g0")
	if w.Reason != "known" || !slices.Equal(w.Verdicts, []string{"drift", "slower"}) || w.Until.Format(time.DateTime) != "2027-03-31 23:59:59" ||
		!w.Until.Equal(m.Waivers[1].Until) || len(picked(m, m.Waivers[1].Selector)) != len(m.Cells) {
		t.Errorf("got %+v", m.Waivers)
	}
	toggle := Toggle{"NO_FUSION=1 -fa off --swa-full", map[string]string{"NO_FUSION": "1"}, map[string]string{"flash_attn": "off"}, []string{"--swa-full"}, "rocm"}
	if !reflect.DeepEqual(m.Toggles, []Toggle{toggle}) {
		t.Errorf("got %+v", m.Toggles)
	}
}

func picked(m *Matrix, s Selector) []Cell {
	return slices.DeleteFunc(slices.Clone(m.Cells), func(c Cell) bool { return !s.Matches(c) })
}

func TestFullPlanSurvivesStorage(t *testing.T) {
	m := expandFull(t)
	checkFull(t, m)
	if where := m.Waivers[0].Where; where != "plan.toml:35" {
		t.Errorf("the waiver is at %s", where)
	}
	must(t, os.Unsetenv("LENGTH"))
	t.Chdir(t.TempDir())
	checkFull(t, wantRoundTrip(t, m))
	var written strings.Builder
	must(t, m.Plan.WriteTOML(&written))
	checkFull(t, expand(t, written.String()))
}

func TestParseSelector(t *testing.T) {
	m := expandFull(t)
	for text, want := range map[string]int{
		"gpu/tiny/F16/ngl=all/case=see": 1, "tiny/Q8_0/ngl=1/tensor_split=3,1/d0/p2048/g0": 1, "tiny/F16": 0,
		"build=GPU, quant=f16": 3, "ngl=0,1": 2, "tensor-split=3,1,prompt=2k": 1, "prompt>=2048": 4, "prompt<2048": 0, "ngl=2": 1,
		"ctx<9": 0, "flash_attn=1": 5, "override_tensor=a=CPU,b=CPU,gen=0": 0,
	} {
		s, err := ParseSelector(text)
		must(t, err)
		again, err := ParseSelector(s.String())
		if got := picked(m, s); len(got) != want || err != nil || !reflect.DeepEqual(s, again) {
			t.Errorf("%s picks %q, and is written as %s (%v)", text, ids(got), s, err)
		}
	}
	for text, fix := range map[string]string{"": "a cell's id", "gpu": "a cell's id", "biuld=a": `"build"`, "gen=x": "not a length", "gen>1,gen<5": "twice"} {
		_, err := ParseSelector(text)
		wantError(t, err, "", fix)
	}
}

func TestFlagsOverrideThePlan(t *testing.T) {
	workspace(t)
	p, err := parse("plan.toml", []byte("[[build]]\nname = 'Night'\nurl = '${UNSET}'\n[matrix]\nPrompt = 1\n[[group]]\nprompt = 2\ngen = 8"))
	must(t, err)
	p.AddBuild("night=b")
	p.AddModel("models/tiny-F16.gguf")
	p.SetQuants([]string{"q4_0"})
	p.SetAxis("prompt", []string{"64"})
	m, err := p.Expand()
	must(t, err)
	wantIDs(t, m.Cells, "Night/tiny/Q4_0/d0/p64/g8")
	p.SetAxis("prompt", []string{"4096k"})
	_, err = p.Expand()
	wantError(t, err, "--prompt: ", "shorten them")
}

func TestBuildFlag(t *testing.T) {
	dir := workspace(t)
	p, err := parse("plan.toml", []byte("[[build]]\npath = 'builds/nightly'\n[matrix]\nprompt = 8"))
	must(t, err)
	p.AddBuild("nightly=b")
	m, err := p.Expand()
	must(t, err)
	wantIDs(t, m.Cells, "nightly/probe/F16/d0/p8/g128")
	must(t, os.Symlink(filepath.Join(dir, "b"), "build"))
	p = &Plan{}
	p.AddBuild("nightly=")
	_, err = p.Expand()
	wantError(t, err, "--build: ", "the path is empty")
}

func TestGlobTakesOnlyModelsAndAnyFolder(t *testing.T) {
	workspace(t)
	model, _ := probeFiles(t)
	write(t, "d[1]/tiny-F16.gguf", model)
	var vocabulary bytes.Buffer
	must(t, gguf.Write(&vocabulary, []gguf.Field{{Key: "general.architecture", Value: "llama"}, {Key: "llama.block_count", Value: uint32(2)},
		{Key: "tokenizer.ggml.tokens", Value: []string{"a"}}}, nil))
	write(t, "d[1]/ggml-vocab.gguf", vocabulary.Bytes())
	wantIDs(t, expand(t, "[matrix]\nprompt = 8\n[[model]]\npath = 'd[1]/*.gguf'").Cells, "b9222/tiny/F16/d0/p8/g128")
}

func TestStoredRuns(t *testing.T) {
	dir := workspace(t)
	for _, folder := range []string{"plans/old", "old", "plans/b9222"} {
		must(t, os.MkdirAll(folder, 0o755))
	}
	run := func(path string, last bool) *StoredRun { return &StoredRun{filepath.Join(dir, path), last} }
	for _, test := range []struct {
		text, flag          string
		baseline, reference *StoredRun
	}{
		{`baseline = "old"`, "", run("plans/old", false), run("plans/old", false)},
		{`baseline = "old"`, "--baseline", run("old", false), run("old", false)},
		{`baseline = "b9222"`, "", nil, nil},
		{"baseline = 'last:new'\nreference = 'b9222'", "", run("plans/new", true), nil},
		{"baseline = 'b9222'\nreference = 'Last:old'", "", nil, run("plans/old", true)},
	} {
		p, err := parse("plans/plan.toml", []byte(test.text))
		if must(t, err); test.flag != "" {
			p.FromFlag("baseline", test.flag)
		}
		m, err := p.Expand()
		must(t, err)
		for _, m := range []*Matrix{m, wantRoundTrip(t, m)} {
			if !reflect.DeepEqual(m.BaselineRun, test.baseline) || !reflect.DeepEqual(m.ReferenceRun, test.reference) ||
				(m.Baseline == nil) == (m.BaselineRun == nil) || (m.Reference == nil) == (m.ReferenceRun == nil) {
				t.Errorf("%s gives %+v", test.text, m.Rules)
			}
		}
	}
}

func TestRedacted(t *testing.T) {
	workspace(t)
	t.Setenv("SECRET", "hunter2")
	t.Setenv("GPU", "7")
	m := expand(t, `[[build]]
env = { A_TOKEN = "hunter2", B_TOKEN = "${SECRET}", GPU = "${GPU}", BIG = 10000000 }
args = ["--api-key", "x${SECRET}"]
[[toggle]]
env = { PASSWORD = "hunter2" }`)
	if text, _ := stored(t, m.Plan); strings.Contains(text, "hunter2") || !strings.Contains(text, `"GPU":"7"`) || strings.Contains(m.Toggles[0].Name, "hunter2") {
		t.Errorf("stored as %s", text)
	}
	if env := wantRoundTrip(t, m).Builds[0].Env; env["B_TOKEN"] != "hunter2" || env["BIG"] != "10000000" || m.Plan.Builds[0].Env["A_TOKEN"] != "hunter2" {
		t.Errorf("got %v", env)
	}
}

func TestDescribeFile(t *testing.T) {
	for file, want := range map[string]string{
		"gemma-3-4b-it-Q4_K_M.gguf":                  "gemma-3-4b-it Q4_K_M",
		"Q/Qwen3-30B-UD-Q4_K_XL-00001-of-00003.gguf": "Qwen3-30B UD-Q4_K_XL",
		"llama-2-7b.iq2_xxs.GGUF":                    "llama-2-7b IQ2_XXS",
		"qwen2.5-0.5b-instruct-fp16.gguf":            "qwen2.5-0.5b-instruct F16",
		"gem-f16-Q4_K_M.gguf":                        "gem-f16 Q4_K_M",
		"gem-Q8_0-f16.gguf":                          "gem-f16 Q8_0",
		"my model (1).gguf":                          "my model -1 stated",
	} {
		if name, quant := describeFile(file, "stated"); name+" "+quant != want {
			t.Errorf("%s is %s %s", file, name, quant)
		}
	}
}
