package bench

import (
	"cmp"
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// workloadGen is the length of a workload's reply, and longGen that of the long one.
	workloadGen = 64
	longGen     = 1024
	// minWorkloadPrompt has room for a passage in any chat template.
	minWorkloadPrompt = 384
	// maxConcurrentPrompt keeps two slots within the memory that one long cell took.
	maxConcurrentPrompt = 1024
	// workloadSeed keeps the workloads' passages apart from those of any repetition.
	workloadSeed = 1 << 20
)

// A workload makes extra requests for a cell, in a session of its own.
type workload struct {
	*session
	cell *cell
	// length is the prompt's length, and room the context's.
	length, room int
}

// workloadCell returns the cell with the longest prompt and highest offload of those that were tried, or nil.
func workloadCell(cells []*cell) *cell {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool {
		return c.Case != nil || len(c.Exchanges) == 0 || results.Worst(c.Record.Findings).Verdict == results.Skipped
	})
	if len(cells) == 0 {
		return nil
	}
	return slices.MaxFunc(cells, byReach)
}

// runWorkloads runs the plan's extra workloads for one build and model file.
func (j *Job) runWorkloads(ctx context.Context, cells []*cell) error {
	c := workloadCell(cells)
	if c == nil || c.Worked || !c.Record.Pending || c.model.mute() || len(j.matrix.Workloads) == 0 {
		return nil
	}
	if j.options.Shard != nil && !j.topOfPlan(c) {
		return nil
	}
	if len(c.Record.Findings) > 0 || c.build.stuck != "" {
		c.note("the extra workloads were not run, as the engine had already failed")
	} else {
		if err := j.inTurn(ctx, c); err != nil {
			return err
		}
		if err := j.atOnce(ctx, c); err != nil {
			return err
		}
	}
	c.Worked = true
	return j.save(c)
}

// topOfPlan reports whether no other shard has a better cell for the workloads of this one's build and file.
func (j *Job) topOfPlan(c *cell) bool {
	var top *cell
	for _, spec := range j.matrix.Cells {
		if spec.Build == c.Build && spec.File == c.File && spec.Case == nil {
			if other := j.newCell(spec); top == nil || byReach(other, top) > 0 {
				top = other
			}
		}
	}
	return slices.ContainsFunc(j.cells, func(own *cell) bool { return own.Record.ID == top.Record.ID })
}

func byReach(a, b *cell) int { return cmp.Or(a.length()-b.length(), a.Record.NGL-b.Record.NGL) }

func (j *Job) wants(name string) bool { return slices.Contains(j.matrix.Workloads, name) }

// inTurn runs the workloads that share one process.
func (j *Job) inTurn(ctx context.Context, c *cell) error {
	w := &workload{cell: c, room: j.matrix.Room(c.Cell)}
	w.length = raggedLength(j.settings(c), min(max(c.length(), minWorkloadPrompt), w.room-3*workloadGen))
	need := w.length + 3*workloadGen
	var steps []string
	if j.wants(matrix.Chat) && c.model.GGUF.Template != "" {
		steps = append(steps, matrix.Chat)
	}
	if j.wants(matrix.LaterTurn) {
		steps = append(steps, matrix.LaterTurn)
	} else if j.wants(matrix.Repeat) {
		steps = append(steps, matrix.Repeat)
	}
	if j.wants(matrix.LongGen) {
		steps, need = append(steps, matrix.LongGen), max(need, 2*longGen+minWorkloadPrompt)
	}
	withImage := j.wants(matrix.Image) && c.model.MMProj != ""
	if withImage {
		steps, need = append(steps, matrix.Image), max(need, w.length+imageRoom)
	}
	settings := j.sized(c, need)
	if withImage {
		settings.MMProj = c.model.MMProj
	}
	return j.work(ctx, w, settings, steps...)
}

// atOnce runs two requests side by side.
func (j *Job) atOnce(ctx context.Context, c *cell) error {
	if !j.wants(matrix.Concurrent) || c.build.stuck != "" {
		return nil
	}
	w := &workload{cell: c, room: j.matrix.Room(c.Cell)}
	w.length = raggedLength(j.settings(c), min(max(c.length(), minWorkloadPrompt), maxConcurrentPrompt, w.room-2*workloadGen))
	settings := j.sized(c, w.length+2*workloadGen)
	settings.Slots = 2
	delete(settings.Options, "ctx")
	return j.work(ctx, w, settings, matrix.Concurrent)
}

// step returns the workload that makes the named request at any length, or nil.
func (w *workload) step(request string) func(context.Context) error {
	return map[string]func(context.Context) error{
		matrix.Chat: w.chat, matrix.Image: w.image, matrix.Concurrent: w.concurrent, matrix.LaterTurn: w.turns, matrix.Repeat: w.turns,
	}[request]
}

func (j *Job) work(ctx context.Context, w *workload, settings engine.Settings, steps ...string) (err error) {
	if len(steps) == 0 {
		return nil
	} else if w.length < minWorkloadPrompt/2 {
		w.cell.note("the context is too small for the extra workloads")
		return nil
	}
	w.session, err = j.open(ctx, w.cell.build, w.cell.model, settings)
	for _, step := range steps {
		if err != nil {
			break
		}
		j.meter.doing("the %s workload for %s on %s", step, w.cell.model, w.cell.build.Name)
		if step == matrix.LongGen {
			err = w.long(ctx)
		} else {
			err = w.step(step)(ctx)
		}
	}
	w.close()
	switch failure := asFailure(err); {
	case failure == nil:
		return err
	case failure.Kind == engine.OutOfMemory || failure.Kind == engine.Declined:
		w.cell.note("some extra workloads were not run: %s", failure.Cause)
		return nil
	}
	return cmp.Or(w.cell.absorb(err), j.recheck(ctx, w.cell))
}
