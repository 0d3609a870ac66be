// Package cache keeps what is costly to make again: file hashes, downloads,
// generated and quantized models, and the reference's answers. Any of it may be
// deleted between runs, and several processes may share it.
package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// Dir returns the cache's folder: LLAMAQUAL_CACHE, or llamaqual in the user's cache folder.
func Dir() (string, error) {
	if dir := os.Getenv("LLAMAQUAL_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set LLAMAQUAL_CACHE to a folder for the cache", err)
	}
	return filepath.Join(dir, "llamaqual"), nil
}

// Key returns a digest of the parts, which must encode as JSON.
func Key(parts ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		panic(err)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// File returns the path of the named entry, first calling create if it is
// missing. create writes a file or folder at the path it is given, which joins the cache only once whole.
func File(kind, name string, create func(path string) error) (string, error) {
	s, err := locate(kind, name)
	if err != nil {
		return "", err
	}
	if exists(s.path()) {
		s.touch()
		return s.path(), nil
	}
	return s.path(), s.fill(create, false)
}

// Has reports whether the named entry is there.
func Has(kind, name string) bool {
	s, err := locate(kind, name)
	return err == nil && exists(s.path())
}

// Folder returns the named folder of the cache, for work that may be taken up
// again after an interruption. It waits until no one else has the folder, and
// keeps others and Prune out until release is called.
func Folder(ctx context.Context, kind, name string) (dir string, release func(), err error) {
	s, err := locate(kind, name)
	if err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(filepath.Dir(s.lockPath()), 0o755); err != nil {
		return "", nil, unwritable(err)
	}
	lock := s.lock()
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", nil, fmt.Errorf("waiting for %s: %w", s.path(), err)
	}
	if !exists(s.path()) {
		if err = s.claim(); err == nil {
			err = os.Mkdir(s.path(), 0o755)
		}
	}
	if err != nil {
		lock.Close()
		return "", nil, unwritable(err)
	}
	return s.path(), func() { s.touch(); lock.Close() }, nil
}

// Value returns the stored value for key, or computes and stores it. An error is not stored.
func Value[T any](kind, key string, compute func() (T, error)) (T, error) {
	var value T
	s, err := locate(kind, key+valueSuffix)
	if err != nil {
		return value, err
	}
	if data, err := os.ReadFile(s.path()); err == nil && json.Unmarshal(data, &value) == nil {
		s.touch()
		return value, nil
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, s.fill(func(path string) error { return os.WriteFile(path, data, 0o644) }, true)
}

// Stamp returns a key that changes when a file does, without reading it.
func Stamp(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return Key(path, info.Size(), info.ModTime().UnixNano(), identity(info)), nil
}

// Hash returns a file's SHA-256. The file is read again only once its size or time has changed.
func Hash(path string) (string, error) {
	stamp, err := Stamp(path)
	if err != nil {
		return "", err
	}
	return Value("hashes", stamp, func() (string, error) {
		f, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer f.Close()
		hash := sha256.New()
		_, err = io.Copy(hash, f)
		return hex.EncodeToString(hash.Sum(nil)), err
	})
}

// fill makes the entry beside its place and then moves it there.
func (s slot) fill(create func(path string) error, overwrite bool) error {
	staging := slot{s.root, s.kind, stagingPrefix + rand.Text()}
	if err := staging.claim(); err != nil {
		return unwritable(err)
	}
	defer func() { _ = staging.remove() }() // Prune takes what is left.
	if err := os.Mkdir(staging.path(), 0o755); err != nil {
		return unwritable(err)
	}
	staged := filepath.Join(staging.path(), filepath.Base(s.name))
	if err := create(staged); err != nil {
		return err
	}
	// Another process may have finished first, and be using what it made.
	if !overwrite && exists(s.path()) {
		return nil
	}
	if err := s.claim(); err != nil {
		return unwritable(err)
	}
	if err := os.Rename(staged, s.path()); err != nil && !exists(s.path()) {
		return err
	}
	return nil
}

func unwritable(err error) error {
	return fmt.Errorf("%w; set LLAMAQUAL_CACHE to a folder that can be written", err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
