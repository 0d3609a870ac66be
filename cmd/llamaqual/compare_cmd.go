package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results/compare"
	"github.com/llamaqual/llamaqual/results/report"
)

type compareCmd struct {
	Sources  []string `arg:"" name:"run" help:"Runs' folders, their JSON reports, llama-bench files or folders of them, the base first. NAME= before one names its column. With one, its builds are compared."`
	By       string   `placeholder:"AXIS" help:"What forms the columns: run, build, host, model, quant, ngl, depth or any setting."`
	Baseline string   `placeholder:"COLUMN" help:"The column to hold the others against, if not the first."`
	Slower   string   `default:"5%" help:"The loss of speed that is a regression."`
	Format   string   `default:"table" help:"One of ${comparisons}."`
	View     string   `enum:"auto,gate,read" default:"auto" help:"For table and md: gate gives intervals, and read gives every change, the best and a ranking. auto reads folders of logs."`
	sourceFlags
}

func (compareCmd) Help() string {
	return "It exits with 1 on a regression, and with 3 if there is nothing to compare or a run is unfinished.\n\n" +
		examples("llamaqual compare runs/rocm runs/vulkan --format md", "llamaqual compare runs/tonight --by quant", "llamaqual compare before.md after.json",
			"llamaqual compare logs/ --format html > index.html", "llamaqual compare ROCm=logs/rocm Vulkan=logs/vulkan --format svg > chart.svg")
}

func (cmd *compareCmd) Run(c console, typed *kong.Context) error {
	if err := checkFormat(&cmd.Format, report.ComparisonFormats()...); err != nil {
		return err
	}
	slower, err := matrix.ParsePercent(cmd.Slower)
	if err != nil {
		return fmt.Errorf("--slower cannot be %q; %w", cmd.Slower, err)
	}
	inputs, err := cmd.load(c, cmd.Sources, cmd.By == "" || strings.EqualFold(cmd.By, "build"))
	if err != nil {
		return err
	}
	comparison, err := compare.Runs(inputs, compare.Options{By: cmd.By, Slower: slower, Baseline: cmd.Baseline})
	if err != nil {
		return err
	}
	write := report.WriteComparison
	if cmd.View == "read" || cmd.View == "auto" && slices.ContainsFunc(inputs, func(in compare.Input) bool { return in.Run.Logs > 0 }) {
		write = report.WriteReading
	}
	if err := write(c.out, comparison, cmd.Format); err != nil {
		return err
	}
	ending := gate(c, comparison)
	if ending != nil && cmd.Format == "table" {
		c.suggest(afterComparison(inputs, typed.Args))
	}
	return ending
}

// gate returns a comparison's verdict as an exit.
func gate(c console, comparison *compare.Comparison) error {
	switch {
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
