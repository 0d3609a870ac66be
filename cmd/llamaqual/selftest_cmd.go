package main

import (
	"context"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/matrix"
)

type selftestCmd struct {
	jobFlags  `embed:""`
	Model     []string `short:"m" sep:"none" placeholder:"MODEL" help:"Check a slice of this model in place of the built-in ones: a file, a glob, hf:OWNER/REPO[:QUANT] or ollama:NAME."`
	Full      bool     `help:"Cover more quants, caches, lengths and workloads."`
	PrintPlan bool     `help:"Print the plan as TOML, to start your own from, and run nothing."`
	Reference string   `placeholder:"BUILD|RUN" help:"Whose numbers are trusted (default: each build on the CPU)."`
}

func (selftestCmd) Help() string {
	return examples(
		"llamaqual selftest --build ~/llama.cpp/build",
		"llamaqual selftest --build latest",
		"llamaqual selftest --build latest -m hf:ggml-org/gpt-oss-120b-GGUF",
		"llamaqual selftest --build release=builds/b9000 --build nightly=builds/tonight --reference release --full",
		"llamaqual selftest --print-plan > mine.toml")
}

func (s *selftestCmd) Run(ctx context.Context, c console) error {
	plan := &matrix.Plan{}
	s.terse = true
	s.apply(ctx, c, plan)
	for i, model := range s.Model {
		plan.AddModel(model)
		plan.Models[i].Slice = true
	}
	display := newDisplay(c.err, false)
	m, err := expand(ctx, plan, display)
	if err == nil {
		display.during(inspecting, func() { err = bench.MakeSelftest(ctx, m, s.Full) })
	}
	if err != nil {
		return err
	}
	if earlier := storedPlan(s.Out); s.Resume && earlier != nil {
		plan.KeepCells(earlier)
	}
	if (ruleFlags{Reference: s.Reference}).apply(plan); !s.PrintPlan {
		return s.carryOut(ctx, c, plan, bench.Options{})
	}
	if s.AllowSoftware {
		plan.AllowSoftware()
	}
	return plan.WriteTOML(c.out)
}
