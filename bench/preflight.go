package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// The probe's prompt is ragged, and long enough for a backend's large-batch kernels.
const (
	preflightPrompt = 273
	preflightGen    = 24
)

// preflight has a build recite on the probe before anything else, and records its stack while it runs.
func (j *Job) preflight(ctx context.Context, b *build) (err error) {
	j.meter.doing("probing %s", b.Name)
	b.record.Stack = j.describeStack(b)
	if err := hashInto(b.record.Stack.Files, b.Files()); err != nil {
		return err
	}
	readStack := func(s *session) error { return j.readStack(s, &b.record.Stack) }
	b.probed, err = j.runProbe(ctx, j.probeCell(b), readStack)
	if err == nil && results.Worst(b.probed.Record.Findings).Check == string(engine.Declined) {
		// A setting that the engine declines costs only the cells that have it.
		b.plainProbe = true
		b.probed, err = j.runProbe(ctx, j.probeCell(b), readStack)
	}
	if err != nil {
		return err
	}
	if !j.usesGPU(b.probed) {
		b.probedCPU = b.probed
	}
	if b.dead == nil || len(j.cellsOf(b, nil)) == 0 {
		b.addFindings(probeFindings(b.probed))
	}
	onCPU := func(c *cell) bool { _, given := c.Layers(); return !given && c.Record.NGL == 0 }
	if slices.ContainsFunc(j.cellsOf(b, nil), onCPU) {
		b.record.Notes = append(b.record.Notes, "It lists no GPU, so it ran on the CPU.")
	}
	return nil
}

// probeCell returns a cell for the probe that takes the same path through the build as the cell with its highest offload.
func (j *Job) probeCell(b *build) *cell {
	settings := map[string]string{}
	if cells := j.cellsOf(b, nil); len(cells) > 0 {
		highest := slices.MaxFunc(cells, func(a, b *cell) int { return a.Record.NGL - b.Record.NGL })
		for _, key := range []string{"device", "flash_attn", "split_mode", "main_gpu", "threads"} {
			if value := highest.Settings[key]; value != "" && (key == "device" || !b.plainProbe) {
				settings[key] = value
			}
		}
		if highest.Record.NGL == 0 {
			settings["ngl"] = "0"
		} else if highest.Settings["ngl"] != "" {
			settings["ngl"] = "all"
		}
	}
	c := j.newProbeCell(b, settings)
	if c.fallback != "" {
		// The cells report that. The probe can still vouch for the rest of the build.
		return j.newProbeCell(b, engine.OnCPU())
	}
	return c
}

func (j *Job) newProbeCell(b *build, settings map[string]string) *cell {
	plain := *b.Build
	plain.Options = maps.Clone(b.Options)
	maps.Copy(plain.Options, settings)
	for _, key := range []string{"ctx", "cache_type_k", "cache_type_v"} {
		delete(plain.Options, key)
	}
	spec := matrix.Cell{Build: b.Build, File: j.probe.ModelFile, Settings: settings, Prompt: preflightPrompt, Gen: preflightGen}
	c := j.newCell(spec)
	c.Build = &plain
	c.Record.NGL, c.fallback = j.offload(b, c.Cell)
	return c
}

func (j *Job) usesGPU(c *cell) bool {
	// With no layer offloaded, large batches still go to the GPU.
	gpus, _ := c.build.gpus(c.Options()["device"])
	return len(gpus) > 0
}

// runProbe makes the probe's one request in a process of its own. then, if not nil, is called before that ends.
func (j *Job) runProbe(ctx context.Context, c *cell, then func(*session) error) (*cell, error) {
	c.Measured = true
	s, err := j.open(ctx, c.build, c.model, j.sized(c, preflightPrompt+preflightGen))
	if err != nil {
		return c, c.absorb(err)
	}
	defer s.close()
	p, err := c.model.book.Prompt(ctx, s, recital.Spec{Length: preflightPrompt, Known: preflightGen, Place: recital.Early})
	if err != nil {
		return c, c.absorb(err)
	}
	x, err := s.recital(ctx, c, "probe", p, preflightGen)
	if err == nil {
		x.Request.Odds = true
		err = s.askFor(ctx, c, x)
	}
	if err == nil && then != nil {
		err = then(s)
	}
	return c, c.absorb(err)
}

// addFindings keeps those from before a resumption, without repeating them.
func (b *build) addFindings(findings []results.Finding) {
	for _, f := range findings {
		if !slices.ContainsFunc(b.record.Findings, func(had results.Finding) bool { return had.Detail == f.Detail }) {
			b.record.Findings = append(b.record.Findings, f)
		}
	}
}

func probeFindings(c *cell) []results.Finding {
	findings := c.result().Findings
	for i, f := range findings {
		if f.Verdict == results.Skipped {
			// Whatever cannot run a model of a few megabytes is in no state to be judged.
			findings[i].Verdict = results.Error
		}
	}
	return findings
}

// recheck runs the probe again after a failed cell. If that fails too, the
// device is taken to be stuck, and later cells would only repeat the finding.
func (j *Job) recheck(ctx context.Context, failedCell *cell) error {
	b := failedCell.build
	if results.Worst(failedCell.Record.Findings).Verdict == results.Skipped {
		return nil
	}
	if results.Worst(probeFindings(b.probed)).Verdict == results.Corrupt {
		return nil // It was wrong from the start, and the matrix will show where.
	}
	again, err := j.runProbe(ctx, j.probeCell(b), nil)
	if f := results.Worst(probeFindings(again)); err == nil && f.Verdict != results.Pass {
		b.stuck = fmt.Sprintf("after %s failed, so did the probe in a fresh process: %s", failedCell.Record.Key, f.Detail)
	}
	return err
}
