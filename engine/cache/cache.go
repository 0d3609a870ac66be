// Package cache keeps what is costly to make again: file hashes, generated and
// quantized models, and the reference's answers. Any of it may be deleted
// between runs.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
// missing. create writes the path it is given, which joins the cache only once whole.
func File(kind, name string, create func(path string) error) (string, error) {
	path, err := entry(kind, name)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, replace(path, create)
}

// Value returns the stored value for key, or computes and stores it. An error is not stored.
func Value[T any](kind, key string, compute func() (T, error)) (T, error) {
	var value T
	path, err := entry(kind, key+".json")
	if err != nil {
		return value, err
	}
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &value) == nil {
		return value, nil
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, replace(path, func(path string) error { return os.WriteFile(path, data, 0o644) })
}

// Hash returns a file's SHA-256. The file is read again only once its size or time has changed.
func Hash(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return Value("hashes", Key(path, info.Size(), info.ModTime().UnixNano(), identity(info)), func() (string, error) {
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

func entry(kind, name string) (string, error) {
	dir, err := Dir()
	return filepath.Join(dir, kind, name), err
}

func replace(path string, create func(path string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("%w; set LLAMAQUAL_CACHE to a folder that can be written", err)
	}
	staging, err := os.MkdirTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return fmt.Errorf("%w; set LLAMAQUAL_CACHE to a folder that can be written", err)
	}
	defer os.RemoveAll(staging)
	staged := filepath.Join(staging, filepath.Base(path))
	if err := create(staged); err != nil {
		return err
	}
	return os.Rename(staged, path)
}
