package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// An Engine is a build that has been asked what it can do.
type Engine struct {
	Build
	// Version and Compiler are as stated. Packaged builds often state a wrong number.
	Version, Compiler string
	// Fork names the line that it is of, and is empty for llama.cpp itself and for what behaves like it.
	Fork string
	// Devices are the GPUs that the build lists.
	Devices []Device
	// Backends are the GPU backends that it was built with, whether or not they found a device.
	Backends []string
	// Complaint is what a GPU backend said on failing to start, if anything.
	Complaint string
	// Configs are the files of settings that it reads unasked.
	Configs []string

	// timeout is the longest silence that is not a hang.
	timeout time.Duration
	flags   help
	dialect *dialect
	// quiet is set for builds that log placement only at -lv 4. On the others that level logs every token.
	quiet bool
}

// minStartTime allows for loading large GPU libraries from a cold disk, however short the plan's timeout.
const minStartTime = 30 * time.Second

// Inspect learns a build's flags, version and devices, and loads the small
// trial model once to see how it logs. The error is a *Failure if the program
// cannot even list its flags.
func Inspect(ctx context.Context, b Build, trial *gguf.Model, timeout time.Duration) (*Engine, error) {
	e := &Engine{Build: b, timeout: timeout}
	if b.Remote != nil {
		e.dialect, e.Version = mainline, b.Remote.version
		return e, nil
	}
	if err := e.readHelp(ctx); err != nil {
		return nil, err
	}
	if err := e.readVersion(ctx); err != nil {
		return nil, err
	}
	if e.flags.has("--list-devices") {
		listing, err := e.ask(ctx, "--list-devices")
		if err != nil {
			return nil, err
		}
		e.takeDevices(parseDevices(listing), listing)
	}
	return e, e.tryLoad(ctx, trial)
}

func (e *Engine) ask(ctx context.Context, args ...string) (string, error) {
	return e.run(ctx, max(e.timeout, minStartTime), e.Server, slices.Concat(e.Subcommand(), args)...)
}

func (e *Engine) readHelp(ctx context.Context) error {
	text, err := e.ask(ctx, "--help")
	e.flags = parseHelp(text)
	e.dialect = dialectOf(e.flags)
	switch e.Fork = e.dialect.fork; {
	case e.Fork != "":
		return nil // It exits with 1 after its help.
	case err == nil && !e.flags.has("--list-devices"):
		return fmt.Errorf("%s does not answer --help as a llama-server of 2025 or later does", e.Server)
	}
	return err
}

var versionLine = regexp.MustCompile(`version: ([^\r\n]+)\s+built with ([^\r\n]+)`)

// readVersion also has the engine check the arguments that the trial model will not get.
func (e *Engine) readVersion(ctx context.Context) error {
	text, err := e.ask(ctx, "--version")
	if m := versionLine.FindStringSubmatch(text); m != nil {
		e.Version, e.Compiler = m[1], m[2]
	}
	if own, _ := e.sortArgs(e.Args, describesModel); err == nil && own != nil {
		_, err = e.ask(ctx, append(own, "--version")...)
		if failure, ok := errors.AsType[*Failure](err); ok {
			return badArguments(failure)
		}
	}
	return err
}

func badArguments(f *Failure) error { return fmt.Errorf("%s; correct the build's args", f.Cause) }

func (e *Engine) takeDevices(devices []Device, listing string) {
	if e.Image != nil {
		listing += "\n" + e.Image.Backend
	}
	e.Devices, e.Backends, e.Complaint = devices, findBackends(e.Files(), listing), backendComplaint.FindString(listing)
}

var configLine = regexp.MustCompile(`using config file: ([^\r\n]+)`)

// tryLoad finds whether the build hides its load lines, which neither its help nor its version tells.
// A build that has no list of its devices names them here.
func (e *Engine) tryLoad(ctx context.Context, trial *gguf.Model) error {
	settings, listed := Settings{Model: trial, Builtin: true, Ctx: 256, Options: map[string]string{"threads": "1"}}, e.flags.has("--list-devices")
	if listed {
		settings.Options["device"] = "none"
	}
	var log strings.Builder
	s, err := e.Start(ctx, settings, &log)
	var failure *Failure
	switch {
	case err == nil:
		s.Stop()
		e.quiet = s.Placement == nil
	case !errors.As(err, &failure):
		return err
	case failure.Kind == BadArguments:
		return badArguments(failure)
	default:
		// The cells will meet the same failure and record it, unless it comes and goes.
		e.quiet = !failure.sawLoad
	}
	if !listed {
		e.takeDevices(openedDevices(log.String()), log.String())
	}
	for _, m := range configLine.FindAllStringSubmatch(colourCode.ReplaceAllString(log.String(), ""), -1) {
		if !slices.Contains(e.Configs, m[1]) && e.IsLocal() {
			e.Configs = append(e.Configs, m[1])
		}
	}
	return nil
}

// Notes returns what a user should know of the build before trusting its figures.
func (e *Engine) Notes() []string {
	if e.Remote != nil {
		return e.Remote.limits()
	}
	notes := slices.Clone(e.dialect.limits)
	if e.Version == "" {
		notes = append(notes, "Its version is unknown, as its answer to --version could not be read.")
	}
	if e.Configs != nil {
		notes = append(notes, fmt.Sprintf("It also takes settings from %s, wherever no flag overrules them.", strings.Join(e.Configs, " and ")))
	}
	if own := e.ModelArgs(); own != nil {
		notes = append(notes, "The built-in models run without what describes your own: "+strings.Join(RedactArgs(own), " "))
	}
	return notes
}

// BenchFlashAttn returns "on", "off" or "auto" for the flash attention that the build's llama-bench,
// or else its server, uses by default. It is empty if the help does not say.
func (e *Engine) BenchFlashAttn(ctx context.Context) string {
	flags := e.flags
	if program, args, ok := e.tool("bench"); ok {
		text, _ := e.run(ctx, minStartTime, program, append(args, "--help")...) // One that does not run says nothing.
		flags = parseHelp(text)
	}
	value, _ := onOffAuto(flags.standard("-fa"))
	return value
}
