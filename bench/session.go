package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A session is one engine process with one model file loaded.
type session struct {
	*engine.Server
	job      *Job
	build    *build
	model    *model
	settings engine.Settings
	log      *os.File
	// record describes the process for the cells that it serves.
	record results.Engine
}

// open starts an engine, with its log in the run's folder.
func (j *Job) open(ctx context.Context, b *build, m *model, settings engine.Settings) (s *session, err error) {
	if b.dead != nil {
		return nil, b.dead
	}
	command, err := b.engine.Command(settings)
	if err != nil {
		return nil, err
	}
	s = &session{job: j, build: b, model: m, settings: settings}
	name := fmt.Sprintf("logs/%s-%s-%s-%s.log", time.Now().Format("20060102-150405.000"), b.Name, m.Name, m.Quant)
	s.record = results.Engine{Command: engine.RedactArgs(command), Options: settings.InForce(), Ctx: settings.Number("ctx"), Log: name}
	if s.log, err = j.folder.Log(name); err != nil {
		return nil, err
	}
	fmt.Fprintln(s.log, strings.Join(s.record.Command, " "))
	var log io.Writer = s.log
	if j.options.Echo != nil {
		log = io.MultiWriter(s.log, j.options.Echo)
	}
	if err = j.journal.enter(s.step(s.record.Ctx)); err == nil {
		s.Server, err = b.engine.Start(ctx, settings, log)
		j.journal.survived(s.step(s.record.Ctx))
	}
	if err != nil {
		s.log.Close()
		return nil, err
	}
	s.record.LoadMS = float64(s.LoadTime.Microseconds()) / 1000
	if p := s.Placement; p != nil {
		s.record.Placement = &results.Placement{Offloaded: p.Offloaded, Buffers: p.Buffers}
		if p.FlashAttn != "" {
			s.record.Options["flash_attn"] = p.FlashAttn
		}
	}
	if m.book == nil {
		if m.book, err = recital.NewBook(ctx, s, m.GGUF, m.hash); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

// Generate makes a request, unless that has brought the machine down before.
func (s *session) Generate(ctx context.Context, request engine.Request) (engine.Reply, error) {
	step := s.step(request)
	if err := s.job.journal.enter(step); err != nil {
		return engine.Reply{}, err
	}
	defer s.job.journal.survived(step)
	return s.Server.Generate(ctx, request)
}

func (s *session) step(what any) step {
	load := cache.Key(s.build.Name, s.model.hash, arithmetic(s.build, s.settings), s.settings.Slots)
	return step{Load: load, Work: cache.Key(load, what), Routine: s.model == s.job.probe}
}

// close may be called on a nil session.
func (s *session) close() {
	if s != nil {
		s.Stop()
		s.log.Close()
	}
}

// checkPlacement holds what the engine did against what the cell asked for, and reports whether the cell should run.
func (s *session) checkPlacement(c *cell) bool {
	if asked, got := s.settings.InForce()["flash_attn"], s.record.Options["flash_attn"]; asked != got {
		c.note("flash_attn = %s was asked for, and the engine made it %s", asked, got)
	}
	if s.settings.NGL == 0 {
		return true
	}
	if s.Placement == nil {
		c.find(results.Error, "placement", "the engine's log does not say where the weights went; remove any args that silence it")
		return true
	}
	software, shortfall := s.build.refuseSoftware(s.Placement.Holders()), s.Shortfall()
	if software == "" && shortfall != "" && s.Placement.Offloaded >= c.Record.NGL && c.model.Builtin != "" && c.model.quantized() {
		// The engine keeps on the CPU the types that a backend has no kernels for, as Vulkan has none for TQ1_0.
		// A sweep over all types must expect that; a user's own model was still not run where it was asked to.
		c.find(results.Skipped, "placement", "the backend does not take this quant: %s", shortfall)
		return false
	}
	for _, why := range []string{shortfall, software} {
		if why != "" {
			c.find(results.Fallback, "placement", "%s", why)
			return false
		}
	}
	return true
}
