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

// loadOne reads a stored run, its JSON report or a llama-bench file.
func (c console) loadOne(path string) (*results.Run, error) {
	if path == "-" {
		return readResults("stdin", c.in)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a run's folder, or a file or folder of llama-bench's", err)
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
	text, isReport := peek(r)
	if isReport {
		return results.ReadReport(name, text)
	}
	return llamabench.Read(name, text)
}

func peek(r io.Reader) (text io.Reader, isReport bool) {
	buffered := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	start, _ := buffered.Peek(256) // An error shows again when the text is read.
	return buffered, reportStart.Match(start)
}

// isLog reports whether path is a plain file other than a run's JSON report.
func isLog(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	_, isReport := peek(f)
	return !isReport
}
