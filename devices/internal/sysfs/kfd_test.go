package sysfs

import (
	"maps"
	"os"
	"testing"
)

func TestKFDNodesGiveAddressAndTarget(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root+"/"+kfd+"/topology", os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	// Node 0 is the processor.
	want := map[string]kfdNode{"0000:2d:00.0": {"501", "gfx90c"}, "0003:d4:10.2": {"777", "gfx1200"}}
	if got := kfdNodes(folder{os.DirFS(root), "."}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
