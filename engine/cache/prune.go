package cache

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An Entry is one thing in the cache, or all the small values of one kind.
type Entry struct {
	Kind string `json:"kind"`
	// Name is empty where values are summed. Count is then their number, and otherwise 1.
	Name     string    `json:"name,omitempty"`
	Count    int       `json:"count"`
	Bytes    int64     `json:"bytes"`
	LastUsed time.Time `json:"last_used"`
}

type item struct {
	slot
	bytes int64
	used  time.Time
}

// abandonedAfter is when an unfinished entry is taken to be left by a process that was killed.
const abandonedAfter = 24 * time.Hour

// List returns what the cache has made, by kind and name.
func List() ([]Entry, error) {
	items, err := inventory()
	return summarize(items), err
}

// Prune removes the entries that were last used more than olderThan ago, and
// then the least recently used until at most maxBytes are left. Zero turns
// either limit off. It returns what it removed. It leaves alone whatever the
// cache did not make, and whatever is being made.
func Prune(olderThan time.Duration, maxBytes int64) ([]Entry, error) {
	items, err := inventory()
	if err != nil {
		return nil, err
	}
	var total int64
	for _, it := range items {
		total += it.bytes
	}
	slices.SortFunc(items, func(a, b item) int { return a.used.Compare(b.used) })
	var removed []item
	for _, it := range items {
		age := time.Since(it.used)
		unwanted := olderThan > 0 && age > olderThan || maxBytes > 0 && total > maxBytes
		if strings.HasPrefix(it.name, stagingPrefix) {
			unwanted = age > abandonedAfter
		}
		if !unwanted {
			continue
		}
		gone, failure := it.evict()
		if err = errors.Join(err, failure); gone {
			removed, total = append(removed, it), total-it.bytes
		}
	}
	return summarize(removed), err
}

func (s slot) evict() (gone bool, err error) {
	if exists(s.lockPath()) {
		lock := s.lock()
		if free, err := lock.TryLock(); !free {
			return false, err
		}
		defer lock.Close()
	}
	// A folder that is removed only in part must not pass for a whole one.
	bin := slot{s.root, s.kind, stagingPrefix + rand.Text()}
	if err := bin.claim(); err != nil {
		return false, err
	}
	if err := os.Rename(s.path(), bin.path()); err != nil {
		return false, errors.Join(err, bin.remove())
	}
	return true, errors.Join(os.RemoveAll(s.receipt()), bin.remove())
}

func inventory() ([]item, error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, ledger, "made")
	receipts, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var items []item
	for _, receipt := range receipts {
		if it, ok := readReceipt(root, filepath.Join(dir, receipt.Name())); ok {
			items = append(items, it)
		}
	}
	return items, err
}

// readReceipt passes over a receipt that is damaged, or whose entry is gone.
func readReceipt(root, path string) (it item, ok bool) {
	content, _ := os.ReadFile(path)
	kind, name, _ := strings.Cut(string(content), "\n")
	it.slot = slot{root, kind, name}
	info, err := os.Stat(path)
	if err != nil || !isInside(kind) || !isInside(name) || it.receipt() != path {
		return it, false
	}
	it.used = info.ModTime()
	return it, filepath.Walk(it.path(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			it.bytes += info.Size()
		}
		return err
	}) == nil
}

func summarize(items []item) []Entry {
	sums := map[[2]string]Entry{}
	for _, it := range items {
		if strings.HasSuffix(it.name, valueSuffix) {
			it.name = ""
		}
		key := [2]string{it.kind, it.name}
		e := sums[key]
		e.Kind, e.Name, e.Count, e.Bytes = it.kind, it.name, e.Count+1, e.Bytes+it.bytes
		if it.used.After(e.LastUsed) {
			e.LastUsed = it.used
		}
		sums[key] = e
	}
	entries := make([]Entry, 0, len(sums))
	for _, e := range sums {
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return entries
}
