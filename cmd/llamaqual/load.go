package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// load reads a stored run, its JSON report or a llama-bench file.
func (c console) load(path string) (*results.Run, error) {
	if path == "-" {
		return readResults("stdin", c.in)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a run's folder, or a file of llama-bench's", err)
	} else if info.IsDir() {
		return results.Open(path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	run, err := readResults(filepath.Clean(path), f)
	if dir := filepath.Dir(path); err != nil && results.IsRun(dir) {
		return nil, fmt.Errorf("%w\nfor the run that it lies in, give the folder %s", err, dir)
	}
	return run, err
}

var reportStart = regexp.MustCompile(`^\s*\{\s*"format"\s*:`)

func readResults(name string, r io.Reader) (*results.Run, error) {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	// An error shows again when the text is read.
	if start, _ := text.Peek(256); reportStart.Match(start) {
		return results.ReadReport(name, text)
	}
	return llamabench.Read(name, text)
}
