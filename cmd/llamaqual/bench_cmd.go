package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

// benchCmd takes llama-bench's flags, whose single dashes are beyond kong.
type benchCmd struct {
	Args []string `arg:"" optional:""`
}

func (b *benchCmd) Run(ctx context.Context, c console) error {
	plan, o, err := matrix.ParseBench(b.Args)
	switch {
	case err != nil:
		return err
	case o.Help:
		_, err := io.WriteString(c.out, matrix.BenchHelp())
		return err
	}
	if plan.RunOn(thisHost(ctx, c)); o.ListDevices {
		return listDevices(ctx, c, plan, "table")
	}
	flags := jobFlags{commonFlags: commonFlags{Out: o.Out, Strict: o.Strict}, quiet: !o.Progress}
	options := bench.Options{Delay: o.Delay, NoWarmUp: o.NoWarmUp}
	if o.Verbose {
		options.Echo = c.err
	}
	run, err := flags.perform(ctx, c, plan, options)
	if run == nil {
		return err
	}
	printing := errors.Join(b.print(c.out, run, o.Output), writeBench(c.err, run, o.OutputErr))
	// The verdict column has no room for the causes.
	return flags.conclude(c, run, errors.Join(printing, report.WriteBenchFootnotes(c.err, run), report.WriteSummary(c.err, run)))
}

// print fits the table to a terminal, unless a format was asked for.
func (b *benchCmd) print(w io.Writer, run *results.Run, format string) error {
	asked := slices.ContainsFunc(b.Args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return flag == "-o" || flag == "--output"
	})
	if asked {
		return writeBench(w, run, format)
	}
	return report.WriteBench(w, run)
}

func writeBench(w io.Writer, run *results.Run, format string) error {
	if format == "" {
		return nil
	}
	return report.Write(w, run, "llama-bench-"+format)
}
