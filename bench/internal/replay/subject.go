package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// ready probes a build the first time that it is needed, which the reference relies on, and warns if its stack is not the run's.
func (r *runner) ready(ctx context.Context, b *target.Build) error {
	if b == nil || b.Probed != nil {
		return nil
	}
	if err := r.Probe(ctx, b); err != nil {
		return err
	}
	for _, then := range r.run.Builds {
		if then.Name != b.Name {
			continue
		}
		var facts []string
		for _, d := range preflight.Changes(then.Stack, b) {
			facts = append(facts, d.Fact)
		}
		if facts != nil {
			r.warn("the stack of %s has changed since the run, so these results may not hold for it: %s", b.Name, strings.Join(facts, ", "))
			r.Host.Say("%s", r.record.Warnings[len(r.record.Warnings)-1])
		}
	}
	return nil
}

// A subject is the failing request of one cell.
type subject struct {
	*runner
	// origin has the evidence that the run stored.
	origin  *target.Cell
	finding results.Finding
	// failing is the index of the request among the origin's, or -1 if the run did not store one.
	failing int
	// baselineSeen is the stored evidence of the baseline's cell, once a race has needed it.
	baselineSeen *evidence.Cell
}

func (r *runner) subject(ctx context.Context, id string, f results.Finding) (*subject, error) {
	s := &subject{runner: r, finding: f}
	if err := s.restore(id); err != nil {
		return nil, err
	}
	return s.about(f), errors.Join(r.ready(ctx, s.origin.Build), r.ready(ctx, r.Set.BuildOf(r.Set.Matrix.Reference)))
}

// about points the subject at the origin's request that gave a finding.
func (s *subject) about(f results.Finding) *subject {
	s.finding, s.failing = f, -1
	// Of several requests with one name, that with the symptom or without a reply is meant.
	for i, x := range slices.Backward(s.origin.Seen.Exchanges) {
		named := x.Name == f.Request || f.Request == "" && f.Verdict == results.Suspect && judge.Beyond(x)
		if named && (s.failing < 0 || hasSymptoms(x) || x.Slipped() || x.Reply == nil) {
			s.failing = i
		}
	}
	if s.failing < 0 && len(s.origin.Seen.Exchanges) > 0 && f.Request != evidence.SweepRequest {
		s.failing = len(s.origin.Seen.Exchanges) - 1 // The engine failed while that one was being traced.
	}
	return s
}

func (s *subject) restore(id string) (err error) {
	for _, b := range s.Set.Builds {
		if id == triage.ProbeID(b.Name) {
			s.origin = s.CellOf(b, s.finding)
			return nil
		}
	}
	planned := slices.IndexFunc(s.Set.Cells, func(c *target.Cell) bool { return c.ID() == id })
	stored := s.run.Cells[slices.IndexFunc(s.run.Cells, func(c results.Cell) bool { return c.ID == id })]
	if planned < 0 || stored.Evidence == "" {
		return fmt.Errorf("the run's plan no longer gives %s, or its evidence was not stored", id)
	}
	s.origin = s.Set.Cells[planned]
	s.origin.Seen, err = evidence.Read(s.run.Dir, id)
	return err
}

// request returns the failing exchange, or an empty one.
func (s *subject) request() *check.Exchange {
	if s.failing < 0 {
		return &check.Exchange{}
	}
	return s.origin.Seen.Exchanges[s.failing]
}

// length returns the failing request's length. A long generation counts too, as its fault may be one of position.
func (s *subject) length() int {
	if x := s.request(); x.Name == matrix.LongGen {
		return (x.Length + x.Request.Generate - 1) | 1
	}
	return max(s.finding.Length, s.request().Length)
}

// running returns the cell that makes the subject's request: c itself, or for a sweep one on its stand-in.
func (s *subject) running(c *target.Cell) (*target.Cell, error) {
	if s.finding.Request != evidence.SweepRequest {
		return c, nil
	}
	standIn, _, err := s.StandIn(c.Model)
	if err != nil || standIn == nil {
		return c, err
	}
	return c.On(standIn, c.Reach()), nil
}

func (s *subject) specimen() (*triage.Specimen, error) {
	c, err := s.running(s.origin)
	if err != nil {
		return nil, err
	}
	return &triage.Specimen{Subject: s, Setup: s.setup(c)}, nil
}

// timed returns how long one of the origin's timed requests took.
func (s *subject) timed() time.Duration {
	r, seconds := &s.origin.Seen.Record, 0.0
	if r.PP != nil {
		seconds += float64(r.Depth+r.Prompt) / r.PP.Median
	}
	if r.TG != nil {
		seconds += float64(r.Gen) / r.TG.Median
	}
	return time.Duration(seconds * float64(time.Second))
}

func (s *subject) setup(c *target.Cell) triage.Setup {
	w := workload.Named(s.request().Name)
	setup := triage.Setup{
		Options: c.Settings().InForce(), NGL: c.NGL, Length: s.length(), Longest: c.Length(), Image: s.request().HasImage(),
		Resizable: w != nil && !w.Fixed, Stack: c.Build.Record.Stack, Model: c.Model.Describe(), Toggles: s.Set.Matrix.Toggles,
		Host: s.run.Host, File: c.Model.GGUF, Timed: s.timed(), Build: c.Build.Name, Release: s.plan.ReleaseOf(c.Build.Name),
	}
	if trusted := s.Set.Matrix.Reference; trusted != nil && trusted.Name != c.Build.Name {
		setup.Reference = trusted.Name
	}
	if s.finding.Request == evidence.SweepRequest {
		setup.Length = 0 // The sweep has tried the lengths, and its finding names them.
	}
	if c.Spec.Vectors() != "" {
		setup.Length = 0 // Its lengths are not searched.
	}
	for _, d := range c.GPUs() {
		setup.GPUs = append(setup.GPUs, d.Name)
	}
	for _, b := range s.Set.Builds {
		if b != c.Build {
			setup.Others = append(setup.Others, b.Name)
		}
	}
	return setup
}
