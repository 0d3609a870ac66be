package bench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A load is the cells of one build and model file that one engine process can serve, shortest first.
type load []*cell

// loads groups cells by their engine's settings.
func (j *Job) loads(cells []*cell) []load {
	var loads []load
	index := map[string]int{}
	for _, c := range cells {
		s := j.settings(c)
		key := cache.Key(s.InForce(), s.MMProj, c.fallback)
		if _, seen := index[key]; !seen {
			index[key], loads = len(loads), append(loads, nil)
		}
		loads[index[key]] = append(loads[index[key]], c)
	}
	for _, l := range loads {
		// Depth comes first so that a sweep fills its cache once, going upward. A cell with a prompt leads, as the filling can be its warm-up.
		slices.SortStableFunc(l, func(a, b *cell) int {
			return cmp.Or(a.Depth-b.Depth, min(b.Prompt, 1)-min(a.Prompt, 1), j.need(a)-j.need(b))
		})
	}
	return loads
}

const (
	// templateRoom allows for a chat template's own tokens, and imageRoom for one picture's.
	templateRoom = 512
	imageRoom    = 4096
)

// need returns the context that a cell takes.
func (j *Job) need(c *cell) int {
	if c.Case == nil {
		return c.length() + max(j.generated(c), traceRoom)
	}
	// No token is shorter than a byte.
	need := templateRoom + c.Gen
	for _, m := range c.Case.Messages {
		if need += len(m.Content); m.Image != nil {
			need += imageRoom
		}
	}
	return need
}

// sized returns the cell's settings with a context for the given need, which the engine would round up likewise.
func (j *Job) sized(c *cell, need int) engine.Settings {
	s := j.settings(c)
	s.Ctx = min((need+256)/256*256, j.matrix.Room(c.Cell))
	return s
}

func (j *Job) longest(l load) *cell {
	return slices.MaxFunc(l, func(a, b *cell) int { return j.need(a) - j.need(b) })
}

// runLoad measures the cells. The engine is started anew after any that failed, since faults can stick.
func (j *Job) runLoad(ctx context.Context, l load) error {
	for len(l) > 0 {
		var err error
		if l[0].cannotRun() {
			err = j.finish(l[0])
		} else {
			err = j.serve(ctx, l)
		}
		if err != nil {
			return err
		}
		l = slices.DeleteFunc(l, func(c *cell) bool { return c.Measured })
	}
	return nil
}

const stuckCheck = "stuck"

// cannotRun records why the cell is not even tried, if that is so.
func (c *cell) cannotRun() bool {
	switch {
	case c.build.dead != nil:
		c.Record.Findings = append(c.Record.Findings, failed(asFailure(c.build.dead), "", 0))
	case c.fallback != "":
		c.find(results.Fallback, "placement", "%s", c.fallback)
	case c.model.unmade != nil:
		c.find(results.Error, "quantize", "%s could not be made: %v", c.model, c.model.unmade)
	case c.build.stuck != "":
		c.find(results.Error, stuckCheck, "not run: %s", c.build.stuck)
	}
	return len(c.Record.Findings) > 0
}

// serve starts one engine and measures cells on it until one fails. It finishes at least one cell.
func (j *Job) serve(ctx context.Context, l load) error {
	first, longest := l[0], j.longest(l)
	j.meter.doing("loading %s on %s", first.model, first.build.Name)
	s, err := j.open(ctx, first.build, first.model, j.sized(longest, j.need(longest)))
	if failure := asFailure(err); failure != nil {
		return j.failLoad(ctx, l, failure)
	} else if err != nil {
		return err
	}
	for _, c := range l {
		j.meter.doing("%s", c.Record.ID)
		if err = pause(ctx, j.options.Delay); err == nil {
			err = c.absorb(s.measure(ctx, c))
		}
		if err == nil && j.crowdedOut(c, s) {
			s.close()
			c.evidence = j.newCell(c.Cell).evidence
			return j.serve(ctx, load{c})
		}
		if err == nil {
			err = j.finish(c)
		}
		if misplaced := results.Worst(c.Record.Findings).Verdict == results.Fallback; err != nil || c.looksFailed() && !misplaced {
			s.close()
			if err != nil {
				return err
			}
			return j.recheck(ctx, c)
		}
	}
	s.close()
	return nil
}

// crowdedOut reports whether the cell ran out of memory in a context that was sized for a longer one.
func (j *Job) crowdedOut(c *cell, s *session) bool {
	return results.Worst(c.Record.Findings).Check == string(engine.OutOfMemory) && j.sized(c, j.need(c)).Number("ctx") < s.record.Ctx
}

// failLoad charges a failed load to the cells that it says something of.
func (j *Job) failLoad(ctx context.Context, l load, failure *engine.Failure) error {
	switch size := func(c *cell) int { return j.sized(c, j.need(c)).Number("ctx") }; failure.Kind {
	case engine.OutOfMemory:
		// The shorter cells may fit.
		largest := size(j.longest(l))
		l = slices.DeleteFunc(slices.Clone(l), func(c *cell) bool { return size(c) < largest })
	case engine.Crash, engine.Hang:
		// The size of the context may be what did it, and one failure costs one cell.
		l = load{j.longest(l)}
	}
	for _, c := range l {
		c.Record.Findings = append(c.Record.Findings, failed(failure, "", 0))
		if err := j.finish(c); err != nil {
			return err
		}
	}
	return j.recheck(ctx, l[0])
}

// finish stores a cell whose own requests are over.
func (j *Job) finish(c *cell) error {
	c.Measured = true
	j.meter.finished(c)
	return j.save(c)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
