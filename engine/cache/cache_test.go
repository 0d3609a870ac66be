package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

func useCache(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("LLAMAQUAL_CACHE", dir)
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// put makes an entry that was last used some time ago.
func put(t *testing.T, name string, bytes int, ago time.Duration) string {
	t.Helper()
	const kind = "models"
	path, err := File(kind, name, func(path string) error { return os.WriteFile(path, make([]byte, bytes), 0o644) })
	must(t, err)
	age(t, kind, name, ago)
	return path
}

func age(t *testing.T, kind, name string, ago time.Duration) {
	t.Helper()
	s, err := locate(kind, name)
	must(t, err)
	then := time.Now().Add(-ago)
	must(t, os.Chtimes(s.receipt(), then, then))
}

func wantNames(t *testing.T, entries []Entry, err error, want ...string) {
	t.Helper()
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Kind+"/"+e.Name)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestListSumsValues(t *testing.T) {
	useCache(t)
	entries, err := List()
	wantNames(t, entries, err)
	put(t, "a.gguf", 100, time.Hour)
	for _, key := range []string{"x", "y", "z", "x"} {
		_, err := Value("answers", key, func() (int, error) { return 42, nil })
		must(t, err)
	}
	entries, err = List()
	wantNames(t, entries, err, "answers/", "models/a.gguf")
	if sum, file := entries[0], entries[1]; sum.Count != 3 || sum.Bytes != 6 || file.Bytes != 100 || !file.LastUsed.Before(sum.LastUsed) {
		t.Errorf("got %+v", entries)
	}
}

func TestPruneByAgeThenSize(t *testing.T) {
	useCache(t)
	for i, name := range []string{"new", "older", "old", "oldest"} {
		put(t, name, 100, time.Duration(i)*time.Hour)
	}
	removed, err := Prune(0, 0)
	wantNames(t, removed, err)
	removed, err = Prune(150*time.Minute, 0)
	wantNames(t, removed, err, "models/oldest")
	removed, err = Prune(0, 200)
	wantNames(t, removed, err, "models/old")
	left, err := List()
	wantNames(t, left, err, "models/new", "models/older")
}

func TestUseKeepsAnEntryAndItsHash(t *testing.T) {
	useCache(t)
	path := put(t, "a", 100, 48*time.Hour)
	_, err := Hash(path)
	must(t, err)
	_, err = File("models", "a", func(string) error { return errors.New("made again") })
	must(t, err)
	_, err = Hash(path)
	must(t, err)
	removed, err := Prune(time.Hour, 0)
	wantNames(t, removed, err)
	if entries, _ := List(); entries[0].Kind != "hashes" || entries[0].Count != 1 {
		t.Errorf("the hash was taken again: %+v", entries)
	}
}

func TestPruneLeavesOtherFiles(t *testing.T) {
	dir := useCache(t)
	theirs := []string{"notes.txt", "models/mine.gguf", "models/used.gguf", "builds/b1/llama-server", "hashes/a.json", "models/.partial-x"}
	for _, name := range theirs {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
	}
	_, err := File("models", "used.gguf", nil)
	must(t, err)
	ours := put(t, "made.gguf", 10, time.Hour)
	must(t, os.WriteFile(filepath.Join(dir, ledger, "made", "damaged"), []byte("models\n"), 0o644))
	removed, err := Prune(time.Nanosecond, 1)
	wantNames(t, removed, err, "models/made.gguf")
	for _, name := range theirs {
		if !exists(filepath.Join(dir, name)) {
			t.Errorf("%s was removed", name)
		}
	}
	if exists(ours) {
		t.Error("the cache's own file is still there")
	}
}

func TestPruneLeavesWorkInProgress(t *testing.T) {
	useCache(t)
	_, release, err := Folder(t.Context(), "downloads", "a")
	must(t, err)
	_, err = File("models", "b", func(path string) error {
		removed, err := Prune(time.Nanosecond, 0)
		wantNames(t, removed, err)
		return os.WriteFile(path, nil, 0o644)
	})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, _, err := Folder(ctx, "downloads", "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a held folder was given out: %v", err)
	}
	release()
	put(t, stagingPrefix+"killed", 5, 2*abandonedAfter)
	age(t, "downloads", "a", time.Hour)
	age(t, "models", "b", time.Hour)
	removed, err := Prune(time.Minute, 0)
	wantNames(t, removed, err, "downloads/a", "models/"+stagingPrefix+"killed", "models/b")
}

func TestFailedEntryLeavesNothing(t *testing.T) {
	dir := useCache(t)
	failure := errors.New("no room")
	_, err := File("models", "a", func(path string) error { return errors.Join(os.WriteFile(path, nil, 0o644), failure) })
	if left, _ := os.ReadDir(filepath.Join(dir, "models")); !errors.Is(err, failure) || len(left) != 0 {
		t.Errorf("got %v and %v", err, left)
	}
	if _, err := File("models", "../../a", nil); err == nil {
		t.Error("a name outside the cache was taken")
	}
}

func TestManyMakeOneFolder(t *testing.T) {
	useCache(t)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			dir, err := File("builds", "a", func(dir string) error { return os.MkdirAll(filepath.Join(dir, "bin"), 0o755) })
			if err != nil || !exists(filepath.Join(dir, "bin")) {
				t.Errorf("got %s, %v", dir, err)
			}
		})
	}
	group.Wait()
	entries, err := List()
	wantNames(t, entries, err, "builds/a")
}

func TestHashFollowsTheFile(t *testing.T) {
	path := filepath.Join(useCache(t), "file")
	for content, want := range map[string]string{"": "e3b0c442", "abc": "ba7816bf"} {
		must(t, os.WriteFile(path, []byte(content), 0o644))
		if got, err := Hash(path); err != nil || got[:8] != want {
			t.Errorf("%q: got %s, %v", content, got, err)
		}
	}
}
