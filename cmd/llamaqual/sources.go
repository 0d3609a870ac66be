package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// sourceFlags say how compare and report take what they are given.
type sourceFlags struct {
	Label     string  `placeholder:"REGEX" help:"Take each log's column from its file's name, by the pattern's first group."`
	Bandwidth float64 `placeholder:"GB/S" help:"The peak bandwidth of the memory that held the weights, where the GPU's name does not tell."`
}

// A source is one argument, or all those that have the same NAME=.
type source struct {
	name  string
	paths []string
}

func parseSources(args []string) []source {
	var sources []source
	for _, arg := range args {
		name, path, named := strings.Cut(arg, "=")
		if _, err := os.Stat(arg); err == nil || !named || name == "" || path == "" {
			sources = append(sources, source{paths: []string{arg}})
		} else if i := slices.IndexFunc(sources, func(s source) bool { return s.name == name }); i >= 0 {
			sources[i].paths = append(sources[i].paths, path)
		} else {
			sources = append(sources, source{name, []string{path}})
		}
	}
	return sources
}

// isLogFolder is false for a damaged run, whose cells must not be taken for logs. Another tool's manifest makes no run.
func isLogFolder(path string) bool {
	info, err := os.Stat(path)
	_, noCells := os.Stat(filepath.Join(path, "cells.jsonl"))
	return err == nil && info.IsDir() && noCells != nil && (!results.IsRun(path) || isLog(filepath.Join(path, "manifest.json")))
}

func (s source) isLoose() bool { return s.name == "" && isLog(s.paths[0]) }

// files lists the source's logs, all in the given column if there is one.
func (s source) files(column string) ([]llamabench.File, error) {
	var files []llamabench.File
	for _, path := range s.paths {
		switch _, err := os.Stat(path); {
		case err != nil:
			return nil, err
		case isLog(path):
			files = append(files, llamabench.File{Path: path, Name: filepath.Clean(path)})
		case isLogFolder(path):
			found, err := llamabench.Folder(path)
			if err != nil {
				return nil, err
			}
			files = append(files, found...)
		default:
			return nil, fmt.Errorf("%s is no log, and only logs can be taken together; to set runs side by side, give compare each under a name of its own", path)
		}
	}
	for i := range files {
		files[i].Column = column
	}
	return files, nil
}

func (f sourceFlags) options() (opts llamabench.GatherOptions, err error) {
	if !(f.Bandwidth >= 0 && f.Bandwidth < 1e6) {
		return opts, fmt.Errorf("--bandwidth cannot be %g; give gigabytes a second, such as 256", f.Bandwidth)
	}
	if f.Label == "" {
		return opts, nil
	}
	if opts.Label, err = regexp.Compile(f.Label); err != nil {
		return opts, fmt.Errorf("--label: %w", err)
	} else if opts.Label.NumSubexp() == 0 {
		return opts, fmt.Errorf("--label %s has no group; put brackets around the column's name, as in '__(.+?)__'", f.Label)
	}
	return opts, nil
}

// load returns an input for each source. With mayPool, a list of logs that share stacks is one input, as their folder would be.
func (f sourceFlags) load(c console, args []string, mayPool bool) ([]compare.Input, error) {
	opts, err := f.options()
	if err != nil {
		return nil, err
	}
	sources := parseSources(args)
	loose := !slices.ContainsFunc(sources, func(s source) bool { return !s.isLoose() })
	if loose && (opts.Label != nil || mayPool && len(sources) > 2) {
		run, err := f.gather(sources, opts)
		if opts.Label != nil || err == nil && len(run.Builds) > 1 && len(run.Builds) < run.Logs {
			return []compare.Input{{Label: "logs", Run: run}}, err
		}
	}
	inputs := make([]compare.Input, len(sources))
	for i, s := range sources {
		inputs[i].Label, opts.OneStack = cmp.Or(s.name, filepath.Base(s.paths[0])), len(sources) > 1
		if inputs[i].Run, err = f.read(c, s, opts); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// loadAsOne returns all the sources as one run, in which each NAME= is a build.
func (f sourceFlags) loadAsOne(c console, args []string) (*results.Run, error) {
	opts, err := f.options()
	if err != nil {
		return nil, err
	}
	sources := parseSources(args)
	if s := sources[0]; len(args) == 1 && (s.name == "" && opts.Label == nil || !isLog(s.paths[0]) && !isLogFolder(s.paths[0])) {
		return f.read(c, s, opts)
	}
	return f.gather(sources, opts)
}

func (f sourceFlags) read(c console, s source, opts llamabench.GatherOptions) (*results.Run, error) {
	if len(s.paths) > 1 || isLogFolder(s.paths[0]) {
		return f.gather([]source{{paths: s.paths}}, opts)
	}
	run, err := c.loadOne(s.paths[0])
	if err == nil {
		run.Bandwidth = 1e9 * f.Bandwidth
	}
	return run, err
}

func (f sourceFlags) gather(sources []source, opts llamabench.GatherOptions) (*results.Run, error) {
	var files []llamabench.File
	for _, s := range sources {
		found, err := s.files(s.name)
		if err != nil {
			return nil, err
		}
		// Files of one name in two folders are told apart by their folders.
		for i := 0; i < len(found) && len(sources) > 1; i++ {
			found[i].Name = found[i].Path
		}
		files = append(files, found...)
	}
	run, err := llamabench.Gather(files, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sources[0].paths[0], err)
	}
	run.Bandwidth = 1e9 * f.Bandwidth
	return run, nil
}
