package bench

import (
	"cmp"
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

// A script is a run of tokens that the build and the reference are both made
// to follow. It is the known answer, so neither side's output shapes the other's request.
type script struct {
	Request engine.Request `json:"request"`
	Answer  []int          `json:"answer"`
	// Batches follow the answer, and each ends at a place where the next token is known again.
	Batches [][]int `json:"batches,omitempty"`
}

// The ragged request generates at most tracedTokens, or briefTokens where time counts or no answer is known.
const (
	tracedTokens = 48
	briefTokens  = 8
)

// batchLengths are odd, and long enough for a backend to use its matrix kernels.
var batchLengths = []int{33, 35, 37, 39}

// traceRoom is the most context that the ragged request and its trace take beyond the prompt.
const traceRoom = tracedTokens + 33 + 35 + 37 + 39

func raggedLength(s engine.Settings, n int) int {
	return recital.Ragged(n, min(s.Number("ubatch"), s.Number("batch")))
}

// raggedSpec describes the cell's ragged request, and says how much of it is read beforehand.
func (s *session) raggedSpec(c *cell) (spec recital.Spec, primed int) {
	length := raggedLength(s.settings, c.promptLength())
	switch {
	case c.Prompt == 0:
		return leadIn(c), c.Depth
	case s.job.matrix.Plan.Bench && c.Depth >= length && length > matrix.LeadIn:
		// The end of the depth prefix has to be read anyway, so it makes up most of the ragged batch.
		return leadIn(c), c.Depth + matrix.LeadIn - length
	}
	return recital.Spec{Depth: c.Depth, Length: length, Place: recital.Landmark}, c.Depth
}

// warmUp makes the cell's request of ragged length, which carries the log-probabilities.
func (s *session) warmUp(ctx context.Context, c *cell) error {
	spec, primed := s.raggedSpec(c)
	room := min(s.settings.Number("ctx"), s.job.matrix.Room(c.Cell)) - spec.Depth - spec.Length
	gen := min(tracedTokens, room)
	if s.job.matrix.Plan.Bench {
		gen = min(gen, briefTokens)
	}
	spec.Known = cmp.Or(spec.Known, gen)
	p, err := s.model.book.Prompt(ctx, s, spec)
	if err != nil {
		return err
	}
	p.Answer = p.Answer[:min(len(p.Answer), gen)]
	gen = cmp.Or(len(p.Answer), min(gen, briefTokens))
	x, err := s.recital(ctx, c, "ragged", p, gen)
	if err != nil {
		return err
	}
	x.Request.Odds, x.Primed = true, primed
	if err := s.askFor(ctx, c, x); err != nil || x.Visible() {
		return err
	}
	if len(p.Answer) == 0 {
		c.note("the prompt is too short to hold a passage, so its answer is not known")
		return nil
	}
	if c.Script, err = s.writeScript(ctx, x.Request, p, room-gen); err == nil {
		c.Trace, err = trace(ctx, s, c.Script, *x.Reply)
	}
	return err
}

func (s *session) writeScript(ctx context.Context, request engine.Request, p recital.Prompt, room int) (*script, error) {
	sc := &script{Request: request, Answer: p.Answer}
	for i, n := range batchLengths {
		// Each cue must end before the answer did, or the probe has seen two ways on from it.
		if s.job.matrix.Plan.Bench || i+1 >= len(p.Answer) {
			break
		}
		batch, err := s.model.book.Recue(ctx, s, p, i+1, n)
		if room -= len(batch); err != nil || room < 1 {
			return sc, err
		}
		sc.Batches = append(sc.Batches, batch)
	}
	return sc, nil
}

// trace takes the engine's odds along a script, given its free reply to the script's request.
func trace(ctx context.Context, s *session, sc *script, free engine.Reply) (*check.Trace, error) {
	steps, err := force(ctx, s, sc.Request.Tokens, sc.Answer, free, nil)
	if err != nil {
		return nil, err
	}
	t := &check.Trace{Prompt: steps[:1:1], Gen: steps[1:]}
	tokens := slices.Concat(sc.Request.Tokens, sc.Answer)
	for _, batch := range sc.Batches {
		tokens = append(tokens, batch...)
		step, err := next(ctx, s, tokens)
		if err != nil {
			return nil, err
		}
		t.Prompt = append(t.Prompt, step)
	}
	return t, nil
}

// force returns the engine's odds at each of the wanted tokens. Its free reply
// serves until that parts from them; from there it is fed one token at a time.
// stop, if not nil, can end this early.
func force(ctx context.Context, s *session, prompt, want []int, free engine.Reply, stop func(int, engine.Step) bool) ([]engine.Step, error) {
	var steps []engine.Step
	for i, agreed := 0, true; i < len(want); i++ {
		var step engine.Step
		if agreed = agreed && i < min(len(free.Steps), len(free.Tokens)) && free.Steps[i].Token == free.Tokens[i]; agreed {
			step, agreed = free.Steps[i], free.Tokens[i] == want[i]
		} else {
			var err error
			if step, err = next(ctx, s, slices.Concat(prompt, want[:i])); err != nil {
				return nil, err
			}
		}
		if steps = append(steps, step); stop != nil && stop(i, step) {
			break
		}
	}
	return steps, nil
}

// next returns the odds after the tokens. They are unknown if the likeliest token is half a character.
func next(ctx context.Context, s *session, tokens []int) (engine.Step, error) {
	reply, err := s.Generate(ctx, engine.Request{Tokens: tokens, Generate: 1, Cache: true, Odds: true})
	if err != nil || len(reply.Steps) == 0 {
		return engine.Step{}, err
	}
	return reply.Steps[0], nil
}
