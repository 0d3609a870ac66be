// Package preflight readies what a run works on: it makes missing quants,
// has each build recite on the probe, and reads the stack that it runs on.
//
// A later or a fork's quant may be meant for other processors or shapes, so it is first tried on the CPU of the build that
// made it. If that crashes or writes garbage, its cells are skipped with the cause.
package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Prober runs the probe for the builds of a set.
type Prober struct {
	Set  *target.Set
	Host *instance.Host
	// drafts are the quants that are being made ahead.
	drafts map[*target.Model]draft
}

// Probe has a build recite before anything else, and records its stack while it runs.
func (p Prober) Probe(ctx context.Context, b *target.Build) error {
	if b.Record.Stack = describeStack(p.Set, b); b.Remote != nil {
		b.Probed = p.cell(b) // It has only its own model.
		return nil
	}
	p.Host.Say("probing %s", b.Name)
	c := p.cell(b)
	err := p.run(ctx, c, p.readStack)
	if err == nil && c.Seen.Last().Failure != nil && c.Seen.Last().Failure.Kind == engine.Declined {
		// A setting that the engine declines costs only the cells that have it.
		b.PlainProbe = true
		c = p.cell(b)
		err = p.run(ctx, c, p.readStack)
	}
	if err != nil {
		return err
	}
	if b.Probed = c; len(c.GPUs()) == 0 {
		b.ProbedCPU = c
	}
	cells := p.Set.CellsOf(b, nil)
	if b.Dead == nil || len(cells) == 0 {
		addFindings(b, Findings(c))
	}
	if slices.ContainsFunc(cells, func(c *target.Cell) bool { _, given := c.Spec.Layers(); return !given && c.NGL == 0 }) {
		b.Record.Notes = append(b.Record.Notes, "It lists no GPU, so it ran on the CPU.")
	}
	return nil
}

// cell returns a cell for the probe that takes the same path through the build as the cell with its highest offload.
func (p Prober) cell(b *target.Build) *target.Cell {
	settings := map[string]string{}
	if cells := p.Set.CellsOf(b, nil); len(cells) > 0 {
		highest := slices.MaxFunc(cells, func(a, b *target.Cell) int { return a.NGL - b.NGL })
		for _, key := range []string{"device", "flash_attn", "split_mode", "main_gpu", "threads"} {
			if value := highest.Spec.Settings[key]; value != "" && (key == "device" || !b.PlainProbe) {
				settings[key] = value
			}
		}
		if highest.NGL == 0 {
			settings["ngl"] = "0"
		} else if highest.Spec.Settings["ngl"] != "" {
			settings["ngl"] = "all"
		}
	}
	c := p.newCell(b, settings)
	if c.NoGPU != "" {
		// The cells report that. The probe can still vouch for the rest of the build.
		return p.newCell(b, engine.OnCPU())
	}
	return c
}

// CellOf returns a new cell like the one in which the build's probe gave a finding.
func (p Prober) CellOf(b *target.Build, f results.Finding) *target.Cell {
	if strings.HasPrefix(f.Detail, onTheCPU) {
		return p.newCell(b, engine.OnCPU())
	}
	return p.cell(b)
}

func (p Prober) newCell(b *target.Build, settings map[string]string) *target.Cell {
	plain := *b.Build
	plain.Options = maps.Clone(b.Options)
	maps.Copy(plain.Options, settings)
	for _, key := range []string{"ctx", "cache_type_k", "cache_type_v"} {
		delete(plain.Options, key)
	}
	spec := matrix.Cell{Build: &plain, File: p.Set.Probe.ModelFile, Settings: settings, Prompt: workload.Probe.Length, Gen: workload.Probe.Gen}
	c := p.Set.NewCell(spec, b, p.Set.Probe)
	c.Rules = c.Rules.OneOff()
	return c
}

// run makes the probe's one request in a process of its own. then, if not nil, is called before that ends.
func (p Prober) run(ctx context.Context, c *target.Cell, then func(*instance.Server) error) error {
	c.Seen.Measured = true
	l := instance.For(c, evidence.Measuring, c.Sized(c.Length()+c.Spec.Gen))
	l.Probe = true
	return p.Host.With(ctx, l, c.Seen, func(s *instance.Server) error {
		if err := workload.Probe.Recite(ctx, s, c); err != nil || then == nil {
			return err
		}
		return then(s)
	})
}

// Findings returns those of a probe's cell.
func Findings(c *target.Cell) []results.Finding { return judge.Probe(c.Seen, c.Rules) }

// addFindings keeps those from before a resumption, without repeating them.
func addFindings(b *target.Build, findings []results.Finding) {
	for _, f := range findings {
		if !slices.ContainsFunc(b.Record.Findings, func(had results.Finding) bool { return had.Detail == f.Detail }) {
			b.Record.Findings = append(b.Record.Findings, f)
		}
	}
}

// onTheCPU starts the detail of a finding from the probe that vets a build as its own reference. Stored runs tell the two probes apart by it.
const onTheCPU = "on the CPU, "

// Vouches reports whether the build recites on the probe, on its CPU or else on its own devices.
// If that takes a process, makeWay is called first.
func (p Prober) Vouches(ctx context.Context, b *target.Build, onCPU bool, makeWay func()) (bool, error) {
	if !onCPU {
		return b.Stuck == "" && sound(b.Probed), nil
	}
	if b.ProbedCPU == nil {
		makeWay()
		c := p.newCell(b, engine.OnCPU())
		if err := p.run(ctx, c, nil); err != nil {
			return false, err
		}
		findings := Findings(c)
		for i := range findings {
			findings[i].Detail = onTheCPU + findings[i].Detail
		}
		b.ProbedCPU = c
		addFindings(b, findings)
	}
	return sound(b.ProbedCPU), nil
}

// sound reports whether the probe recited, wherever it ran.
func sound(c *target.Cell) bool {
	return !slices.ContainsFunc(Findings(c), func(f results.Finding) bool { return f.Check != judge.Placement })
}

// Recheck runs the probe again after a cell has failed. If that goes wrong too, the
// device is taken to be stuck, and later cells would only repeat the finding.
func (p Prober) Recheck(ctx context.Context, failed *target.Cell) error {
	b := failed.Build
	if b.Remote != nil || slices.ContainsFunc(Findings(b.Probed), func(f results.Finding) bool { return f.Verdict == results.Corrupt }) {
		return nil // It was wrong from the start, and the matrix will show where.
	}
	again := p.cell(b)
	if err := p.run(ctx, again, nil); err != nil {
		return err
	}
	if !sound(again) || again.Seen.Last().Misplaced() && !b.Probed.Seen.Last().Misplaced() {
		b.Stuck = fmt.Sprintf("after %s failed, so did the probe in a fresh process: %s", failed.Spec.Key(), results.Worst(Findings(again)).Detail)
	}
	return nil
}
