// Package instance runs one engine process: its log, its place in the journal, and its requests.
// Whatever a process does for a cell goes on that cell's record here, with where it ran and how it ended.
package instance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A Host starts the engines of one run.
type Host struct {
	// Folder takes the logs, and Echo, if not nil, a copy.
	Folder  results.Folder
	Echo    io.Writer
	Journal Journal
	// Machine has the GPUs whose counters of errors are followed.
	Machine devices.Inventory
	// Say tells of a step that is starting.
	Say func(format string, args ...any)

	// books lets engines start side by side.
	books sync.Mutex
}

// A Launch describes a process to start.
type Launch struct {
	Build    *target.Build
	Model    *target.Model
	Settings engine.Settings
	// Purpose and Workloads go on the record of the cells that it serves.
	Purpose   evidence.Purpose
	Workloads []string
	// Probe marks the one that vouches for a build, which runs wherever its weights went.
	Probe bool
	// Endless marks one of a soak, whose requests are too many to journal or log. The soak follows the counters itself.
	Endless bool
}

// For returns the launch of a cell's own build and model file.
func For(c *target.Cell, purpose evidence.Purpose, settings engine.Settings) Launch {
	return Launch{Build: c.Build, Model: c.Model, Settings: settings, Purpose: purpose}
}

// With starts an engine, has work use it for one cell, and stops it. The engine's own failure goes on record, and is no error.
func (h *Host) With(ctx context.Context, l Launch, e *evidence.Cell, work func(*Server) error) error {
	s, err := h.Open(ctx, l)
	if err != nil {
		return l.Failed(e, err)
	}
	defer s.Close()
	return s.Serve(e, work)
}

// Failed puts on a cell's record that the engine did not start, and passes any other error on.
func (l Launch) Failed(e *evidence.Cell, err error) error {
	return record(l.enter(e), err)
}

func (l Launch) enter(e *evidence.Cell) *evidence.Launch {
	e.Launches = append(e.Launches, &evidence.Launch{Purpose: l.Purpose, Workloads: l.Workloads, NGL: l.Settings.NGL})
	return e.Last()
}

func record(launch *evidence.Launch, err error) error {
	f := target.AsFailure(err)
	if f == nil {
		return err
	}
	launch.Failure = &evidence.Failure{Kind: f.Kind, Cause: f.Cause, Tail: f.Tail}
	return nil
}

// Verify makes sure that the build and the model file are still those that were hashed.
func (l Launch) Verify() error { return cmp.Or(l.Build.Verify(), l.Model.Verify()) }

// Open starts an engine that is to serve several cells, or none. The caller must close it.
func (h *Host) Open(ctx context.Context, l Launch) (*Server, error) {
	if l.Build.Dead != nil {
		return nil, l.Build.Dead
	}
	s := &Server{Launch: l, journal: &h.Journal, machine: h.Machine}
	if l.Purpose != "" && !l.Endless && l.Build.Remote == nil {
		// Which GPUs it takes is known only once it has loaded, and loading counts too.
		s.audit = devices.StartAudit(h.Machine.Devices)
	}
	err := l.Verify()
	if err == nil {
		err = h.start(ctx, s)
	}
	if err == nil && l.Build.IsLocal() {
		libraries, _ := devices.LoadedLibraries(s.Pid()) // Where they cannot be listed, the stack has none.
		err = cmp.Or(l.Verify(), l.Build.VerifyLibraries(libraries))
	}
	if err == nil {
		err = h.WithBook(func() (err error) {
			if m := l.Model; m.Book == nil {
				m.Book, err = recital.NewBook(ctx, s, m.GGUF, l.modelKey(), m.Edition)
			}
			return err
		})
	}
	if err != nil {
		s.Close()
		// An engine whose files were swapped under it is not to blame.
		return nil, cmp.Or(l.Verify(), err)
	}
	return s, nil
}

// WithBook runs work that uses a model's book, which only one engine may do at a time.
func (h *Host) WithBook(work func() error) error {
	h.books.Lock()
	defer h.books.Unlock()
	return work()
}

// modelKey stands for the model as the build's arguments make it, since they can give it another chat template.
func (l Launch) modelKey() string {
	if served := l.Settings.Served; served != nil {
		return cache.Key(l.Model.Hash, served.Model.Template)
	} else if args := l.Build.Engine.Reshaping(l.Build.Args, l.Build.Env); args != nil && !l.Settings.Builtin {
		return cache.Key(l.Model.Hash, args)
	}
	return l.Model.Hash
}

func (h *Host) start(ctx context.Context, s *Server) error {
	command, err := s.Build.Engine.Command(s.Settings)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("logs/%s-%s-%s-%s.log", time.Now().Format("20060102-150405.000"), s.Build.Name, s.Model.Name, s.Model.Quant)
	s.Record = results.Engine{Command: engine.RedactArgs(command), Options: s.Settings.InForce(), Ctx: s.Settings.Number("ctx"), Log: name}
	if s.Build.Remote != nil {
		s.Record.Options, s.Record.Ctx = nil, s.Settings.Served.Ctx
	}
	if s.log, err = h.Folder.Log(name); err != nil {
		return err
	}
	fmt.Fprintln(s.log, strings.Join(s.Record.Command, " "))
	var log io.Writer = s.log
	if s.Endless {
		log = &capped{s.log, endlessLog}
	}
	if h.Echo != nil {
		log = io.MultiWriter(log, h.Echo)
	}
	loading := s.step(s.Record.Ctx)
	if err := h.Journal.enter(loading); err != nil {
		return err
	}
	defer h.Journal.survived(loading)
	if s.Server, err = s.Build.Engine.Start(ctx, s.Settings, log); err != nil {
		return err
	}
	s.up, s.Record.LoadMS = awake.Start(), float64(s.LoadTime.Microseconds())/1000
	if p := s.Placement; p != nil {
		s.Record.Placement = &results.Placement{Offloaded: p.Offloaded, Buffers: p.Buffers, Attention: s.Attention()}
		if p.FlashAttn != "" {
			s.Record.Options["flash_attn"] = p.FlashAttn
		}
	}
	return nil
}

// endlessLog holds a load and the first requests. A failure brings the log's last lines with it.
const endlessLog = 64 << 10

// A capped writer drops all that comes once it has written enough.
type capped struct {
	w    io.Writer
	left int
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left <= 0 {
		return len(p), nil
	}
	c.left -= len(p)
	return c.w.Write(p)
}
