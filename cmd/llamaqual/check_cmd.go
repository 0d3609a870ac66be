package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/llamaqual/llamaqual/bench/saved"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/matrix"
)

type checkCmd struct {
	Files   []string `arg:"" optional:"" name:"file" help:"Text, a copy of a terminal, saved server replies, or JSON Lines with id, prompt and text. Default, or -: standard input."`
	Model   string   `short:"m" placeholder:"MODEL" help:"Also have this model score the text, on the CPU: a GGUF file, hf:OWNER/REPO or ollama:NAME:TAG."`
	Build   string   `placeholder:"PATH" help:"The llama.cpp build that runs it, in any form that run takes (default: llama-server on PATH)."`
	Offline bool     `help:"Download nothing, and use the cache."`
	Format  string   `default:"text" help:"text or jsonl."`
}

func (checkCmd) Help() string {
	return "It exits with 1 if any output is corrupt.\n\n" +
		examples("llamaqual check reply.json", "llamaqual check outputs.jsonl --format jsonl", "llama-completion -m model.gguf -p Hello | llamaqual check",
			"llamaqual check reply.txt -m model.gguf --build ~/llama.cpp/build")
}

// A checker judges the outputs in one file.
type checker func(name string, r io.Reader) ([]saved.Result, error)

func (cmd *checkCmd) Run(c console, catchSignals signalCatcher) error {
	if err := checkFormat(&cmd.Format, "text", "jsonl"); err != nil {
		return err
	}
	if len(cmd.Files) == 0 {
		cmd.Files = []string{"-"}
	}
	if cmd.Model == "" && cmd.Build != "" {
		return errors.New("--build needs a model to score the text with; add -m MODEL")
	} else if cmd.Model == "" {
		return cmd.checkAll(c, saved.Check)
	}
	ctx := catchSignals()
	trusted, err := cmd.startEngine(ctx, c)
	if err != nil {
		return err
	}
	defer trusted.Close()
	return cmd.checkAll(c, func(name string, r io.Reader) ([]saved.Result, error) { return trusted.Check(ctx, name, r) })
}

func (cmd *checkCmd) startEngine(ctx context.Context, c console) (*saved.Trusted, error) {
	flags, plan := jobFlags{commonFlags: commonFlags{Offline: cmd.Offline}}, &matrix.Plan{}
	if cmd.Build != "" {
		flags.Build = []string{cmd.Build}
	}
	flags.apply(ctx, c, plan)
	plan.AddModel(cmd.Model)
	m, err := expand(ctx, plan, newDisplay(c.err, false))
	if err != nil {
		return nil, err
	}
	return saved.Trust(ctx, m)
}

func (cmd *checkCmd) checkAll(c console, check checker) (code error) {
	for _, file := range cmd.Files {
		checked, err := checkFile(c, file, check)
		if err := show.Checked(c.out, checked, cmd.Format == "jsonl"); err != nil {
			return err
		}
		switch {
		case errors.Is(err, context.Canceled):
			return err
		case err != nil:
			c.complain(err)
			code = badInput
		case code == nil && slices.ContainsFunc(checked, func(r saved.Result) bool { return len(r.Findings) > 0 }):
			code = rejected
		}
	}
	if errors.Is(code, rejected) && cmd.Format == "text" {
		c.suggest(afterCorruptText)
	}
	return code
}

func checkFile(c console, file string, check checker) ([]saved.Result, error) {
	if file == "-" {
		return check("stdin", c.in)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return check(file, f)
}
