package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

func (l *lab) warn(format string, args ...any) {
	l.record.Warnings = append(l.record.Warnings, fmt.Sprintf(format, args...))
}

// restorePlan expands the run's plan again, with its secrets taken from the environment.
func (l *lab) restorePlan(ctx context.Context) (*matrix.Matrix, error) {
	if len(l.run.Plan) == 0 {
		return nil, errors.New("the run holds no plan")
	}
	plan := &matrix.Plan{}
	if err := json.Unmarshal(l.run.Plan, plan); err != nil {
		return nil, err
	}
	for _, b := range plan.Builds {
		l.restoreSecrets("build "+b.Name, b.Env, slices.Concat(b.Args, b.Wrapper))
	}
	for _, t := range plan.Toggles {
		l.restoreSecrets("a toggle", t.Env, t.Args)
	}
	if err := plan.Fetch(ctx, nil); err != nil {
		return nil, err
	}
	return plan.Expand()
}

func (l *lab) restoreSecrets(owner string, env matrix.Table, args []string) {
	hidden := func(text string) bool { return strings.Contains(text, engine.Hidden) }
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !hidden(fmt.Sprint(env[name])) {
			continue
		}
		if _, set := os.LookupEnv(name); set {
			env[name] = "${" + name + "}"
		} else {
			delete(env, name)
			l.warn("%s of %s is a secret that the run did not store, and is left unset; set it in the environment if it matters", name, owner)
		}
	}
	if slices.ContainsFunc(args, hidden) {
		l.warn("an argument of %s is a secret that the run did not store, and is passed as %s", owner, engine.Hidden)
	}
}

// ready probes a build the first time that it is needed, which the reference relies on, and warns if its stack is not the run's.
func (l *lab) ready(ctx context.Context, b *build) error {
	if b == nil || b.probed != nil {
		return nil
	}
	if err := l.preflight(ctx, b); err != nil {
		b.probed = nil
		return err
	}
	for _, then := range l.run.Builds {
		if then.Name != b.Name {
			continue
		}
		var facts []string
		for _, d := range results.DiffStacks(then.Stack, b.record.Stack) {
			facts = append(facts, d.Fact)
		}
		if facts != nil {
			l.warn("the stack of %s has changed since the run, so these results may not hold for it: %s", b.Name, strings.Join(facts, ", "))
			l.meter.doing("%s", l.record.Warnings[len(l.record.Warnings)-1])
		}
	}
	return nil
}

// A subject is the failing request of one cell.
type subject struct {
	*lab
	// origin has the evidence that the run stored.
	origin  *cell
	finding results.Finding
	// failing is the index of the request among the origin's, or -1 if the run did not store one.
	failing int
}

func (l *lab) subject(ctx context.Context, f *results.Fault) (*subject, error) {
	s := &subject{lab: l, finding: f.Finding, failing: -1}
	if err := s.restore(f.ID); err != nil {
		return nil, err
	}
	// Of several requests with one name, that with the symptom or without a reply is meant.
	for i, x := range slices.Backward(s.origin.Exchanges) {
		named := x.Name == f.Finding.Request || f.Finding.Request == "" && f.Finding.Verdict == results.Suspect && missedByBoth(x)
		if named && (s.failing < 0 || len(x.Symptoms) > 0 || x.Reply == nil) {
			s.failing = i
		}
	}
	if s.failing < 0 && len(s.origin.Exchanges) > 0 {
		s.failing = len(s.origin.Exchanges) - 1 // The engine failed while that one was being traced.
	}
	return s, errors.Join(l.ready(ctx, s.origin.build), l.ready(ctx, l.buildOf(l.matrix.Reference)))
}

func (s *subject) restore(id string) (err error) {
	for _, b := range s.builds {
		if id != triage.ProbeID(b.Name) {
			continue
		}
		if s.origin = s.probeCell(b); strings.HasPrefix(s.finding.Detail, onTheCPU) {
			s.origin = s.newProbeCell(b, engine.OnCPU())
		}
		return nil
	}
	planned := slices.IndexFunc(s.cells, func(c *cell) bool { return c.Record.ID == id })
	stored := s.run.Cells[slices.IndexFunc(s.run.Cells, func(c results.Cell) bool { return c.ID == id })]
	if planned < 0 || stored.Evidence == "" {
		return fmt.Errorf("the run's plan no longer gives %s, or its evidence was not stored", id)
	}
	s.origin = s.cells[planned]
	s.origin.evidence, err = readEvidence(s.dir, id)
	return err
}

// request returns the failing exchange, or an empty one.
func (s *subject) request() *check.Exchange {
	if s.failing < 0 {
		return &check.Exchange{}
	}
	return s.origin.Exchanges[s.failing]
}

func (s *subject) hasImage() bool {
	return slices.ContainsFunc(s.request().Request.Messages, func(m engine.Message) bool { return m.Image != nil })
}

// length returns the failing request's length. A long generation counts too, as its fault may be one of position.
func (s *subject) length() int {
	if x := s.request(); x.Name == matrix.LongGen {
		return (x.Length + x.Request.Generate - 1) | 1
	}
	return max(s.finding.Length, s.request().Length)
}

func (s *subject) setup() triage.Setup {
	c := s.origin
	setup := triage.Setup{
		Options: s.settings(c).InForce(), NGL: c.Record.NGL, Length: s.length(), Longest: c.length(), Image: s.hasImage(),
		Resizable: (&workload{}).step(s.request().Name) != nil, Stack: c.build.record.Stack, Model: c.model.describe(), Toggles: s.matrix.Toggles,
		Host: s.run.Host,
	}
	gpus, _ := c.build.gpus(c.Options()["device"])
	for _, d := range gpus {
		setup.GPUs = append(setup.GPUs, d.Name)
	}
	for _, b := range s.builds {
		if b != c.build {
			setup.Others = append(setup.Others, b.Name)
		}
	}
	return setup
}
