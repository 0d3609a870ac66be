package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
	"github.com/llamaqual/llamaqual/results/report"
)

type reportCmd struct {
	Source string `arg:"" name:"run" help:"A run's folder, or a file of llama-bench's."`
	Format string `default:"table" help:"One of ${formats}."`
}

func (reportCmd) Help() string {
	return examples("llamaqual report runs/tonight", "llamaqual report runs/tonight --format html > tonight.html", "llamaqual report llama-bench.json --format md")
}

func (r *reportCmd) Run(c console) error {
	if err := checkFormat(&r.Format, report.Formats()...); err != nil {
		return err
	}
	run, err := load(r.Source)
	if err != nil {
		return err
	}
	return report.Write(c.out, run, r.Format)
}

// load reads a stored run or a llama-bench file.
func load(path string) (*results.Run, error) {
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
	run, err := llamabench.Read(filepath.Clean(path), f)
	if dir := filepath.Dir(path); err != nil && results.IsRun(dir) {
		return nil, fmt.Errorf("%w; for the run that it lies in, give the folder %s", err, dir)
	}
	return run, err
}
