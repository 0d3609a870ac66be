package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	manifestFile = "manifest.json"
	cellsFile    = "cells.jsonl"
	lockFile     = "lock"
)

// A Folder writes files within a run.
type Folder struct{ dir string }

// A Store writes a run to its folder as the run goes.
type Store struct {
	Folder
	cells *os.File
	lock  *flock.Flock
}

// CheckUnused refuses a folder that holds anything.
func CheckUnused(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; name a new folder with --out", err)
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and a run is never overwritten; name a new folder with --out", dir)
	}
	return nil
}

// Create starts a stored run in dir, which must be new or empty.
func Create(dir string) (*Store, error) {
	if err := CheckUnused(dir); err != nil {
		return nil, err
	}
	// O_EXCL lets only one of two runs that start together have the folder.
	return openStore(dir, os.O_EXCL)
}

// Reopen goes on with the run in dir, and returns it as it stands. If none had
// got as far as its manifest, the run is nil and the store is a new one.
func Reopen(dir string) (*Store, *Run, error) {
	entries, _ := os.ReadDir(dir) // openStore reports a folder that cannot be used.
	has := func(match func(name string) bool) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return match(e.Name()) })
	}
	begun := has(func(name string) bool { return name == manifestFile })
	if !begun && has(func(name string) bool { return name != lockFile && name != cellsFile && name != manifestFile+".new" }) {
		return nil, nil, fmt.Errorf("%s holds something that is not a run; name another folder with --out", dir)
	}
	s, err := openStore(dir, 0)
	if err != nil {
		return nil, nil, err
	}
	var run *Run
	if err = s.dropUnfinishedLine(); err == nil && begun {
		run, err = Open(dir)
	} else if err == nil {
		err = os.Truncate(s.cells.Name(), 0)
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return s, run, nil
}

func openStore(dir string, mode int) (*Store, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	s := &Store{Folder: Folder{dir}, lock: flock.New(filepath.Join(dir, lockFile))}
	// Some network file systems have no locks. O_EXCL then still guards a new run.
	if locked, err := s.lock.TryLock(); err == nil && !locked {
		return nil, fmt.Errorf("another run is writing to %s; wait for it, or name another folder with --out", dir)
	}
	var err error
	if s.cells, err = s.open(cellsFile, os.O_APPEND|mode); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; name a new folder with --out", err), s.lock.Close())
	}
	return s, nil
}

// dropUnfinishedLine removes half a record, which the next one would otherwise be joined to.
func (s *Store) dropUnfinishedLine() error {
	data, err := os.ReadFile(s.cells.Name())
	if err != nil {
		return err
	}
	return os.Truncate(s.cells.Name(), int64(bytes.LastIndexByte(data, '\n')+1))
}

// SaveManifest replaces the manifest.
func (s *Store) SaveManifest(m Manifest) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return s.Replace(manifestFile, append(data, '\n'))
}

// Replace writes one of the run's files in a single step, so that no reader and no crash finds half of it.
func (s Folder) Replace(name string, data []byte) error {
	f, err := s.open(name+".new", os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	// On Windows, a virus scanner that is reading either file holds the renaming up for a moment.
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		if err := os.Rename(f.Name(), strings.TrimSuffix(f.Name(), ".new")); err == nil || runtime.GOOS != "windows" || pause > time.Second {
			return err
		}
		time.Sleep(pause)
	}
}

// Append records the cells. A later record of an id replaces the earlier one.
func (s *Store) Append(cells ...Cell) error {
	encoder := json.NewEncoder(s.cells)
	for _, c := range cells {
		c.Verdict, c.Findings = "", append([]Finding{}, c.Findings...)
		if err := encoder.Encode(c); err != nil {
			return err
		}
	}
	// A bad driver can take the machine down with the next cell.
	return s.cells.Sync()
}

// Log opens a file for appending, by its slash-separated name within the run.
func (s Folder) Log(name string) (*os.File, error) { return s.open(name, os.O_APPEND) }

func (s Folder) open(name string, mode int) (*os.File, error) {
	path := filepath.Join(s.dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|mode, 0o644)
}

// Close ends the writing.
func (s *Store) Close() error { return errors.Join(s.cells.Close(), s.lock.Close()) }
