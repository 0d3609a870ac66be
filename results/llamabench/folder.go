package llamabench

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// mostFiles stops a walk that was pointed at a whole disk.
const mostFiles = 20_000

// Folder lists the files in dir and below it that are not hidden, with b999 before b1000.
func Folder(dir string) ([]File, error) {
	var files []File
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path, hidden := filepath.Join(dir, name), name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() && results.IsRun(path) && exists(filepath.Join(path, "cells.jsonl")):
			return fmt.Errorf("%s is not a stored run, but holds the run %s; name the runs' own folders, or use history", dir, name)
		case len(files) == mostFiles:
			return fmt.Errorf("%s has over %d files, the limit for a folder of logs", dir, mostFiles)
		}
		// A link may lead to a log, but reading a pipe would never end.
		if info, err := os.Stat(path); !hidden && (err != nil || info.Mode().IsRegular()) {
			files = append(files, File{Path: path, Name: name})
		}
		return nil
	})
	order := make(map[string]string, len(files))
	for _, f := range files {
		order[f.Name] = numerals.ReplaceAllStringFunc(strings.ToLower(f.Name), func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(order[a.Name], order[b.Name]) })
	return files, err
}

var numerals = regexp.MustCompile(`\d+`)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
