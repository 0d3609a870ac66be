package matrix

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// refusals are plans with | between their lines. ! marks the line at fault.
var refusals = [][2]string{
	{`!repetition = 3`, `did you mean "repetitions"`},
	{`!bench = true`, `unknown key "bench"`},
	{`!ngl = 3`, "move it under [matrix]"},
	{`!flash-attn = "on"`, "move it under [matrix]"},
	{`!repetitions = 0`, "from 1 to 1000"},
	{`!timeout = 300`, "with its unit"},
	{`!timeout = 5m`, `needs "quotes"`},
	{`!timeout = "1ms"`, "at least"},
	{`!slower = 0.05`, `such as "5%"`},
	{`!max_drift = -1`, "above 0"},
	{`!workloads = ["chatt"]`, `did you mean "chat"`},
	{`!baseline = "b922"`, `did you mean "b9222"`},
	{`!baseline = "runs/absent"`, "a run's folder"},
	{`!reference = "last:"`, `"last:FOLDER"`},
	{`!reference = "last:plan.toml"`, "is not a folder"},
	{`!baseline = "D:\new\runs"`, "single quotes"},
	{`[build]|!path = "absent"`, "give a folder"},
	{`![[matrix]]|ngl = 1`, "single brackets"},
	{`![[builds]]`, `did you mean "build"`},
	{`[[build]]|path = "b"|![[Build]]|path = "b"`, "use one spelling"},
	{`[[build]]|path = "b"|!Path = "c"`, "use one spelling"},
	{`[[build]]|!path = "C:\llama\bin"`, "single quotes"},
	{`[[build]]|!path = "D:\new\bin"`, "single quotes"},
	{`[[build]]|!path = "absent"`, "give a folder"},
	{`[[build]]|!path = "models"`, "has no llama-server"},
	{`[[build]]|!path = "${LLAMAQUAL_UNSET}"`, "set it, or write"},
	{`[[build]]|!path = "absent.zip"`, "does not exist"},
	{`[[build]]|!path = "https://127.0.0.1/b.zip"`, "write url"},
	{`[[build]]|!fetched = "b"`, "unknown key"},
	{`[[build]]|!url = "b.zip"`, "starts with https://"},
	{`[[build]]|path = "b"|!url = "https://127.0.0.1/b.zip"`, "keep one"},
	{`[[build]]|path = "b"|!sha256 = "ab"`, "remove it"},
	{`[[build]]|path = "b.zip"|!sha256 = "ab"`, "64 hexadecimal"},
	{`[[build]]|path = "b"|![[build]]|name = "x"`, "add path"},
	{`[[build]]|path = "b"|![[build]]|path = "b"`, "its own name"},
	{`[[build]]|!name = "a/b"`, "use letters"},
	{`[[build]]|!timeout = "1m"`, "top of the file"},
	{`[[build]]|!args = "-t 4"`, "a list of quoted words"},
	{`[[build]]|!args = ["-t 4"]`, `["-t", "VALUE"]`},
	{`[[build]]|!args = ["-ngl", "2"]`, "set ngl under [matrix]"},
	{`[[build]]|!allow_software = "yes"`, "true or false"},
	{`[[build]]|!wrapper = ["numactl -N 0"]`, "an item of its own"},
	{`[[build]]|!device = "-x"`, `such as "CUDA0"`},
	{`[[build]]|path = "b"|[[build]]|name = "x"|path = "b"|![build.env]|A = [1]`, "not one value"},
	{`[[build]]|device = "none"|args = ["-t", "1"]|[matrix]|!threads = [1, 2]`, "keep one"},
	{`![[model]]|name = "x"`, "one of path"},
	{`[[model]]|!path = "models"`, "a glob such as"},
	{`[[model]]|!path = "absent.gguf"`, "does not exist"},
	{`[[model]]|!path = "models/mm*"`, "matches no language model"},
	{`[[model]]|!path = "https://127.0.0.1/a.gguf"`, "use hf"},
	{`[[model]]|!builtin = "prob"`, `did you mean "probe"`},
	{`[[model]]|!hf = "gemma"`, `"owner/repo"`},
	{`[[model]]|hf = "a/b:Q8_0"|!quants = "F16"`, "keep one"},
	{`[[model]]|builtin = "probe"|!hf_file = "a.gguf"`, "add hf"},
	{`[[model]]|builtin = "probe"|!quants = "F16,Q8_0"`, "list each by itself"},
	{`[[model]]|builtin = "probe"|!mmproj = "models/tiny-F16.gguf"`, "not a projector"},
	{`[[model]]|builtin = "probe"|![[model]]|builtin = "probe"`, "its own name"},
	{`[matrix]|!ngl = "half"`, `"50%"`},
	{`[matrix]|!promt = 1`, `did you mean "prompt"`},
	{"[matrix]|!prompt =\u00a064", "no-break space"},
	{`[matrix]|!ngl = “all”`, "curly quote"},
	{`[matrix]|!prompt = []`, "give it a value"},
	{`[matrix]|!prompt = -1`, "from 0 to"},
	{`[matrix]|!Flash-Attn = "maybe"`, "on, off, auto"},
	{`[matrix]|!tensor_split = [[3, 1]]`, `"3,1"`},
	{`[matrix]|!tensor_split = [3, 1]`, `"3,1"`},
	{`[matrix]|!tensor_split = "3 1"`, `"3,1"`},
	{`[[group]]|!quant = "F61"`, "F16"},
	{`[matrix]|ctx = "4096k"|!prompt = "2048k"`, "beyond_trained_context"},
	{`[[build]]|path = "b"|!args = ["--n_gpu_layers", "0"]`, "set ngl"},
	{`[[build]]|!path = "${NO_SUCH_VARIABLE:-}"`, "comes to nothing"},
	{`[matrix]|!quants = "F16"`, "under [[model]]"},
	{`[matrix]|!slower = "5%"`, "top of the file"},
	{`[matrix]|!ctx = 100|prompt = 0|gen = 69`, "needs 102 tokens; raise ctx"},
	{`[matrix]|!ctx = 100|prompt = 100|gen = 0`, "needs 101 tokens; raise ctx"},
	{`[[group]]|prompt = 1|[[group]]|!prompt = "4096k"`, "beyond_trained_context"},
	{`[[group]]|!build = "absent"`, "use one of b9222"},
	{`![[exclude]]`, "name a field"},
	{`![[exclude]]|gen = 128`, "exclude less"},
	{`[[exclude]]|!model = "prove"`, `did you mean "probe"`},
	{`[[exclude]]|!case = "x"`, "the plan has none"},
	{`[[exclude]]|!quant = "Q["`, "close its ["},
	{`![[case]]`, "add text"},
	{`[[case]]|text = "a"|!prompt = "b"`, "keep one"},
	{`[[case]]|text = "a"|!expect = "("`, "regular expression"},
	{`[[case]]|text = "a"|!gen = -1`, "use 1 to"},
	{`[[case]]|!file = "absent.txt"`, "check the path"},
	{`[[case]]|!file = "models/tiny-F16.gguf"`, "save it as UTF-8"},
	{`[[case]]|!image = "plan.toml"`, "PNG or JPEG"},
	{`[[case]]|!messages = [{ role = "robot", text = "a" }]`, "use one of system"},
	{`[[case]]|[[case.messages]]|text = "a"|[[case.messages]]|!file = "absent.txt"`, "check the path"},
	{`[[case]]|[[case.messages]]|!txt = "a"`, `did you mean "text"`},
	{`![[waive]]|gen = 128`, "add reason"},
	{`![[waive]]|reason = "a"`, "name a field"},
	{`[[waive]]|gen = 1|!reson = "a"`, `did you mean "reason"`},
	{`[[waive]]|gen = 1|reason = "a"|!until = "31/03/2027"`, "year-month-day"},
	{`[[waive]]|gen = 1|reason = "a"|!verdict = "pass"`, "use one of crash"},
	{`![[toggle]]|name = "a"`, "add env"},
	{`[[toggle]]|args = ["-x"]|!backend = "cudo"`, `did you mean "cuda"`},
	{`[[toggle]]|!arg = ["-x"]`, `did you mean "args"`},
	{`[[toggle]]|args = ["-x"]|![[toggle]]|args = ["-x"]`, "rename one"},
}

func refusedPlan(marked string) (text string, line int) {
	before, _, _ := strings.Cut(marked, "!")
	return strings.NewReplacer("|", "\n", "!", "").Replace(marked), 1 + strings.Count(before, "|")
}

func TestRefusalsNameFileLineAndFix(t *testing.T) {
	workspace(t)
	for _, refusal := range refusals {
		text, line := refusedPlan(refusal[0])
		_, err := load(t, text)
		wantError(t, err, fmt.Sprintf("plan.toml:%d: ", line), refusal[1])
	}
}

func TestWholeFileRefusals(t *testing.T) {
	workspace(t)
	for content, fix := range map[string]string{
		"# caf\xe9":                         "save it as UTF-8",
		"a\x00=\x001\x00":                   "save it as UTF-8",
		strings.Repeat("#", maxTextBytes+1): "limit of 16 MiB",
	} {
		_, err := load(t, content)
		wantError(t, err, "plan.toml ", fix)
	}
	_, err := Read("absent.toml")
	wantError(t, err, "absent.toml", "check the path")
	_, err = Read("models/tiny-F16.gguf")
	wantError(t, err, "models/", "give it with -m")
	hundred := "[" + strings.Join(mustRange(t, "1-100"), ",") + "]"
	_, err = load(t, fmt.Sprintf("[matrix]\nprompt = %s\ngen = %[1]s\ndepth = %[1]s", hundred))
	wantError(t, err, "plan.toml:1: ", "shorten its lists")
}

func mustRange(t *testing.T, text string) []string {
	values, err := expandRange(text)
	must(t, err)
	return values
}

func TestPlanAsPeopleSaveIt(t *testing.T) {
	workspace(t)
	clean := "baseline = \"gpu\"\n" + twoBuilds + "quants = \"F16\"\n[matrix]\nngl = [\"all\"]\nflash_attn = \"off\"\n[[case]]\ntext = \"\"\"é\nb\"\"\"\n"
	want := expand(t, clean)
	encode := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		must(t, err)
		return text
	}
	cased := strings.NewReplacer("[[build]]", "[[Build]]", "[matrix]", "[MATRIX]", "ngl", "NGL", "all", "All", "F16", "f16",
		`baseline = "gpu"`, `Baseline = "GPU"`, "flash_attn", "Flash-Attn", `"off"`, "false", `"none"`, `"None"`).Replace(clean)
	for _, text := range []string{"\ufeff" + clean, encode(unicode.LittleEndian), encode(unicode.BigEndian), cased} {
		got := expand(t, text)
		if !slices.Equal(ids(got.Cells), ids(want.Cells)) || got.Baseline.Name != "gpu" || got.Cells[2].Case.Messages[0].Content != "é\nb" {
			t.Errorf("%.30q gives %q", text, ids(got.Cells))
		}
	}
}

func FuzzPlan(f *testing.F) {
	f.Add(twoBuilds)
	f.Add(fullPlan)
	for _, refusal := range refusals {
		text, _ := refusedPlan(refusal[0])
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parse("plan.toml", []byte(text))
		if err != nil {
			wantError(t, err, "plan.toml", "")
			return
		}
		// These parts of Expand open no file and no connection.
		m := &Matrix{Plan: p}
		_, errGroups := m.groups()
		_, errWaivers := p.waivers(m)
		_, errToggles := p.toggles()
		for _, err := range []error{errGroups, m.exclude(), errWaivers, errToggles} {
			if err != nil {
				wantError(t, err, "plan.toml", "")
			}
		}
		var written bytes.Buffer
		must(t, p.WriteTOML(&written))
		if _, err := parse("again.toml", written.Bytes()); err != nil && !strings.Contains(err.Error(), "one spelling") {
			t.Errorf("%v in\n%s", err, &written)
		}
	})
}
