package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

type runCmd struct {
	Plan   string   `arg:"" optional:"" help:"A TOML plan. Flags add to it or replace its keys."`
	Model  []string `short:"m" sep:"none" placeholder:"MODEL" help:"A GGUF file, a glob, or probe (the default)."`
	Quants []string `aliases:"quant" placeholder:"TYPE" help:"Quants to run; missing ones are made and cached."`

	jobFlags  `embed:""`
	axisFlags `embed:"" group:"Matrix (each takes a comma list):"`
	ruleFlags `embed:"" group:"Judging:"`
}

// jobFlags are those of every command that runs a plan.
type jobFlags struct {
	Build         []string `sep:"none" placeholder:"[NAME=]PATH" help:"A llama.cpp build (default: llama-server on PATH)."`
	Out           string   `placeholder:"DIR" help:"A new folder for the run (default: under runs/)."`
	DryRun        bool     `help:"List the cells and the engine commands, and run nothing."`
	Strict        bool     `help:"Reject on a suspect cell too."`
	AllowSoftware bool     `help:"Let a software device such as llvmpipe count as a GPU."`
	Format        string   `default:"table" help:"How to print the result: ${formats}."`
}

func (runCmd) Help() string {
	return examples(
		"llamaqual run --build ~/llama.cpp/build -m model.gguf --ngl 0,50%,all --prompt 512,8192",
		"llamaqual run --build old=builds/b9000 --build new=builds/b9222 --baseline old -m 'models/*.gguf'",
		"llamaqual run nightly.toml --out runs/tonight")
}

func (r *runCmd) Run(ctx context.Context, c console) (err error) {
	plan := &matrix.Plan{}
	if r.Plan != "" {
		if plan, err = matrix.Read(r.Plan); err != nil {
			return err
		}
	}
	r.addBuilds(plan)
	for _, model := range r.Model {
		plan.AddModel(model)
	}
	if r.Quants != nil {
		plan.SetQuants(r.Quants)
	}
	r.axisFlags.apply(plan)
	r.ruleFlags.apply(plan)
	return r.carryOut(ctx, c, plan, bench.Options{})
}

func (f *jobFlags) addBuilds(plan *matrix.Plan) {
	for _, build := range f.Build {
		plan.AddBuild(build)
	}
}

// carryOut runs a plan, prints the result, and returns its verdict as an exit.
func (f *jobFlags) carryOut(ctx context.Context, c console, plan *matrix.Plan, options bench.Options) error {
	if err := checkFormat(&f.Format, report.Formats()...); err != nil {
		return err
	}
	run, err := f.perform(ctx, c, plan, options)
	if run == nil {
		return err
	}
	return f.conclude(c, run, report.Write(c.out, run, f.Format))
}

// perform returns the stored run, finished or not, or nil if there is none.
func (f *jobFlags) perform(ctx context.Context, c console, plan *matrix.Plan, options bench.Options) (*results.Run, error) {
	if f.AllowSoftware {
		plan.AllowSoftware()
	}
	if f.Out == "" {
		f.Out = newRunFolder()
	}
	if err := results.CheckUnused(f.Out); err != nil && !f.DryRun {
		return nil, err
	}
	m, err := plan.Expand()
	if err != nil {
		return nil, err
	}
	display := newDisplay(c.err)
	options.Out, options.Strict, options.Tool, options.Progress = f.Out, f.Strict, version(), display.show
	job, err := bench.Prepare(ctx, m, options)
	if err != nil {
		return nil, err
	} else if f.DryRun {
		return nil, show.Launches(c.out, job.Launches())
	}
	run, err := job.Run(ctx)
	display.close()
	if run == nil {
		return nil, err
	} else if err != nil && !errors.Is(err, context.Canceled) {
		c.complain(fmt.Errorf("the run stopped: %w", err))
	}
	return run, nil
}

// conclude says where the run is. Failing to print it must not pass for bad input, nor hide a rejection.
func (f *jobFlags) conclude(c console, run *results.Run, printing error) error {
	fmt.Fprintln(c.err, "Stored in", report.Plain(f.Out))
	if printing != nil {
		if c.complain(printing); run.Verdict == results.Qualified {
			return inconclusive
		}
	}
	return exitFor(run.Verdict)
}

func newRunFolder() string {
	base := filepath.Join("runs", time.Now().Format("2006-01-02-150405"))
	dir := base
	for n := 2; ; n++ {
		if _, err := os.Stat(dir); err != nil {
			return dir
		}
		dir = fmt.Sprint(base, "-", n)
	}
}
