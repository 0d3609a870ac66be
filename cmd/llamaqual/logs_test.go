package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results/compare"
)

const (
	logGreeting = "ggml_vulkan: Found 1 Vulkan devices:\nggml_vulkan: 0 = AMD Radeon RX 7900 XTX (RADV NAVI31) (radv) | uma: 0 | fp16: 1\n"
	logHeader   = "| model | size | params | backend | ngl | test | t/s |\n| --- | --: | --: | --- | --: | --: | --: |\n"
	logClosing  = "\nbuild: abc1234 (7001)\n"
	logCrash    = "terminate called after throwing an instance of 'vk::DeviceLostError'\n  what():  vk::Queue::submit: ErrorDeviceLost\n"
)

func logRow(test string, speed float64) string {
	return fmt.Sprintf("| llama 8B Q4_K - Medium | 4.47 GiB | 8.03 B | Vulkan | 99 | %s | %.2f ± 0.10 |\n", test, speed)
}

// wholeLog has a prompt speed, and a generation speed of a tenth of that.
func wholeLog(speed float64, depth string) string {
	return logGreeting + logHeader + logRow("pp512"+depth, speed) + logRow("tg128"+depth, speed/10) + logClosing
}

func writeLogs(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestVerdictsOnLogs(t *testing.T) {
	t.Parallel()
	good, slow, cut := wholeLog(1000, ""), wholeLog(600, ""), logGreeting+logHeader+logRow("pp512", 1000)
	pair := func(after string) map[string]string { return map[string]string{"a.log": good, "b.log": after} }
	timings := func(tokens int, speed float64) string {
		return strings.Repeat(fmt.Sprintf("prompt eval time = 100.00 ms / 400 tokens (0.25 ms per token, 4000.00 tokens per second)\n"+
			" eval time = 99.00 ms / %d tokens (9.00 ms per token, %.2f tokens per second)\n", tokens, speed), 5)
	}
	for name, test := range map[string]struct {
		files map[string]string
		args  string
		exit  int
		want  string
	}{
		"a crash after a row":           {pair(cut + logCrash), "compare a.log b.log", 1, "g128: unchecked in a.log, crash in b.log: what(): vk::Queue"},
		"a crash within a row":          {pair(cut + "| llama 8B Q4_K - Medium | 4.47 GiB | 8.03 B | Vul\nSegmentation fault\n"), "compare a.log b.log", 1, "crash in b.log"},
		"a crash after every row":       {pair(good + "Segmentation fault (core dumped)\n"), "compare a.log b.log", 1, "Failures: b.log, unknown: crash"},
		"a failed load":                 {pair("main: error: failed to load model 'x.gguf'\n" + logHeader), "compare a.log b.log", 1, "failed to load model"},
		"a timeout":                     {pair(cut + "Terminated\n"), "compare a.log b.log", 1, "hang in b.log: it ran out of time"},
		"a silent end":                  {pair(cut), "compare a.log b.log", 3, "not run"},
		"a greeting alone":              {pair(logGreeting), "compare a.log b.log", 1, "ends before any result"},
		"a crash that was cured":        {pair(cut + logCrash), "compare b.log a.log", 0, "The logs show 1 failure"},
		"nothing but crashes":           {map[string]string{"a.log": logCrash, "b.log": logCrash}, "compare a.log b.log", 3, "Inconclusive"},
		"talk of a crash":               {pair("It used to end in a Segmentation fault (core dumped)\nKilled it with fire.\n\n" + good), "compare a.log b.log", 0, "No regression"},
		"a quoted greeting":             {pair(logGreeting + "version: 7001\n" + good), "compare a.log b.log", 0, "No regression"},
		"names":                         {pair(slow), "compare old=a.log new=b.log", 1, "Regression: new against old"},
		"a path with an equal sign":     {map[string]string{"t=4.log": good, "4.log": slow}, "compare t=4.log 4.log", 1, "4.log against t=4.log"},
		"a baseline":                    {pair(slow), "compare a.log b.log --baseline b.log", 0, "+66.7%"},
		"before sorts last":             {map[string]string{"after.md": slow, "before.md": good}, "compare .", 1, "after against before"},
		"why a baseline by name":        {map[string]string{"after.md": good, "before.md": good}, "compare .", 0, `The baseline is before because its name has the word "before"`},
		"why a baseline by order":       {pair(good), "compare .", 0, "The baseline is a because it is the first column with a speed"},
		"one word for a failure":        {pair(logGreeting), "compare .", 1, "pp512 *1000.00 error"},
		"the row behind a regression":   {pair(slow), "compare .", 1, "Regressions against a: b: llama 8B Q4_K_M pp512 (-"},
		"a loss that noise may explain": {pair(wholeLog(930, "")), "compare .", 0, "the loss may be within 5%: b: llama 8B Q4_K_M pp512 (-"},
		"stacks that are alike": {map[string]string{"a.log": good, "b.log": good, "c.log": strings.Replace(good, "7001", "7002", 1)},
			"compare .", 0, "What differs: a, b: version 7001 (abc1234) c: version 7002"},
		"tests that not all ran": {map[string]string{"x_s.log": good, "x_d.log": wholeLog(900, " @ d4096"), "y_s.log": good, "y_d.log": wholeLog(900, " @ d4096"), "z_s.log": wholeLog(1200, "")},
			"compare .", 0, "1 z 2 of 2"},
		"a crash sorts first":      {map[string]string{"a.log": logCrash, "b.log": good}, "compare .", 1, "a against b (crash)"},
		"a damaged log":            {pair(cut + "| llama 8B Q4_K - Medium | tg128 |\n"), "compare .", 1, "cannot be read: b.log:6"},
		"an empty log":             {pair(""), "compare .", 1, "the log is empty"},
		"the stack leads the name": {map[string]string{"rocm-wren-8B-Q4_K_XL.log": good, "vk-wren-8B-Q4_K_XL.log": slow}, "compare .", 1, "wren-8B Q4_K_XL pp512 *1000.00 600.00 -40.0%"},
		"two folders": {map[string]string{"a/wren.log": good, "a/deep.log": wholeLog(900, " @ d4096"), "b/wren.log": good, "b/deep.log": logCrash},
			"compare A=a B=b", 1, "pp512 @ d4096 *900.00 crash"},
		"one name twice": {map[string]string{"1.log": good, "2.log": wholeLog(900, " @ d4096"), "3.log": wholeLog(500, " @ d4096")},
			"compare A=1.log A=2.log B=3.log", 1, "*900.00 500.00 -44.4%"},
		"a list of files": {map[string]string{"x_s.log": good, "x_d.log": wholeLog(900, " @ d4096"), "y_s.log": good, "y_d.log": wholeLog(900, " @ d4096")},
			"compare x_s.log x_d.log y_s.log y_d.log", 0, "model quant test x y"},
		"a label":                 {map[string]string{"run-1-rocm.log": good, "run-2-vk.log": slow}, `compare . --label -(\w+)\.log`, 1, "vk against rocm"},
		"a label for no file":     {pair(good), `compare . --label (zzz)`, 2, "matches none"},
		"a label, no group":       {pair(good), `compare . --label a`, 2, "has no group"},
		"an unrelated file":       {map[string]string{"a.log": good, "b.log": good, "run.sh": logCrash, "notes.txt": "hello"}, "compare .", 0, "no results: notes.txt, run.sh."},
		"another tool's manifest": {map[string]string{"a.log": good, "b.log": good, "manifest.json": `{"host": "x"}`}, "compare .", 0, "no results: manifest.json."},
		"no logs":                 {map[string]string{"notes.txt": "hello"}, "compare .", 2, "there is no log"},
		"standard error apart": {map[string]string{"a.md": good, "a.stderr.log": logGreeting, "b.md": good, "b.stderr.log": logGreeting},
			"compare .", 0, "model quant test a b"},
		"two tables, the base last": {pair("## PR\n" + slow + "\n## master\n" + good), "compare b.log", 1, "PR against master"},
		"two tables, one crashed":   {pair("before:\n" + good + "\nafter:\n" + logGreeting + logCrash), "compare b.log", 1, "after against before (crash)"},
		"two tables, one cut short": {pair(good + cut + logCrash), "compare b.log", 1, "(crash)"},
		"replies of other lengths":  {map[string]string{"a.log": timings(190, 40), "b.log": timings(215, 20)}, "compare a.log b.log", 1, "tg is -50.0%"},
		"a report of a folder":      {map[string]string{"wren-8B-Q4_K_XL__a.log": good, "wren-8B-Q4_K_XL__b.log": logCrash}, "report .", 0, "b wren-8B Q4_K_XL crash"},
		"the GPU's bandwidth":       {pair(good), "report a.log", 0, "100.0 ±0% 50%"},
		"a stated bandwidth":        {pair(good), "compare . --bandwidth 600", 0, "of bandwidth 80% 80%"},
	} {
		cmd := program(t, strings.Fields(strings.Replace(test.args, "--label ", "--label=", 1))...)
		cmd.Dir = writeLogs(t, test.files)
		if o := finish(t, cmd); o.code != test.exit || !strings.Contains(strings.Join(strings.Fields(o.stdout+o.stderr), " "), test.want) {
			t.Errorf("%s: want exit %d and %q, got %s", name, test.exit, test.want, o)
		}
	}
}

// A campaign is a folder with a log for each model, stack and depth. Those that crashed have a speed of 0.
type campaign struct {
	files  map[string]string
	speeds map[[3]string]float64
}

func newCampaign(random *rand.Rand, scheme string, models, stacks int) campaign {
	c := campaign{map[string]string{}, map[[3]string]float64{}}
	for m := range models {
		for _, depth := range []string{"0", "8192"} {
			spared := random.IntN(stacks) // Some stack must show what the tests were.
			for s := range stacks {
				model, stack, speed := fmt.Sprintf("wren%d-8B", m), fmt.Sprint("stack", s), float64(500+random.IntN(500))
				text := wholeLog(speed, " @ d"+depth)
				if s != spared && m > 0 && random.IntN(4) == 0 {
					text, speed = logGreeting+logCrash, 0
				}
				name := fmt.Sprintf(scheme, model+"-UD-Q4_K_XL", stack, map[string]string{"0": "short", "8192": "long"}[depth])
				c.files[name], c.speeds[[3]string{model, stack, depth}] = text, speed
			}
		}
	}
	return c
}

func TestEveryLogOfACampaignFindsItsPlace(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(19, 1))
	for _, scheme := range slices.Repeat([]string{"%s__%s__fa1__%s.log", "%s_%s_%s.txt", "%[2]s/%[1]s-%[3]s.md", "%s/%s/%s.log", "%[2]s__%[3]s__%[1]s.gguf.log"}, 4) {
		models, stacks := 1+random.IntN(4), 2+random.IntN(3)
		c := newCampaign(random, scheme, models, stacks)
		var out strings.Builder
		execute([]string{"compare", writeLogs(t, c.files), "--format", "json"}, console{nil, &out, &out})
		var got compare.Comparison
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || len(got.Columns) != stacks || len(got.Rows) != 4*models {
			t.Fatalf("%s: want %d columns and %d rows, got %v and %d: %v", scheme, stacks, 4*models, got.Columns, len(got.Rows), err)
		}
		for _, row := range got.Rows {
			for i, e := range row.Entries {
				want, known := c.speeds[[3]string{row.Shown("model"), got.Columns[i].Label, row.Fields["depth"]}]
				if !known || e == nil || (want == 0) != (e.Verdict == "crash") || want > 0 && row.Metric == "pp" && e.Speed.Median != want {
					t.Fatalf("%s: %v %v in %s is %+v, want %v", scheme, row.Labels, row.Fields, got.Columns[i].Label, e, want)
				}
			}
			if row.Fields["quant"] != "Q4_K_M" || row.Shown("quant") != "UD-Q4_K_XL" {
				t.Fatalf("%s: the quant is %q, shown as %q", scheme, row.Fields["quant"], row.Shown("quant"))
			}
		}
	}
}

// BenchmarkLogs compares a folder. The targets are 2 seconds for 300 logs and 20 for 5,000.
func BenchmarkLogs(b *testing.B) {
	for _, logs := range []int{300, 5000} {
		dir := writeLogs(b, newCampaign(rand.New(rand.NewPCG(1, 2)), "%s__%s__%s.log", logs/10, 5).files)
		for _, format := range []string{"table", "html"} {
			b.Run(fmt.Sprint("logs=", logs, "/", format), func(b *testing.B) {
				for b.Loop() {
					if code := execute([]string{"compare", dir, "--format", format}, console{nil, io.Discard, os.Stderr}); code != int(rejected) {
						b.Fatal("exit", code)
					}
				}
			})
		}
	}
}
