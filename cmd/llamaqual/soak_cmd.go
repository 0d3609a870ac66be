package main

import (
	"context"
	"fmt"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results/report"
)

type soakCmd struct {
	Plan           string   `arg:"" optional:"" help:"A TOML plan, for its builds and any models."`
	Model          []string `short:"m" sep:"none" placeholder:"MODEL" help:"Load this model in place of generated weights: a GGUF file, hf:OWNER/REPO or ollama:NAME."`
	For            string   `default:"10m" placeholder:"TIME" help:"How long to keep the load up (default 10m)."`
	Memory         string   `placeholder:"N%|SIZE" help:"How much of each GPU's free memory to fill (default 90%; less of the host's)."`
	MaxTemperature *float64 `placeholder:"°C" help:"Stop, and exit 3, once a GPU is this hot (default: the card's own limit)."`
	commonFlags    `embed:""`
}

func (soakCmd) Help() string {
	return examples(
		"llamaqual soak --build latest",
		"llamaqual soak --build ~/llama.cpp/build --for 8h --max-temperature 85",
		"llamaqual soak --build ~/llama.cpp/build -m model.gguf")
}

func (s *soakCmd) order() (order matrix.SoakOrder, err error) {
	if t := s.MaxTemperature; t != nil {
		if order.MaxTemperature = *t; !(*t >= 1 && *t <= 150) {
			return order, fmt.Errorf("--max-temperature cannot be %g; give degrees Celsius, from 1 to 150", *t)
		}
	}
	order.Memory = s.Memory
	order.For, err = matrix.ParseSoakTime(s.For)
	return order, err
}

func (s *soakCmd) Run(ctx context.Context, c console) error {
	order, err := s.order()
	if err == nil {
		err = checkFormat(&s.Format, report.Formats()...)
	}
	plan, job := &matrix.Plan{}, jobFlags{commonFlags: s.commonFlags}
	if err == nil && s.Plan != "" {
		plan, err = matrix.Read(s.Plan)
	}
	if err != nil {
		return err
	}
	job.apply(ctx, c, plan)
	for _, model := range s.Model {
		plan.AddModel(model)
	}
	order.OwnModels = len(plan.Models) > 0
	m, err := expand(ctx, plan, newDisplay(c.err, false))
	if err != nil {
		return err
	}
	if err := bench.MakeSoak(ctx, m, order); err != nil {
		return err
	}
	if size := plan.Soak.Ballast; size > 0 {
		fmt.Fprintln(c.err, "readying", show.Size(size), "of generated weights, which a device may load several times")
	}
	return job.carryOut(ctx, c, plan, bench.Options{})
}
