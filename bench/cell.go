package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A cell is one cell of the plan, with its evidence so far.
type cell struct {
	matrix.Cell
	build *build
	model *model
	// fallback is why the cell's layers cannot go to a GPU, if that is known without running it.
	fallback string
	// waivers are those in force that select it.
	waivers []matrix.Waiver
	evidence
}

// evidence is all that was seen of a cell. It is stored beside the run's cells.
type evidence struct {
	// Record holds the measurements, the notes, and the findings that do not follow from Exchanges.
	Record    results.Cell      `json:"record"`
	Exchanges []*check.Exchange `json:"exchanges"`
	// Script is the run of tokens along which Trace was taken.
	Script *script      `json:"script,omitempty"`
	Trace  *check.Trace `json:"trace,omitempty"`
	// Unasked is why the reference gave no opinion on a doubt, and Uncompared why it gave no numbers.
	Unasked    string `json:"unasked,omitempty"`
	Uncompared string `json:"uncompared,omitempty"`
	// Measured is set once the cell's own requests are over, and Worked once the extra workloads are.
	Measured bool `json:"measured"`
	Worked   bool `json:"worked,omitempty"`
}

func (j *Job) newCell(spec matrix.Cell) *cell {
	c := &cell{Cell: spec, build: j.buildOf(spec.Build), model: j.probe}
	if i := slices.IndexFunc(j.models, func(m *model) bool { return m.ModelFile == spec.File }); i >= 0 {
		c.model = j.models[i]
	}
	c.Record = results.Cell{
		ID: spec.ID(), Key: spec.Key(), Build: spec.Build.Name, Model: spec.File.Name, Quant: spec.File.Quant,
		Settings: spec.Settings, Depth: spec.Depth, Prompt: spec.Prompt, Gen: spec.Gen, Pending: true,
	}
	if spec.Case != nil {
		c.Record.Case = spec.Case.Name
	}
	c.Record.NGL, c.fallback = j.offload(c.build, spec)
	c.waivers = j.waiversFor(spec)
	return c
}

// settings returns what the cell's engine is started with, but for the size of its context.
func (j *Job) settings(c *cell) engine.Settings {
	options := map[string]string{"threads": strconv.Itoa(j.machine.Host.Cores)}
	maps.Copy(options, c.Options())
	s := engine.Settings{Model: c.model.GGUF, NGL: c.Record.NGL, Options: options}
	if c.Case != nil && c.Case.HasImage() {
		s.MMProj = c.model.MMProj
	}
	return s
}

// promptLength is the number of tokens that each timed request reads.
func (c *cell) promptLength() int { return cmp.Or(c.Prompt, matrix.LeadIn) }

// length is the cell's whole prompt, depth included.
func (c *cell) length() int { return c.Depth + c.promptLength() }

// byConstruction reports whether the cell's right output is known without a reference.
func (c *cell) byConstruction() bool {
	return c.model.Builtin != "" && !c.model.mute() && c.fineCache()
}

// tightly reports whether the cell's healthy noise is known to be far below the built-in models' limit.
func (c *cell) tightly() bool {
	return c.byConstruction() || c.model.mute() && c.model.Builtin != "probe" && c.fineCache()
}

// mute reports whether this is a built-in model at a quant that loses its answer, so that only numbers can judge it.
func (m *model) mute() bool { return m.Builtin != "" && !probe.Recites(m.Builtin, m.Quant) }

func (m *model) quantized() bool { return !slices.Contains([]string{"F32", "F16", "BF16"}, m.Quant) }

// fineCache reports whether the cache has eight bits or more.
func (c *cell) fineCache() bool {
	fine := func(key string) bool {
		return slices.Contains([]string{"", "f32", "f16", "bf16", "q8_0"}, c.Options()[key])
	}
	return fine("cache_type_k") && fine("cache_type_v")
}

func (c *cell) find(verdict results.Verdict, check, format string, args ...any) {
	c.Record.Findings = append(c.Record.Findings, results.Finding{Check: check, Verdict: verdict, Detail: fmt.Sprintf(format, args...)})
}

func (c *cell) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.Record.Notes, note) {
		c.Record.Notes = append(c.Record.Notes, note)
	}
}

// absorb records the engine's failure as a finding, and passes any other error on.
func (c *cell) absorb(err error) error {
	failure := asFailure(err)
	if failure == nil {
		return err
	}
	step, length := "", 0
	if n := len(c.Exchanges); n > 0 && c.Exchanges[n-1].Reply == nil {
		step, length = c.Exchanges[n-1].Name, c.Exchanges[n-1].Length
	}
	c.Record.Findings = append(c.Record.Findings, failed(failure, step, length))
	return nil
}

// looksFailed reports whether the engine may be in a bad state. One missed recital is too common in small models to say so.
func (c *cell) looksFailed() bool {
	missed := 0
	for _, x := range c.Exchanges {
		if x.Visible() || x.Exact && len(x.Symptoms) > 0 {
			return true
		} else if len(x.Symptoms) > 0 {
			missed++
		}
	}
	return len(c.Record.Findings) > 0 || missed > 1 && missed == len(c.Exchanges)
}

func evidenceFile(id string) string { return "cells/" + cache.Key(id)[:16] + ".json" }

func readEvidence(dir, id string) (e evidence, err error) {
	data, err := os.ReadFile(filepath.Join(dir, evidenceFile(id)))
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	return e, err
}

// save stores the cell's evidence, and then the result that follows from it.
func (j *Job) save(c *cell) error {
	c.Record.Evidence = evidenceFile(c.Record.ID)
	if c.Record.Time.IsZero() {
		c.Record.Time = time.Now().UTC()
	}
	data, err := json.Marshal(c.evidence)
	if err != nil {
		return err
	}
	if err := j.store.Replace(c.Record.Evidence, data); err != nil {
		return err
	}
	return j.store.Append(c.result())
}
