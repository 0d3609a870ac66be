package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	manifestFile = "manifest.json"
	cellsFile    = "cells.jsonl"
)

// A Store writes a run to its folder as the run goes.
type Store struct {
	dir   string
	cells *os.File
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
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// O_EXCL lets only one of two runs that start together have the folder.
	cells, err := os.OpenFile(filepath.Join(dir, cellsFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%w; name a new folder with --out", err)
	}
	return &Store{dir, cells}, nil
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
func (s *Store) Replace(name string, data []byte) error {
	f, err := s.open(name+".new", os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), strings.TrimSuffix(f.Name(), ".new"))
}

// Append records the cells. A later record of an id replaces the earlier one.
func (s *Store) Append(cells ...Cell) error {
	encoder := json.NewEncoder(s.cells)
	for _, c := range cells {
		c.Verdict = ""
		if err := encoder.Encode(c); err != nil {
			return err
		}
	}
	// A bad driver can take the machine down with the next cell.
	return s.cells.Sync()
}

// Log opens a file for appending, by its slash-separated name within the run.
func (s *Store) Log(name string) (*os.File, error) { return s.open(name, os.O_APPEND) }

func (s *Store) open(name string, mode int) (*os.File, error) {
	path := filepath.Join(s.dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|mode, 0o644)
}

// Close ends the writing.
func (s *Store) Close() error { return s.cells.Close() }
