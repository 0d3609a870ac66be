package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/matrix/starter"
	"github.com/llamaqual/llamaqual/results/report"
)

type initCmd struct {
	Build []string `sep:"none" placeholder:"[NAME=]PATH" help:"A llama.cpp build (default: those on PATH and below this folder)."`
	Model []string `short:"m" sep:"none" placeholder:"MODEL" help:"A GGUF file or a glob, to run beside the probe (default: those below this folder)."`
	Out   string   `default:"plan.toml" placeholder:"FILE" help:"The new file to write (default: plan.toml)."`
}

func (initCmd) Help() string {
	return examples("llamaqual init", "llamaqual init --build nightly=builds/tonight -m 'models/*.gguf' --out nightly.toml")
}

func (cmd *initCmd) Run(ctx context.Context, c console) error {
	if _, err := os.Lstat(cmd.Out); err == nil {
		return fmt.Errorf("%s exists, and init overwrites nothing; name a new file with --out", cmd.Out)
	}
	request := starter.Request{Builds: cmd.Build, Models: cmd.Model, Dir: ".", File: cmd.Out, Host: thisHost(ctx, c)}
	for _, gpu := range devices.Discover(ctx).Devices {
		if gpu.Integrated {
			gpu.MemoryBytes += gpu.GTTBytes
		}
		if !gpu.Software {
			request.GPUs = append(request.GPUs, starter.GPU{Name: gpu.Name, MemoryBytes: gpu.MemoryBytes})
		}
	}
	var plan bytes.Buffer
	if err := starter.Write(ctx, &plan, request); err != nil {
		return err
	}
	f, err := os.OpenFile(cmd.Out, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = plan.WriteTo(f)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(cmd.Out))
	}
	_, err = fmt.Fprintf(c.out, "Wrote %s. Look it over, then: llamaqual run %s\n", report.Plain(cmd.Out), report.Plain(shellescape.Quote(cmd.Out)))
	return err
}
