package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// ledger is the folder that has a receipt for each entry that the cache
	// made. A receipt's time is the entry's last use: changing the entry's own
	// time would have its hash taken again.
	ledger        = ".llamaqual"
	stagingPrefix = ".partial-"
	valueSuffix   = ".json"
)

// A slot is the place of one entry.
type slot struct{ root, kind, name string }

func locate(kind, name string) (slot, error) {
	if !isInside(kind) || !isInside(name) {
		return slot{}, fmt.Errorf("%q cannot name an entry of the cache", kind+"/"+name)
	}
	root, err := Dir()
	return slot{root, kind, name}, err
}

func isInside(name string) bool { return filepath.IsLocal(name) && filepath.Clean(name) != "." }

func (s slot) path() string { return filepath.Join(s.root, s.kind, s.name) }

func (s slot) receipt() string { return filepath.Join(s.root, ledger, "made", Key(s.kind, s.name)) }

// lockPath is never removed, since a process may be waiting on it.
func (s slot) lockPath() string { return filepath.Join(s.root, ledger, "locks", Key(s.kind, s.name)) }

func (s slot) lock() *flock.Flock { return flock.New(s.lockPath(), flock.SetPermissions(0o644)) }

// claim records that the cache is about to make the entry.
func (s slot) claim() error {
	for _, path := range []string{s.receipt(), s.path()} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
	}
	return os.WriteFile(s.receipt(), []byte(s.kind+"\n"+s.name), 0o644)
}

func (s slot) touch() {
	now := time.Now()
	_ = os.Chtimes(s.receipt(), now, now) // A cache that cannot be written can still be read.
}

func (s slot) remove() error {
	if err := os.RemoveAll(s.path()); err != nil {
		return err
	}
	return os.RemoveAll(s.receipt())
}
