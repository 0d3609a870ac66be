package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

// commonFlags are those of every command that runs a plan.
type commonFlags struct {
	Build         []string `sep:"none" placeholder:"[NAME=]PATH" help:"A llama.cpp build: a folder, an archive, latest, a release such as b9222, ollama, lmstudio or image:REF (default: llama-server on PATH)."`
	Out           string   `placeholder:"DIR" help:"A new folder for the run (default: under runs/)."`
	Offline       bool     `help:"Download nothing, and use the cache."`
	Strict        bool     `help:"Reject on a suspect cell too."`
	AllowSoftware bool     `help:"Let a software device such as llvmpipe count as a GPU."`
	Format        string   `default:"table" help:"How to print the result: ${formats}."`
}

// jobFlags add those that make no sense for a soak.
type jobFlags struct {
	commonFlags `embed:""`
	DryRun      bool   `help:"List the cells and the engine commands, and run nothing."`
	Resume      bool   `help:"Go on with the run in --out, running only what is missing."`
	Shard       string `placeholder:"I/N" help:"Run only part I of N, counted from 1; merge joins the parts."`

	// quiet leaves out the progress, except on a terminal.
	quiet bool
	// terse keeps a hundred cells' progress from pushing the verdict off a terminal.
	terse bool
	// triaging is set if a rejection is followed up without being asked.
	triaging bool
}

// recall returns the plan of the run that is to be resumed, or an empty one if there is none.
func (f *jobFlags) recall() (*matrix.Plan, error) {
	if !results.IsRun(f.Out) {
		return &matrix.Plan{}, nil
	}
	earlier, err := results.Open(f.Out)
	if err != nil {
		return nil, err
	}
	if s := earlier.Shard; s != nil && f.Shard == "" {
		f.Shard = fmt.Sprintf("%d/%d", s.Index, s.Count)
	}
	plan, missing, err := matrix.Restore(earlier.Plan)
	for _, secret := range missing {
		what, fix := "an argument", "give the plan file again"
		if secret.Variable != "" {
			what, fix = secret.Variable, "set it in the environment, or "+fix
		}
		err = errors.Join(err, fmt.Errorf("%s of %s is a secret that %s did not store; %s", what, secret.Owner, f.Out, fix))
	}
	return plan, err
}

func (f *jobFlags) apply(ctx context.Context, c console, plan *matrix.Plan) {
	plan.RunOn(thisHost(ctx, c))
	for _, build := range f.Build {
		plan.AddBuild(build)
	}
	if f.Offline {
		plan.Offline()
	}
	// The plan keeps to the releases that the run began with.
	if earlier := storedPlan(f.Out); f.Resume && earlier != nil {
		plan.Pin(earlier)
	}
}

// storedPlan returns that of the run in dir, or nil. Resuming says what is wrong with a run that cannot be read.
func storedPlan(dir string) (plan *matrix.Plan) {
	if dir == "" {
		return nil
	}
	if run, err := results.Open(dir); err == nil {
		plan, _, _ = matrix.Restore(run.Plan)
	}
	return plan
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
	display := newDisplay(c.err, f.quiet)
	display.terse = f.terse
	defer display.close()
	options.Progress = display.show
	if err := f.fillIn(&options); err != nil {
		return nil, err
	}
	var m *matrix.Matrix
	var err error
	if f.DryRun {
		m, err = plan.Preview(ctx)
	} else {
		m, err = expand(ctx, plan, display)
	}
	if err != nil {
		return nil, err
	}
	var job *bench.Job
	display.during(inspecting, func() { job, err = bench.Prepare(ctx, m, options) })
	if err != nil {
		return nil, err
	} else if f.DryRun {
		return nil, show.Launches(c.out, job.Launches())
	}
	began := time.Now()
	run, err := job.Run(ctx)
	display.close()
	switch {
	case run == nil:
		return nil, err
	case err != nil && !errors.Is(err, context.Canceled):
		c.complain(fmt.Errorf("the run stopped: %w", err))
	case f.Resume && !run.Finished.IsZero() && run.Finished.Before(began):
		fmt.Fprintln(c.err, "This run had already finished, so no cell ran again.")
	}
	return run, nil
}

const inspecting = "finding the GPUs, and asking the builds what they can do"

func expand(ctx context.Context, plan *matrix.Plan, d *display) (m *matrix.Matrix, err error) {
	defer d.close()
	if err := plan.Fetch(ctx, d.download); err != nil {
		return nil, err
	}
	d.during("finding the models", func() { m, err = plan.Expand() })
	return m, err
}

var shardForm = regexp.MustCompile(`^([1-9]\d{0,5})/([1-9]\d{0,5})$`)

// fillIn checks the flags that are no part of the plan, and passes them on.
func (f *jobFlags) fillIn(options *bench.Options) error {
	if m := shardForm.FindStringSubmatch(f.Shard); m != nil {
		options.Shard = &results.Shard{}
		options.Shard.Index, _ = strconv.Atoi(m[1])
		options.Shard.Count, _ = strconv.Atoi(m[2])
	}
	switch {
	case f.Shard != "" && (options.Shard == nil || options.Shard.Index > options.Shard.Count):
		return fmt.Errorf("--shard cannot be %q; write I/N, with I from 1 to N", f.Shard)
	case f.Resume && f.Out == "":
		return errors.New("--resume needs the run's folder; add --out DIR")
	case f.Out == "":
		f.Out = newRunFolder()
	}
	options.Out, options.Strict, options.Resume, options.Tool = f.Out, f.Strict, f.Resume, "llamaqual "+version()
	if f.Resume || f.DryRun {
		return nil
	}
	err := results.CheckUnused(f.Out)
	if err != nil && results.IsRun(f.Out) {
		return fmt.Errorf("%w, or add --resume", err)
	}
	return err
}

// conclude says where the run is, and what to do next. Failing to print it must not pass for bad input, nor hide a rejection.
func (f *jobFlags) conclude(c console, run *results.Run, printing error) error {
	fmt.Fprintln(c.err, "Stored in", report.Plain(f.Out))
	if !f.triaging || run.Verdict != results.Rejected {
		c.suggest(nextStep(run, f.Out))
	}
	if printing != nil && !readerLeft(printing) {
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
