// Llamaqual qualifies llama.cpp builds, GPU drivers and toolchains: it runs
// real builds across a matrix of settings, and records speed beside output checks.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

type grammar struct {
	Selftest   selftestCmd               `cmd:"" help:"Qualify a build and its driver on built-in models, with nothing to download."`
	Run        runCmd                    `cmd:"" help:"Run a matrix of builds, models and settings, and give a verdict."`
	Bench      benchCmd                  `cmd:"" passthrough:"" help:"Run llama-bench's tests with its flags, and check their output."`
	Soak       soakCmd                   `cmd:"" help:"Keep the GPUs under load, and check that their answers never change."`
	Devices    devicesCmd                `cmd:"" help:"List the GPUs and drivers of this machine."`
	Report     reportCmd                 `cmd:"" help:"Print a stored run or a llama-bench file."`
	Compare    compareCmd                `cmd:"" help:"Set runs, builds or llama-bench files side by side."`
	Triage     triageCmd                 `cmd:"" help:"Narrow a run's failures down, and write them up for a bug report."`
	History    historyCmd                `cmd:"" help:"Show verdict and speed by night, and where each failure began."`
	Merge      mergeCmd                  `cmd:"" help:"Join the shards of a plan, or the soaks of several machines, into one run."`
	Init       initCmd                   `cmd:"" help:"Write a commented plan from the builds, models and GPUs here."`
	Cache      cacheCmd                  `cmd:"" help:"List or prune the downloads, quants and saved answers."`
	Check      checkCmd                  `cmd:"" help:"Judge saved or pasted model output, with or without an engine."`
	ProbeModel probeModelCmd             `cmd:"" help:"Write a built-in model as a GGUF file."`
	Completion kongcompletion.Completion `cmd:"" help:"Set up tab completion for bash, zsh or fish."`
	Version    versionCmd                `cmd:"" help:"Print llamaqual's version."`
}

// The exit codes. A command's error means badInput unless it is an exit.
const (
	rejected     exit = 1
	badInput     exit = 2
	inconclusive exit = 3
)

// An exit ends the program with that code, and nothing more to say.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

func exitFor(outcome results.Outcome) error {
	return map[results.Outcome]error{results.Rejected: rejected, results.Inconclusive: inconclusive}[outcome]
}

// A console is where a command reads and writes: results to out, progress and errors to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// complain prints an error, whose text may quote a file or an engine.
func (c console) complain(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(c.err, report.Wrap(c.err, "llamaqual: "+line))
	}
}

func main() { os.Exit(execute(os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr})) }

func execute(args []string, c console) int {
	ctx := context.Background()
	// Only a command that takes a context has anything to wind down. A signal ends the others at once, as a second one does any.
	catchSignals := func() context.Context {
		caught, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(caught, stop)
		// A reader that leaves, as head does, then fails a write and does not end the run.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		ctx = caught
		return ctx
	}
	var code exit
	switch err := dispatch(args, c, catchSignals); {
	case err == nil:
	case readerLeft(err) && ctx.Done() != nil:
		// These commands give their verdict before any failure to print it, so this was a mere listing.
	case errors.As(err, &code):
	case ctx.Err() != nil:
		c.complain(errors.New("interrupted"))
		code = inconclusive
	default:
		c.complain(err)
		code = badInput
	}
	return int(code)
}

// errNoData is how Windows says that a pipe's reader has closed it.
const errNoData = syscall.Errno(232)

// readerLeft reports whether a write failed only because the pipe's reader has seen enough.
func readerLeft(err error) bool {
	var write *fs.PathError
	return errors.As(err, &write) && (errors.Is(write, syscall.EPIPE) || errors.Is(write, errNoData))
}

func newParser(c console) *kong.Kong {
	return kong.Must(&grammar{},
		kong.Name("llamaqual"),
		kong.Description("Can this llama.cpp build, on this driver and this hardware, be trusted, and how fast is it?\n\n"+
			"Exit codes: 0 qualified, 1 rejected, 2 wrong input (nothing ran), 3 inconclusive."),
		kong.Writers(c.out, c.err), kong.Bind(c),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"probes": strings.Join(probe.Names(), ", "), "budget": bench.DefaultBudget.String()},
		kong.Vars{"formats": strings.Join(report.Formats(), ", "), "comparisons": strings.Join(report.ComparisonFormats(), ", ")},
	)
}

// A signalCatcher gives a context that a signal ends. A command that only sometimes needs one takes this in its place.
type signalCatcher func() context.Context

func dispatch(args []string, c console, makeContext signalCatcher) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parser := newParser(c)
	kongcompletion.Register(parser)
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w; see llamaqual --help", err)
	}
	if err := command.BindToProvider(makeContext); err != nil {
		return err
	}
	return command.Run(makeContext)
}

// release is set when a release is built.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}

type versionCmd struct{}

func (versionCmd) Help() string { return examples("llamaqual version") }

func (versionCmd) Run(c console) error {
	_, err := fmt.Fprintf(c.out, "llamaqual %s, stored format %d\n", version(), results.Format)
	return err
}

// examples formats command lines for a command's help. One that would not fit 80 columns goes on in another line, from one of its flags.
func examples(lines ...string) string {
	const room = 72
	text := "Examples:\n"
	for _, line := range lines {
		for lead := ""; ; lead = "  " {
			at := strings.LastIndex(line[:min(len(line), room)], " -")
			if len(line) <= room || at < 0 {
				text += "\n  " + lead + line
				break
			}
			text, line = text+"\n  "+lead+line[:at]+` \`, line[at+1:]
		}
	}
	return text
}

// checkFormat refuses an unknown format before any work.
func checkFormat(format *string, known ...string) error {
	for _, name := range known {
		if strings.EqualFold(name, *format) {
			*format = name
			return nil
		}
	}
	return fmt.Errorf("--format cannot be %q; use one of %s", *format, strings.Join(known, ", "))
}
