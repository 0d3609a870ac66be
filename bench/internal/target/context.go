package target

import (
	"cmp"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
)

const (
	// TemplateRoom allows for a chat template's own tokens.
	TemplateRoom = 512
	// ImageRoom allows for one picture's.
	ImageRoom = 4096
	// TraceRoom is the most context that the ragged request and its trace take beyond the prompt.
	TraceRoom = 192
	// GuessRoom holds the requests that try a cell's speculation.
	GuessRoom = 760
	// untimedTokens are generated after a prompt that is timed alone, to have output to check.
	untimedTokens = 4
)

// Generated returns the number of tokens that each of the cell's timed requests makes.
func (c *Cell) Generated() int { return max(c.Spec.Gen, min(untimedTokens, c.Room()-c.Length())) }

// Need returns the context that the cell takes.
func (c *Cell) Need() int {
	if c.Spec.OnSpeculationAxis() {
		return max(c.Length()+max(c.Generated(), TraceRoom), GuessRoom)
	} else if c.Spec.Case == nil {
		return c.Length() + max(c.Generated(), TraceRoom)
	}
	// No token is shorter than a byte.
	need := TemplateRoom + c.Spec.Gen
	for _, m := range c.Spec.Case.Messages {
		if need += len(m.Content); m.Image != nil {
			need += ImageRoom
		}
	}
	return need
}

// Sized returns the cell's settings with a context for the given need, which the engine would round up likewise.
func (c *Cell) Sized(need int) engine.Settings {
	s := c.Settings()
	s.Ctx = min((need+256)/256*256, c.Room())
	return s
}

// Ctx returns the context that the cell would have in a process of its own.
func (c *Cell) Ctx() int { return c.Sized(c.Need()).Number("ctx") }

// A Load is the cells of one build and model file that one engine process can serve, in the order that reads the fewest tokens.
type Load []*Cell

// Loads groups cells by their engine's settings.
func Loads(cells []*Cell) []Load {
	return group(cells, func(c *Cell) any {
		return []any{c.Spec.Users(), c.Spec.Vectors(), c.Spec.OnSpeculationAxis(), c.Settings().Speculation, c.Settings().Draft}
	})
}

// SweepLoads groups cells by the settings that a sweep takes from them, which has one user and guesses nothing.
func SweepLoads(cells []*Cell) []Load { return group(cells, func(*Cell) any { return nil }) }

func group(cells []*Cell, also func(*Cell) any) []Load {
	var loads []Load
	index := map[string]int{}
	for _, c := range cells {
		s := c.Settings()
		key := cache.Key(s.InForce(), s.MMProj, c.NoGPU, also(c))
		if _, seen := index[key]; !seen {
			index[key], loads = len(loads), append(loads, nil)
		}
		loads[index[key]] = append(loads[index[key]], c)
	}
	for _, l := range loads {
		l.sort()
	}
	return loads
}

// sort has the cells with a prompt fill the cache once, going upward: the filling can be their warm-up, and their prompts are part
// of the next depth. Those with none then take it apart on the way down, or else go upward themselves.
func (l Load) sort() {
	filled := slices.ContainsFunc(l, func(c *Cell) bool { return c.Spec.Prompt > 0 && c.Spec.Depth > 0 })
	slices.SortStableFunc(l, func(a, b *Cell) int {
		depth := a.Spec.Depth - b.Spec.Depth
		if filled && a.Spec.Prompt == 0 {
			depth = -depth
		}
		return cmp.Or(min(b.Spec.Prompt, 1)-min(a.Spec.Prompt, 1), depth, a.Need()-b.Need())
	})
}

// Longest returns the cell that takes the most context.
func (l Load) Longest() *Cell {
	return slices.MaxFunc(l, func(a, b *Cell) int { return a.Need() - b.Need() })
}

// Settings returns those of the load's process.
func (l Load) Settings() engine.Settings { return l.Longest().Sized(l.Longest().Need()) }
