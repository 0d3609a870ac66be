package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results/report"
)

type devicesCmd struct {
	Build   string `placeholder:"PATH" help:"Also show which GPU each of this build's names (CUDA0, Vulkan1) is."`
	Offline bool   `help:"Download nothing, and use the cache."`
	Format  string `default:"table" help:"table or json."`
}

func (devicesCmd) Help() string {
	return examples("llamaqual devices", "llamaqual devices --build ~/llama.cpp/build --format json")
}

func (d *devicesCmd) Run(ctx context.Context, c console) error {
	if err := checkFormat(&d.Format, "table", "json"); err != nil {
		return err
	}
	if d.Build == "" {
		return survey(ctx, c, engine.Build{}, d.Format)
	}
	// This flag takes no NAME=, so a folder may have that sign in its name.
	if _, err := os.Lstat(d.Build); err == nil && !filepath.IsAbs(d.Build) {
		d.Build = "./" + d.Build
	}
	plan := &matrix.Plan{}
	(&jobFlags{commonFlags: commonFlags{Build: []string{d.Build}, Offline: d.Offline}}).apply(ctx, c, plan)
	return listDevices(ctx, c, plan, d.Format)
}

func listDevices(ctx context.Context, c console, plan *matrix.Plan, format string) error {
	m, err := expand(ctx, plan, newDisplay(c.err, false))
	if err != nil {
		return err
	}
	for _, b := range m.Builds {
		if err := survey(ctx, c, engine.Build{Server: b.Server, Env: b.Env, Image: b.Image}, format); err != nil {
			return err
		}
	}
	return nil
}

func survey(ctx context.Context, c console, build engine.Build, format string) error {
	machine, err := bench.SurveyBuild(ctx, build)
	if err != nil {
		return err
	} else if format == "json" {
		return report.JSON(c.out, machine)
	}
	return show.Machine(c.out, machine)
}
