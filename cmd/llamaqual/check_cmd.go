package main

import (
	"os"
	"slices"

	"github.com/llamaqual/llamaqual/bench/saved"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
)

type checkCmd struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Text, saved server replies, or JSON Lines with id, prompt and text. Default, or -: standard input."`
	Format string   `default:"text" help:"text or jsonl."`
}

func (checkCmd) Help() string {
	return "It exits with 1 if any output is corrupt.\n\n" +
		examples("llamaqual check reply.json", "llamaqual check outputs.jsonl --format jsonl", "llama-completion -m model.gguf -p Hello | llamaqual check")
}

func (cmd *checkCmd) Run(c console) (code error) {
	if err := checkFormat(&cmd.Format, "text", "jsonl"); err != nil {
		return err
	}
	if len(cmd.Files) == 0 {
		cmd.Files = []string{"-"}
	}
	for _, file := range cmd.Files {
		checked, err := checkFile(c, file)
		if err := show.Checked(c.out, checked, cmd.Format == "jsonl"); err != nil {
			return err
		}
		if err != nil {
			c.complain(err)
			code = badInput
		} else if code == nil && slices.ContainsFunc(checked, func(r saved.Result) bool { return len(r.Findings) > 0 }) {
			code = rejected
		}
	}
	return code
}

func checkFile(c console, file string) ([]saved.Result, error) {
	if file == "-" {
		return saved.Check("stdin", c.in)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return saved.Check(file, f)
}
