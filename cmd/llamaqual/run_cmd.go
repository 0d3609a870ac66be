package main

import (
	"context"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/matrix"
)

type runCmd struct {
	Plan   string   `arg:"" optional:"" help:"A TOML plan. Flags add to it or replace its keys."`
	Model  []string `short:"m" sep:"none" placeholder:"MODEL" help:"A GGUF file, a glob, hf:OWNER/REPO, ollama:NAME:TAG, or probe (the default)."`
	Server []string `sep:"none" placeholder:"[NAME=]URL" help:"A server that is already running, with any key in LLAMAQUAL_API_KEY. -m then names its model."`
	Quants []string `aliases:"quant" placeholder:"TYPE" help:"Quants to run; missing ones are made and cached."`

	jobFlags  `embed:""`
	axisFlags `embed:"" group:"Matrix (each takes a comma list):"`
	ruleFlags `embed:"" group:"Judging:"`

	After afterFlags `embed:"" group:"After the verdict:"`
}

func (runCmd) Help() string {
	return examples(
		"llamaqual run --build ~/llama.cpp/build -m model.gguf --ngl 0,50%,all --prompt 512,8192",
		"llamaqual run --build old=builds/b9000 --build new=builds/b9222 --baseline old -m 'models/*.gguf'",
		"llamaqual run nightly.toml --out runs/tonight")
}

func (r *runCmd) Run(ctx context.Context, c console) (err error) {
	plan := &matrix.Plan{}
	if r.Plan != "" {
		plan, err = matrix.Read(r.Plan)
	} else if r.Resume && r.Out != "" && r.Build == nil && r.Server == nil && r.Model == nil {
		plan, err = r.recall()
	}
	if err != nil {
		return err
	}
	r.jobFlags.apply(ctx, c, plan)
	for _, server := range r.Server {
		plan.AddServer(server)
	}
	for _, model := range r.Model {
		plan.AddModel(model)
	}
	if r.Quants != nil {
		plan.SetQuants(r.Quants)
	}
	r.axisFlags.apply(plan)
	r.ruleFlags.apply(plan)
	r.triaging = r.After.Triage
	ending := r.carryOut(ctx, c, plan, bench.Options{})
	return r.After.follow(ctx, c, r.Out, ending)
}
