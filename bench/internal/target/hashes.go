package target

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
)

// ErrChanged means that a file is no longer the one that was hashed. What an
// engine has just done with it belongs to no known stack, and must not be kept.
var ErrChanged = errors.New("changed during the run")

func changed(what string) error {
	return fmt.Errorf("%s %w, and a run speaks for one set of files; put it back and add --resume, or start a new run", what, ErrChanged)
}

// hashes holds those of files by name alone, so that a build is the same in any folder. Two libraries may share a name.
type hashes map[string][]string

func hashFiles(paths []string) (hashes, error) {
	all := hashes{}
	for _, path := range paths {
		hash, err := cache.Hash(path)
		if err != nil {
			return nil, err
		}
		all[filepath.Base(path)] = append(all[filepath.Base(path)], hash)
	}
	return all, nil
}

func (h hashes) copyTo(stack map[string]string) {
	for name, all := range h {
		stack[name] = all[len(all)-1]
	}
}

// Shipped returns the hashes of the build's own files, as they were when it was inspected.
func (b *Build) Shipped() map[string]string {
	files := map[string]string{}
	b.shipped.copyTo(files)
	if all := b.shipped["config.ini"]; len(all) > 1 {
		files["config.ini"] = cache.Key(all) // The system's and the user's both count.
	}
	return files
}

// AddLibraries hashes into the build's stack those of a process's libraries that are the engine's or a GPU's.
func (b *Build) AddLibraries(paths []string) error {
	preloaded := strings.FieldsFunc(b.Environment()["LD_PRELOAD"], func(r rune) bool { return r == ':' || r == ' ' })
	var own, gpu []string
	for _, path := range paths {
		switch {
		case engine.IsEngineLibrary(path) || slices.Contains(preloaded, path):
			own = append(own, path)
		case devices.IsGPULibrary(path):
			gpu = append(gpu, path)
		}
	}
	ownHashes, err := hashFiles(own)
	if err != nil {
		return err
	}
	if b.loaded, err = hashFiles(gpu); err != nil {
		return err
	}
	ownHashes.copyTo(b.Record.Stack.Files)
	b.loaded.copyTo(b.Record.Stack.Libraries)
	maps.Copy(b.loaded, ownHashes)
	return nil
}

// Verify returns [ErrChanged] unless the build's path still leads to the same files.
func (b *Build) Verify() error {
	now, err := hashFiles(b.files())
	if errors.Is(err, fs.ErrNotExist) || err == nil && !maps.EqualFunc(now, b.shipped, slices.Equal) {
		return changed(fmt.Sprintf("the build %s (%s)", b.Name, b.Server))
	}
	return err
}

// VerifyLibraries returns [ErrChanged] if a process of the build has loaded another file under a name that its stack has.
func (b *Build) VerifyLibraries(paths []string) error {
	for _, path := range paths {
		known := b.loaded[filepath.Base(path)]
		if known == nil {
			continue
		}
		if hash, err := cache.Hash(path); err != nil {
			return err
		} else if !slices.Contains(known, hash) {
			return changed(fmt.Sprintf("a library of the build %s (%s)", b.Name, path))
		}
	}
	return nil
}

// TakeHashes hashes the model's files.
func (m *Model) TakeHashes() (err error) {
	m.Hash, m.ProjectorHash, err = m.hashNow()
	return err
}

// Verify returns [ErrChanged] unless the model's files are those that were hashed.
func (m *Model) Verify() error {
	hash, projector, err := m.hashNow()
	if errors.Is(err, fs.ErrNotExist) || err == nil && (hash != m.Hash || projector != m.ProjectorHash) {
		return changed(fmt.Sprintf("the model %s (%s)", m, m.GGUF.Files[0]))
	}
	return err
}

func (m *Model) hashNow() (hash, projector string, err error) {
	if m.GGUF.Files == nil {
		return cache.Key(m.Name, m.Quant, m.GGUF.Bytes, m.GGUF.Params), "", nil // This is all that a server tells.
	}
	if hash, err = HashParts(m.GGUF.Files); err == nil && m.MMProj != "" {
		projector, err = cache.Hash(m.MMProj)
	}
	return hash, projector, err
}

// HashParts returns one file's SHA-256, or a digest of those of several parts.
func HashParts(paths []string) (string, error) {
	all := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if all[i], err = cache.Hash(path); err != nil {
			return "", err
		}
	}
	if len(all) == 1 {
		return all[0], nil
	}
	return cache.Key(all), nil
}
