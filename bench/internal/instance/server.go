package instance

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync/atomic"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A Server is one engine process with one model file loaded.
type Server struct {
	*engine.Server
	Launch
	// Record describes the process for the cells that it serves.
	Record results.Engine

	journal  *Journal
	machine  devices.Inventory
	audit    *devices.Audit
	log      *os.File
	up       awake.Watch
	requests atomic.Int64
}

// Serve has work use the engine for one cell, unless its weights are not where they were asked for.
// The engine's own failure goes on record, and is no error.
func (s *Server) Serve(e *evidence.Cell, work func(*Server) error) error {
	launch, before := s.enter(e), len(e.Exchanges)
	if launch.Loaded = true; s.Placement != nil && s.Settings.NGL > 0 {
		launch.Placement = &evidence.Placement{Devices: len(s.Placement.Devices), Offloaded: s.Placement.Offloaded,
			Shortfall: s.Shortfall(), Software: s.Build.RefuseSoftware(s.Placement.Holders()), Unread: s.Unread()}
	}
	if s.Purpose == evidence.Measuring {
		e.Record.Engine = &s.Record
	}
	if launch.Misplaced() && !s.Probe {
		return nil
	}
	err := work(s)
	made := e.Exchanges[before:]
	if s.audit != nil {
		for _, health := range s.audit.Take(s.GPUs()) {
			launch.Health = append(launch.Health, results.Health(health))
		}
	}
	launch.Done, launch.Requests = err == nil, len(made)
	if err := record(launch, err); err != nil {
		return err
	}
	if i := slices.IndexFunc(made, func(x *check.Exchange) bool { return x.Reply == nil }); i >= 0 && launch.Failure != nil {
		launch.Failure.Request, launch.Failure.Length = made[i].Name, made[i].Length
	}
	return s.Verify()
}

// GPUs returns the cards that hold the engine's weights.
func (s *Server) GPUs() (gpus []devices.GPU) {
	for _, d := range s.Placement.Holders() {
		if gpu, ok := s.machine.Find(d.Description, d.PCI); ok && !gpu.Software {
			gpus = append(gpus, gpu)
		}
	}
	return gpus
}

// Generate makes a request, unless that has brought the machine down before.
func (s *Server) Generate(ctx context.Context, request engine.Request) (reply engine.Reply, err error) {
	err = s.journaled(request, func() (err error) {
		reply, err = s.Server.Generate(ctx, request)
		return err
	})
	return reply, err
}

// journaled has the request in the journal while it is made.
func (s *Server) journaled(request engine.Request, do func() error) error {
	if s.Endless {
		return do()
	}
	step := s.step(request)
	if err := s.journal.enter(step); err != nil {
		return err
	}
	defer s.journal.survived(step)
	defer s.requests.Add(1)
	return do()
}

// RoundsToFourBits reports whether one of the engine's GPUs may do that to activations. Large batches go even to one that holds no weights.
func (s *Server) RoundsToFourBits() bool {
	return s.Placement != nil && slices.ContainsFunc(s.Placement.Devices, func(d engine.Device) bool {
		// Newer builds log no compute capability, and the stack has the driver's word for it.
		for _, known := range s.Build.Record.Stack.Devices {
			if known.Name == d.Name {
				d.Arch = cmp.Or(d.Arch, known.Arch)
			}
		}
		return d.RoundsToFourBits()
	})
}

// Load returns what the engine has been through since it was ready.
func (s *Server) Load() evidence.Load {
	return evidence.Load{Seconds: s.up.Elapsed().Seconds(), Requests: int(s.requests.Load())}
}

func (s *Server) step(what any) step {
	load := cache.Key(s.Build.Name, s.Model.Hash, s.Build.NumericSettings(s.Settings), s.Settings.Slots)
	return step{Load: load, Work: cache.Key(load, what), Routine: s.Probe}
}

// Close stops the engine. The audit ends first, as stopping can itself raise an Xid.
func (s *Server) Close() {
	if s.audit != nil {
		s.audit.Close()
	}
	if s.Server != nil {
		s.Stop()
	}
	if s.log != nil {
		s.log.Close()
	}
}
