package workload

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// timedName and a number name a timed request.
const timedName = "timed "

// timedRequest returns the cell's i-th timed request, counted from 0.
func (a asker) timedRequest(ctx context.Context, i int) (*check.Exchange, error) {
	c, name := a.cell.Spec, fmt.Sprint(timedName, i+1)
	switch {
	case c.Vectors() != "":
		return a.vectors(ctx, name, c.Prompt, i+1)
	case a.Plain():
		return a.plainRecital(ctx, name, c.Prompt, a.cell.Generated(), i+1)
	case c.Prompt == 0:
		return a.timedGeneration(ctx, name)
	}
	gen, aligned := a.cell.Generated(), a.cell.Timing() > 0
	p, err := a.prompt(ctx, recital.Spec{Depth: c.Depth, Length: c.Prompt, Known: gen, Seed: i + 1, Place: timedPlace(i, aligned), Continues: aligned})
	if err != nil {
		return nil, err
	}
	x, err := a.recital(ctx, name, p, gen)
	x.Request.Stream, x.Primed = true, c.Depth
	return x, err
}

// timedGeneration returns the request of a cell with no prompt. Where the lead-in reaches past the depth, that part of it is
// the start of the test: llama-bench too feeds the engine given tokens one at a time, and not those that it would choose.
func (a asker) timedGeneration(ctx context.Context, name string) (*check.Exchange, error) {
	c, gen := a.cell.Spec, a.cell.Generated()
	p, err := a.prompt(ctx, leadIn(a.cell))
	if err != nil {
		return nil, err
	}
	steps := len(p.Tokens) - c.Depth
	// Nothing is guessed while a prompt is read, so steps would hide what speculation gains.
	stepped := a.cell.Timing() > 0 && steps > 1 && c.Gen > 1 && !c.OnSpeculationAxis()
	if stepped {
		gen = max(gen-steps+1, min(gen, BriefTokens))
	}
	x, err := a.recital(ctx, name, p, gen)
	// Only beside cells of several users are the waits between tokens reported.
	x.Request.AtOnce = a.cell.Timing() > 0 && !a.cell.Set.Matrix.HasCrowds()
	// What is not timed need be read only once.
	if x.Request.Stream, x.Request.Cache, x.Stepped = true, true, stepped; stepped {
		x.Primed = c.Depth
	}
	return x, err
}

// leadIn describes the one short prompt from which a cell with no prompt of its own generates.
// It takes the place of the end of the depth, as far as there is one, so that it adds no context.
func leadIn(c *target.Cell) recital.Spec {
	if c.Timing() == 0 {
		return cueAt(c.Spec.Depth)
	}
	return cueAt(max(0, c.Spec.Depth+1-matrix.LeadIn))
}

// cueAt describes a prompt that follows the given depth with just enough to call for a known answer.
func cueAt(depth int) recital.Spec {
	return recital.Spec{Depth: depth, Length: matrix.LeadIn, Known: TracedTokens, Place: recital.Landmark}
}

// PlaceOf returns where a cell's stored request had its passage, which can decide whether a fault shows.
func PlaceOf(c *results.Cell, x *check.Exchange) recital.Place {
	number, timed := strings.CutPrefix(x.Name, timedName)
	if n, _ := strconv.Atoi(number); timed && n > 0 {
		return timedPlace(n-1, c.Timing > 0 && c.Prompt > 0)
	}
	return recital.Early
}

// timedPlace gives the repetitions each place in turn. Where the prompts continue the depth, the last ones
// have their passage late: what stands before it stays in the cache, and need not be read again for the next depth.
func timedPlace(i int, continues bool) recital.Place {
	if continues {
		return []recital.Place{recital.Early, recital.Midway, recital.Late}[min(i, 2)]
	}
	return recital.Places[i%len(recital.Places)]
}
