package results

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const format1 = "testdata/format1"

// within reports whether all that was stored is also in what was read back.
func within(stored, read any) bool {
	switch s := stored.(type) {
	case map[string]any:
		r, _ := read.(map[string]any)
		for key, value := range s {
			if value != nil && !within(value, r[key]) {
				return false
			}
		}
		return true
	case []any:
		r, _ := read.([]any)
		for i := range s {
			if len(r) != len(s) || !within(s[i], r[i]) {
				return false
			}
		}
		return true
	}
	return stored == read
}

func wantWhole(t *testing.T, stored []byte, read any) {
	t.Helper()
	var before, after any
	again, err := json.Marshal(read)
	must(t, err)
	must(t, json.Unmarshal(stored, &before))
	must(t, json.Unmarshal(again, &after))
	if !within(before, after) {
		t.Errorf("something was lost:\n%s\n%s", stored, again)
	}
}

func TestFormat1OpensWhole(t *testing.T) {
	run, err := Open(format1)
	must(t, err)
	manifest, err := os.ReadFile(filepath.Join(format1, manifestFile))
	must(t, err)
	wantWhole(t, manifest, run)
	records, err := os.ReadFile(filepath.Join(format1, cellsFile))
	must(t, err)
	lines := strings.Split(strings.TrimSpace(string(records)), "\n")
	var verdicts []string
	for i, line := range lines[len(lines)-len(run.Cells):] {
		wantWhole(t, []byte(line), run.Cells[i])
		verdicts = append(verdicts, string(run.Cells[i].Verdict))
	}
	if got := strings.Join(verdicts, " "); got != "pass corrupt drift slower crash" || run.Verdict != Rejected {
		t.Errorf("the run is %s, with cells %s", run.Verdict, got)
	}
}

func TestOversizedRunIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(format1)))
	must(t, os.Truncate(filepath.Join(dir, cellsFile), maxFileBytes+1))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "limit of 1 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedRunsAreRefused(t *testing.T) {
	const build = `"builds":[{"name":"a"}]`
	for _, c := range [][3]string{
		{build, `{"id":"b/x","build":"b","findings":[{"verdict":"crash"}]}`, "of no build"},
		{build, `{}`, "of no build"},
		{`"builds":[{"name":"a","findings":[{"verdict":"odd"}]}]`, `{"id":"a/x","build":"a"}`, "unknown verdict"},
		{build + `,"imported":true`, `{"id":"a/x","build":"a","verdict":"=1+1"}`, "not the manifest"},
	} {
		dir := t.TempDir()
		must(t, Folder{dir}.Replace(manifestFile, []byte(`{"format":1,`+c[0]+`}`)))
		must(t, Folder{dir}.Replace(cellsFile, []byte(c[1]+"\n")))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func FuzzCellRecord(f *testing.F) {
	f.Add(`{"id":"a/b","findings":[{"verdict":"crash"}],"pp":{"median":1}}` + "\n")
	f.Add(`{"id":"a\u0041"}` + "\n")
	f.Fuzz(func(t *testing.T, line string) {
		if c, err := parseCell([]byte(line), false); err == nil {
			if _, err := recordID([]byte(line)); err != nil {
				t.Errorf("a whole record has no id: %v", err)
			}
			(&Run{Cells: []Cell{c}}).Judge()
		}
	})
}
