package main

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAJSONReportStandsForItsRun(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.Abs(filepath.Join(root, "results", "testdata", "format1"))
	table, exported := llamaqual(t, 0, "report", dir).stdout, llamaqual(t, 0, "report", dir, "--format", "json").stdout
	redirected, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(exported)
	if err != nil {
		t.Fatal(err)
	}
	cmd := program(t, "report", "-")
	cmd.Stdin = strings.NewReader(redirected)
	if o := finish(t, cmd); o.stdout != table {
		t.Errorf("got %s\nwant %s", o, table)
	}
	wantText(t, llamaqual(t, 2, "report", writeFile(t, "r.json", strings.Replace(exported, `"format": 1`, `"format": 2`, 1))).stderr, "upgrade")
	wantText(t, llamaqual(t, 2, "report", writeFile(t, "r.json", exported[:len(exported)/2])).stderr, "damaged")
	wantText(t, llamaqual(t, 2, "report", filepath.Join(dir, "manifest.json")).stderr, "give the folder")
}
