package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
)

// ErrNoTool means that a build does not ship a program.
var ErrNoTool = errors.New("the build does not ship it")

// A ToolRun is one of llama.cpp's other programs, such as llama-completion, set up as a server would be.
type ToolRun struct {
	build   Build
	program string
	lead    []string
	flags   help
	// Args are those for the settings, without the model.
	Args  []string
	model string
}

// ToolRun prepares the program llama-NAME for the settings. Of the build's own arguments, it gets those that it knows.
func (e *Engine) ToolRun(ctx context.Context, name string, s Settings) (*ToolRun, error) {
	t := &ToolRun{build: e.buildFor(s), model: s.Model.Files[0]}
	var shipped bool
	if t.program, t.lead, shipped = e.tool(name); !shipped {
		return nil, ErrNoTool
	}
	text, err := t.build.run(ctx, minStartTime, t.program, slices.Concat(t.lead, []string{"--help"})...)
	if t.flags = parseHelp(text); !t.flags.has("-ngl") {
		return nil, errors.Join(ErrNoTool, err)
	}
	args, err := e.optionsArguments(s.InForce())
	t.Args = t.Known(slices.Concat([]string{"-ngl", strconv.Itoa(s.NGL)}, args, e.ifKnown("--fit", "off"), t.build.Args)...)
	return t, err
}

// Known returns those of the flags that the program has, with their values.
func (t *ToolRun) Known(args ...string) (known []string) {
	for _, flag := range eachFlag(args) {
		if t.flags.has(flag[0]) {
			known = append(known, flag...)
		}
	}
	return known
}

// Run runs the program to its end, with more arguments, and copies all that it prints to out.
func (t *ToolRun) Run(ctx context.Context, out io.Writer, more ...string) error {
	_, err := t.build.runInto(ctx, out, shaderTime, t.program, slices.Concat(t.lead, []string{"-m", t.model}, t.Args, more)...)
	return err
}

// TestOps runs test-backend-ops for one operation on one device, and copies all that it prints to out. params is a pattern for its cases.
func (b Build) TestOps(ctx context.Context, out io.Writer, device, op, params string) error {
	program, shipped := b.beside("test-backend-ops")
	if !shipped {
		return ErrNoTool
	}
	_, err := b.runInto(ctx, out, shaderTime, program, "test", "-b", device, "-o", op, "-p", params)
	return err
}
