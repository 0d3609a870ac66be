package llamabench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/llamaqual/llamaqual/results"
)

var extensions = []string{"md", "csv", "json", "jsonl", "sql"}

func fixture(t testing.TB, extension string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/rows." + extension)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func mustRead(t *testing.T, text string) *results.Run {
	t.Helper()
	run, err := Read("night.txt", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func brief(run *results.Run) []string {
	var lines []string
	for _, c := range run.Cells {
		line := c.ID + " " + string(c.Verdict)
		for i, s := range []*results.Samples{c.PP, c.TG, c.PG} {
			if s != nil {
				line += fmt.Sprintf(" %s=%v", []string{"pp", "tg", "pg"}[i], s.Median)
			}
			if s != nil && s.Spread != nil {
				line += fmt.Sprint("±", *s.Spread)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// saves are the ways in which people save a file.
var saves = map[string]func(string) string{
	"as it is":        func(s string) string { return s },
	"BOM, CRLF":       func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"blank rows":      func(s string) string { return "My results,,\n\n" + strings.ReplaceAll(s, "\n", "\n\n") + ",,,\n" },
	"no last newline": strings.TrimSpace,
	"from a web page": strings.NewReplacer(" - ", " \u2013 ", " ", "\u00a0").Replace,
	"from a terminal": strings.NewReplacer("\n|", "\n12:00:01 |", "\n", "\x1b[0m\n\x1b[1;32m").Replace,
	"old console":     func(s string) string { return strings.ReplaceAll(s, "±", "\xf1") },
	"UTF-16": func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	},
}

func TestEveryFormatGivesTheSameCellsHoweverSaved(t *testing.T) {
	want := []string{
		`abc1234/wren 3B/Q4_K_M/flash_attn=on/override_tensor=ffn_(up|down)\.w=CPU/d0/p256/g0 unchecked pp=1500.5±12.25`,
		`abc1234/wren 3B/Q4_K_M/flash_attn=on/override_tensor=ffn_(up|down)\.w=CPU/d1024/p0/g64 unchecked tg=80.25±0.5`,
		`abc1234/wren 3B/Q4_K_M/flash_attn=on/ngl=20/override_tensor=ffn_(up|down)\.w=CPU/d0/p256/g64 unchecked pg=210.75`,
	}
	for _, extension := range extensions {
		for name, save := range saves {
			run := mustRead(t, save(fixture(t, extension)))
			if got := brief(run); !slices.Equal(got, want) {
				t.Errorf("%s, %s: got\n%s", extension, name, strings.Join(got, "\n"))
			}
			if !run.Imported || run.Verdict != results.Inconclusive || run.Builds[0].Stack.Version != "7001 (abc1234)" {
				t.Errorf("%s, %s: got %s and %+v", extension, name, run.Verdict, run.Manifest)
			}
		}
	}
}

func TestRowsPrintedTwiceCountOnce(t *testing.T) {
	if run := mustRead(t, fixture(t, "md")+fixture(t, "json")); len(run.Cells) != 3 || len(run.Cells[0].PP.Samples) != 3 {
		t.Errorf("got %q", brief(run))
	}
}

func TestOtherRowsInAnotherFormatAreNotDropped(t *testing.T) {
	text := header + "\nllama 7B Q4_0,512,0,100\n\n| model | test | t/s |\n|---|---|---|\n| llama 7B Q4_0 | pp512 | 90.00 ± 1.00 |\n"
	if _, err := Read("x", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "not the same tests") {
		t.Errorf("got %v", err)
	}
}

func TestASpreadRoundedToZeroIsNoLoneSample(t *testing.T) {
	table := func(spread string) *results.Run {
		return mustRead(t, "| model | test | t/s |\n|---|---|---|\n| llama 7B Q4_0 | pp512 | 90.00 ± "+spread+" |\n| llama 7B Q4_0 | tg128 | 5.00 ± 0.00 |\n")
	}
	if table("0.30").Cells[1].TG.Spread == nil || table("0.00").Cells[1].TG.Spread != nil {
		t.Error("only the other rows can tell")
	}
}

const header = "model_type,n_prompt,n_gen,avg_ts"

func TestRows(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"spreadsheet":  {"Model_Type;N_Prompt;N_Gen;Flash_Attn;Avg_TS;\nm 1B F16;8.0;0;0.0;12,5;\n;;;;\n", []string{"night/m 1B/F16/d0/p8/g0 unchecked pp=12.5"}},
		"old spelling": {"| model | test | t/s |\n|-|-|-|\n| m 7B mostly Q2_K - Medium | tg 128 | **3.5 +/- 0.1** |", []string{"night/m 7B/Q2_K/d0/p0/g128 unchecked tg=3.5±0.1"}},
		"old batch": {header + ",n_batch,mul_mat_q,f16_kv\nm 1B all F32,8,0,1,512,1,1\nm 1B all F32,8,0,2,128,1,0", []string{
			"night/m 1B/F32/d0/p8/g0 unchecked pp=1", "night/m 1B/F32/cache_type_k=f32/cache_type_v=f32/ubatch=128/d0/p8/g0 unchecked pp=2"}},
		"repeated": {header + "\nm F16,8,0,1\n" + header + "\nm F16,8,0,2", []string{
			"night/m/F16/d0/p8/g0 unchecked pp=1", "night/m/F16/repeat=2/d0/p8/g0 unchecked pp=2"}},
		"a setting of the future": {header + ",warp,remark\nm F16,8,0,1,a,x\nm F16,8,0,2,b,x\nm F16,9,0,3,b,y", []string{
			"night/m/F16/warp=a/d0/p8/g0 unchecked pp=1", "night/m/F16/warp=b/d0/p8/g0 unchecked pp=2", "night/m/F16/warp=b/d0/p9/g0 unchecked pp=3"}},
		"two files of one type": {header + ",model_filename\nm F16,8,0,1,C:\\a.gguf\nm F16,8,0,2,/b.gguf", []string{
			"night/a/F16/d0/p8/g0 unchecked pp=1", "night/b/F16/d0/p8/g0 unchecked pp=2"}},
		"one commit on two backends": {header + ",build_commit,backends\nm F16,8,0,1,abc,ROCm\nm F16,8,0,2,abc,Vulkan", []string{
			"abc/m/F16/d0/p8/g0 unchecked pp=1", "abc-2/m/F16/d0/p8/g0 unchecked pp=2"}},
		"defaults that count beside others": {header + ",n_threads,flash_attn,tensor_split\nm F16,8,0,1,4,0,3.00/1.00\nm F16,8,0,2,8,-1,0.00", []string{
			"night/m/F16/tensor_split=3,1/threads=4/d0/p8/g0 unchecked pp=1", "night/m/F16/flash_attn=auto/threads=8/d0/p8/g0 unchecked pp=2"}},
		"verdicts": {header + ",verdict\nm F16,8,0,1,pass\nm F16,9,0,,crash\nm F16,10,0,9,corrupt", []string{
			"night/m/F16/d0/p8/g0 unchecked pp=1", "night/m/F16/d0/p9/g0 crash", "night/m/F16/d0/p10/g0 corrupt pp=9"}},
		"array left open by a crash": {`[{"model_type": "m F16", "n_prompt": 8, "n_gen": 0, "avg_ts": 1},` + "\nSegmentation fault", []string{
			"night/m/F16/d0/p8/g0 unchecked pp=1", "night/unknown/unknown/d0/p0/g0 crash"}},
	} {
		if got := brief(mustRead(t, test.text)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got\n%s", name, strings.Join(got, "\n"))
		}
	}
}

func TestBackendWithoutGPUGetsANote(t *testing.T) {
	run := mustRead(t, header+",backends,gpu_info\nm F16,8,0,1,\"Vulkan,BLAS\",\nm F16,8,0,1,BLAS,\nm F16,8,0,1,CUDA,Some GPU")
	for i, want := range []int{1, 0, 0} {
		if got := run.Cells[i].Notes; len(got) != want {
			t.Errorf("row %d has notes %q, want %d", i+1, got, want)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	sql, jsonl := fixture(t, "sql"), fixture(t, "jsonl")
	for text, want := range map[string]string{
		"":                                            "no llama-bench results",
		header:                                        "no llama-bench results",
		"m\x00o\x00":                                  "byte order mark",
		"SQLite format 3\x00":                         "sqlite3 -json",
		strings.Repeat(" ", maxBytes+1):               "over 16 MiB",
		sql[:len(sql)-12]:                             "night.txt:9: this INSERT is damaged",
		jsonl[:len(jsonl)-12]:                         "night.txt:4: the JSON row",
		header + "\nm,8,0":                            "night.txt:2: this row has 3 fields",
		header + "\nm,8,0,\"1,234\"":                  `"1,234" is not a plain number`,
		header + "\nm,8,0,NaN":                        `"NaN" is not a plain number`,
		header + "\nm,8,0,0":                          "above zero",
		header + "\nm,1.000,0,1":                      `"1.000" is not a plain whole number`,
		header + "\nm,-8,0,1":                         "n_prompt is negative",
		header + "\nm,0,0,1":                          "neither a prompt nor",
		header + "\n,8,0,1":                           "names no model",
		header + ",verdict\nm,8,0,1,great":            `unknown verdict "great"`,
		header + ",flash_attn\nm,8,0,1,vrai":          `flash_attn: "vrai"`,
		"| model | test | t/s |\n| m | pp8 | 10":      "night.txt:2: this row is cut off",
		jsonl + header + "\nm,8,0,1":                  "night.txt:6: these rows are in another format",
		"| model | test | t/s |\n| m | pp8 |":         "night.txt:2: this row has 2 columns",
		"| model | test | t/s |\n| m | xx8 | 1 ± 0 |": `"xx8" is not a test`,
	} {
		if _, err := Read("night.txt", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestDamagedFilesGiveAnErrorOrSoundCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, extension := range extensions {
		wantErrorsOrSoundCells(t, random, extension, fixture(t, extension))
	}
}

func wantErrorsOrSoundCells(t *testing.T, random *rand.Rand, name, text string) {
	t.Helper()
	const noise = "|,'\"{}()\n\\-e9 "
	read := 0
	for range 200 {
		at := random.IntN(len(text))
		damaged := text[:at] + string(noise[random.IntN(len(noise))]) + text[min(len(text), at+random.IntN(9)):]
		if run, err := Read("x", strings.NewReader(damaged)); err == nil {
			read++
			wantSound(t, run, damaged)
		}
	}
	if read == 0 || read == 200 {
		t.Errorf("%s: %d of 200 damaged files were read", name, read)
	}
}

func wantSound(t *testing.T, run *results.Run, text string) {
	t.Helper()
	ids := map[string]bool{}
	for _, c := range run.Cells {
		if s := cmp.Or(c.PP, c.TG, c.PG); s == nil && c.SpeedCounts() || s != nil && s.Median <= 0 || ids[c.ID] {
			t.Fatalf("cell %+v from\n%s", c, text)
		}
		ids[c.ID] = true
	}
	if _, err := json.Marshal(run); err != nil {
		t.Fatal(err)
	}
	if rows := Rows(run); len(rows) != len(run.Cells) {
		t.Fatalf("%d cells give %d rows, from\n%s", len(run.Cells), len(rows), text)
	}
}

func FuzzRead(f *testing.F) {
	for _, extension := range extensions {
		f.Add(fixture(f, extension))
	}
	for name := range otherTools {
		f.Add(otherFixture(f, name) + "Aborted\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if run, err := Read("x", strings.NewReader(text)); err == nil {
			wantSound(t, run, text)
		}
	})
}

func TestRecordedFiles(t *testing.T) {
	const dir = "../../../shared/samples/llama-bench"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the recorded llama-bench files are not here")
	}
	for name, want := range map[string]struct {
		rows, notes int
		test        string
		speed       float64
		builds      string
	}{
		"2023-cuda-b1275.csv":              {2, 0, "pp512", 2413.341687, "1275"},
		"2023-cuda-b1275.sql":              {2, 0, "pp512", 2407.240204, "1275"},
		"2023-cuda.md":                     {2, 0, "pp512", 2368.80, "0"},
		"2025-cuda-rtx4090.json":           {2, 0, "pp8192", 3024.404345, "5606"},
		"2025-rocm-2gpu-depth-noise.md":    {2, 0, "pp2048 @ d16384", 1081.21, "7423"},
		"2026-cuda-gb10-report-depth.md":   {20, 0, "pp2048", 768.84, "8268 8382"},
		"2026-cuda-windows-rtx3080.json":   {2, 0, "pp512", 9624.153416, "10068"},
		"2026-rocm-strix-halo-depth.jsonl": {9, 0, "tg128", 16.075691, "10217"},
		"2026-vulkan-no-gpu-b9222.sql":     {4, 1, "pp32", 12069.339580, "1"},
		"2026-vulkan-strix-halo.csv":       {6, 0, "pp4096", 1081.926076, "9010"},
	} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		rows := Rows(mustRead(t, string(data)))
		var builds []string
		for _, r := range rows {
			builds = append(builds, r.Values["build_number"])
		}
		got := want
		got.rows, got.notes, got.test, got.speed = len(rows), len(rows[0].Cell.Notes), rows[0].Test(), rows[0].Speed.Median
		if got.builds = strings.Join(slices.Compact(builds), " "); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
