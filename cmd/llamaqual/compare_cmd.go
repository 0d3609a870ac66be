package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/report"
)

type compareCmd struct {
	Sources []string `arg:"" name:"run" help:"Runs' folders, their JSON reports or llama-bench files, the base first. With one, its builds are compared."`
	By      string   `placeholder:"AXIS" help:"What forms the columns: run, build, host, model, quant, ngl, depth or any setting."`
	Slower  string   `default:"5%" help:"The loss of speed that is a regression."`
	Format  string   `default:"table" help:"One of ${comparisons}."`
}

func (compareCmd) Help() string {
	return "It exits with 1 on a regression, and with 3 if there is nothing to compare or a run is unfinished.\n\n" +
		examples("llamaqual compare runs/rocm runs/vulkan --format md", "llamaqual compare runs/tonight --by quant", "llamaqual compare before.md after.json")
}

func (cmd *compareCmd) Run(c console) error {
	if err := checkFormat(&cmd.Format, report.ComparisonFormats()...); err != nil {
		return err
	}
	slower, err := matrix.ParsePercent(cmd.Slower)
	if err != nil {
		return fmt.Errorf("--slower cannot be %q; %w", cmd.Slower, err)
	}
	inputs := make([]compare.Input, len(cmd.Sources))
	for i, source := range cmd.Sources {
		inputs[i].Label = filepath.Base(source)
		if inputs[i].Run, err = c.load(source); err != nil {
			return err
		}
	}
	comparison, err := compare.Runs(inputs, compare.Options{By: cmd.By, Slower: slower})
	if err != nil {
		return err
	}
	switch err := report.WriteComparison(c.out, comparison, cmd.Format); {
	case err != nil:
		return err
	case comparison.Regressed():
		return rejected
	case comparison.Unfinished:
		return inconclusive
	case !comparison.Paired():
		c.complain(errors.New("a column has no judged cell in common with the first"))
		return inconclusive
	}
	return nil
}
