package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

const (
	// ExtraGen is the length of a workload's reply.
	ExtraGen = 64
	// LongGen is that of the long one.
	LongGen = 1024
	// minWorkloadPrompt has room for a passage in any chat template.
	minWorkloadPrompt = 384
	// maxConcurrentPrompt keeps two slots within the memory that one long cell took.
	maxConcurrentPrompt = 1024
	// maxServingPrompt keeps the workloads that make four prompts as quick as those that make two.
	maxServingPrompt = 512
	// workloadSeed keeps the workloads' passages apart from those of any repetition.
	workloadSeed = 1 << 20
)

// A Workload makes extra requests for a cell, the last of which has its name.
type Workload struct {
	// Names are those by which a plan asks for it, or for a part of it.
	Names []string
	// Slots is the number of requests that it makes at once. Workloads with the same number share a process.
	Slots int
	// Fixed is set if it chooses its own length, and Image if it needs the model's projector.
	Fixed, Image bool
	// Saves is set if it has the engine put a slot aside, which no stored request repeats.
	Saves bool
	// suits, if not nil, says whether a cell's model and build can be given it.
	suits func(*target.Cell) bool
	// need returns the context that it takes in each slot, at a length of prompt.
	need func(length int) int
	run  func(extra, context.Context) error
}

var workloads = []Workload{
	{Names: []string{matrix.Chat}, Slots: 1, run: extra.chat, need: threeReplies,
		suits: func(c *target.Cell) bool { return c.Model.GGUF.Template != "" }},
	{Names: []string{matrix.ToolCall}, Slots: 1, Fixed: true, run: extra.toolCall, need: func(int) int { return 2 * target.TemplateRoom },
		suits: func(c *target.Cell) bool {
			return strings.Contains(c.Model.GGUF.Template, "tools") && c.Build.Fork() == "" && c.Room() >= 2*target.TemplateRoom
		}},
	{Names: []string{matrix.LaterTurn, matrix.Repeat}, Slots: 1, run: extra.turns, need: threeReplies},
	{Names: []string{matrix.LongGen}, Slots: 1, Fixed: true, run: extra.long, need: func(int) int { return 2*LongGen + minWorkloadPrompt }},
	{Names: []string{matrix.Image}, Slots: 1, Image: true, run: extra.image, need: func(length int) int { return length + target.ImageRoom },
		suits: func(c *target.Cell) bool { return c.Model.MMProj != "" }},
	{Names: []string{matrix.Concurrent}, Slots: 2, run: extra.concurrent, need: twoReplies},
	{Names: []string{matrix.FourUsers}, Slots: 4, run: extra.fourUsers, need: twoReplies},
	{Names: []string{matrix.Restored}, Slots: 1, Saves: true, run: extra.restore, need: threeReplies,
		suits: func(c *target.Cell) bool { return c.Build.Engine != nil && c.Build.Engine.SavesSlots() }},
	{Names: []string{matrix.Swapped}, Slots: 1, Saves: true, run: extra.swap, need: threeReplies,
		suits: func(c *target.Cell) bool { return c.Build.Engine != nil && c.Build.Engine.SwapsSlots() }},
}

func twoReplies(length int) int   { return length + 2*ExtraGen }
func threeReplies(length int) int { return length + 3*ExtraGen }

// Named returns the workload that makes the request of that name, or nil.
func Named(request string) *Workload {
	if i := slices.IndexFunc(workloads, func(w Workload) bool { return slices.Contains(w.Names, request) }); i >= 0 {
		return &workloads[i]
	}
	return nil
}

// Run makes the workload's requests at a length of prompt.
func (w *Workload) Run(ctx context.Context, s *instance.Server, c *target.Cell, length int) error {
	return w.run(extra{asker{s, c}, length}, ctx)
}

// Equip gives the settings the slots and the projector that the workload needs. It is not timed, so the engine keeps its checkpoints, as people run it.
func (w *Workload) Equip(s *engine.Settings, m *target.Model) {
	s.WholeBatches = false
	if w.Image {
		s.MMProj = m.MMProj
	}
	if w.Saves {
		s.SlotFolder = engine.TemporaryFolder
	}
	if s.Slots = w.Slots; w.Slots > 1 {
		delete(s.Options, "ctx")
	}
}

func wants(c *target.Cell, name string) bool { return slices.Contains(c.Set.Matrix.Workloads, name) }

// A batch is the workloads that share a process.
type batch struct {
	workloads     []*Workload
	names         []string
	slots, length int
	saves         bool
}

// batches returns the plan's workloads that suit the cell, and whether its context is too small for any.
func batches(c *target.Cell) (all []batch, cramped bool) {
	length := max(c.Length(), minWorkloadPrompt)
	for _, b := range []batch{
		{slots: 1, length: min(length, c.Room()-3*ExtraGen)}, {slots: 2, length: min(length, maxConcurrentPrompt, c.Room()-2*ExtraGen)},
		{slots: 4, length: min(length, maxServingPrompt, c.Room()-2*ExtraGen)}, {slots: 1, saves: true, length: min(length, maxServingPrompt, c.Room()-3*ExtraGen)},
	} {
		for _, w := range workloads {
			names := slices.DeleteFunc(slices.Clone(w.Names), func(name string) bool { return !wants(c, name) })
			if w.Slots == b.slots && w.Saves == b.saves && len(names) > 0 && b.fitsServer(c) && (w.suits == nil || w.suits(c)) {
				b.workloads, b.names = append(b.workloads, &w), append(b.names, names...)
			}
		}
		switch b.length = raggedLength(c.Settings(), b.length); {
		case len(b.names) == 0:
		case b.length < minWorkloadPrompt/2:
			cramped = true
		default:
			all = append(all, b)
		}
	}
	return all, cramped
}

// fitsServer reports whether a server that was already running can take the requests at once. Its slots may share one context.
func (b batch) fitsServer(c *target.Cell) bool {
	served := c.Settings().Served
	return served == nil || b.slots == 1 || b.slots <= served.Slots && b.slots*twoReplies(b.length) <= served.Ctx
}

func (b batch) launch(c *target.Cell) instance.Launch {
	need := 0
	for _, w := range b.workloads {
		need = max(need, w.need(b.length))
	}
	l := instance.For(c, evidence.Working, c.Sized(need))
	for _, w := range b.workloads {
		w.Equip(&l.Settings, c.Model)
	}
	l.Workloads = b.names
	return l
}

// Due returns the names of the workloads that the cell has to run, if they fall to it.
func Due(c *target.Cell) (names []string) {
	all, _ := batches(c)
	for _, b := range all {
		names = append(names, b.names...)
	}
	return names
}

// RunExtras runs those of the cell's workloads that are not on record yet. after is called when each process has ended.
func RunExtras(ctx context.Context, h *instance.Host, c *target.Cell, after func() error) error {
	all, cramped := batches(c)
	if cramped {
		c.Seen.Note("the context is too small for the extra workloads")
	}
	for _, b := range all {
		if b.tried(c.Seen) {
			continue
		} else if c.Seen.Obstacle = c.Obstacle(); c.Seen.Obstacle != nil {
			c.Seen.Obstacle.Detail = "its workloads were " + c.Seen.Obstacle.Detail
			return nil
		}
		err := h.With(ctx, b.launch(c), c.Seen, func(s *instance.Server) (err error) {
			for i := 0; i < len(b.workloads) && err == nil; i++ {
				h.Say("the %s workload for %s on %s", b.nameOf(b.workloads[i]), c.Model, c.Build.Name)
				err = b.workloads[i].Run(ctx, s, c, b.length)
			}
			return err
		})
		if err == nil {
			err = after()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b batch) tried(e *evidence.Cell) bool {
	return slices.ContainsFunc(e.Launches, func(l *evidence.Launch) bool { return slices.Equal(l.Workloads, b.names) }) ||
		!slices.ContainsFunc(b.names, func(name string) bool { return !e.Answered(name) })
}

func (b batch) nameOf(w *Workload) string {
	return w.Names[slices.IndexFunc(w.Names, func(name string) bool { return slices.Contains(b.names, name) })]
}

// Carrier returns the one of a build's cells for a model file to which the workloads fall, or nil:
// that with the fewest users, the longest prompt and highest offload, of those that have not proved unable to run.
func Carrier(cells []*target.Cell) *target.Cell {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *target.Cell) bool {
		own := c.Seen.Own()
		return c.Spec.Case != nil || c.Rules.SliceOnly || c.Spec.Vectors() != "" || c.Settings().Served.IsPlain() || c.Rules.Answer == judge.None || c.Seen.Measured && (own == nil || own.Requests == 0 || own.Refused())
	})
	if len(cells) == 0 {
		return nil
	}
	return slices.MaxFunc(cells, func(a, b *target.Cell) int {
		return cmp.Or(b.Spec.Users()-a.Spec.Users(), a.Length()-b.Length(), a.NGL-b.NGL)
	})
}
