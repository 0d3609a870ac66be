package main

import (
	"context"
	"fmt"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results/report"
)

type devicesCmd struct {
	Build  string `placeholder:"PATH" help:"Also show which GPU each of this build's names (CUDA0, Vulkan1) is."`
	Format string `default:"table" help:"table or json."`
}

func (devicesCmd) Help() string {
	return examples("llamaqual devices", "llamaqual devices --build ~/llama.cpp/build --format json")
}

func (d *devicesCmd) Run(ctx context.Context, c console) (err error) {
	if err := checkFormat(&d.Format, "table", "json"); err != nil {
		return err
	}
	server := ""
	if d.Build != "" {
		if server, err = engine.FindServer(d.Build); err != nil {
			return fmt.Errorf("--build: %w", err)
		}
	}
	machine, err := bench.Survey(ctx, server)
	if err != nil {
		return err
	} else if d.Format == "json" {
		return report.JSON(c.out, machine)
	}
	return show.Machine(c.out, machine)
}
