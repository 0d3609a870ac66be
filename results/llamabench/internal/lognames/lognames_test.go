package lognames

import (
	"strconv"
	"testing"
)

func TestTheModelInALogsName(t *testing.T) {
	for _, test := range []struct {
		path, logged string
		want         Label
	}{
		{"Wren-3.1-8B-UD-Q4_K_XL-00001-of-00003__rocm__fa1.log", "Q4_K_M", Label{"Wren-3.1-8B", "UD-Q4_K_XL"}},
		{`logs\wren-7b.q4_0.gguf.stderr.log`, "Q4_0", Label{"wren-7b", "Q4_0"}},
		{"wren-20b-mxfp4_vulkan_radv.txt", "MXFP4", Label{"wren-20b", "MXFP4"}},
		{"wren-8B-IQ2_XXS/cuda.md", "", Label{"wren-8B", "IQ2_XXS"}},
		{"wren-8B-kv-q8_0.log", "Q4_K_M", Label{}},
		{"before-Q4_0.md", "Q4_0", Label{}},
		{"b9001-Q4_0.md", "Q4_0", Label{}},
	} {
		if got := Read([]File{{Path: test.path, Quant: test.logged}}, nil)[0].Label; got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.path, got, test.want)
		}
	}
}

func TestTheModelInAFilesName(t *testing.T) {
	for path, want := range map[string]Label{
		`C:\m\Wren-8B-Q8_0-imat.gguf`: {"Wren-8B-imat", "Q8_0"}, "/m/wren.gguf": {"wren", ""},
		"/m/ggml-model-q4_0.gguf": {}, "/blobs/sha256-0a1b": {}, "": {},
	} {
		if got := OfModelFile(path); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}

func TestAStrayLogSplitsNoColumn(t *testing.T) {
	logs := []Log{{Name: Name{Words: []string{"trial"}}, Tests: []string{"short0"}}}
	for i := range 20 {
		for _, words := range [][]string{{"rocm", "short"}, {"rocm", "long"}, {"vulkan", "short"}, {"vulkan", "long"}} {
			logs = append(logs, Log{Name: Name{Words: words}, Tests: []string{words[1] + strconv.Itoa(i)}})
		}
	}
	for i, place := range Columns(logs, false) {
		if place.Column != logs[i].Words[0] {
			t.Fatalf("%v is in %q", logs[i].Words, place.Column)
		}
	}
}

func TestAFirstPartIsTheModelOnlyIfItGoesWithOne(t *testing.T) {
	for want, files := range map[string][]File{
		"owl": {{Path: "owl__vulkan.log"}, {Path: "owl__rocm.log", Model: "a"}, {Path: "wren__rocm.log", Model: "b"}},
		"":    {{Path: "rocm__owl.log", Model: "a"}, {Path: "vulkan__owl.log", Model: "a"}, {Path: "rocm__wren.log", Model: "b"}},
	} {
		if got := Read(files, nil)[0].Model; got != want {
			t.Errorf("%s: got %q, want %q", files[0].Path, got, want)
		}
	}
}
