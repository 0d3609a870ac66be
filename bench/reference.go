package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
)

// A reference answers questions about the cells of one model file.
type reference interface {
	// name says which engine would be started for the cell.
	name(c *cell) string
	opinion(ctx context.Context, c *cell, x *check.Exchange) (*check.Opinion, error)
	// trace also says whose it is.
	trace(ctx context.Context, c *cell) (*check.Trace, string, error)
	close()
}

// An excuse is why a reference has no answer. It ends the sentence "not judged, as ...".
type excuse string

func (e excuse) Error() string { return string(e) }

// A liveReference runs an engine, one process at a time, and caches what it says.
type liveReference struct {
	job   *Job
	model *model
	// budget is the engine time that is left.
	budget  time.Duration
	session *session
	// serving identifies the session's build and settings; refused holds those that would not load.
	serving string
	refused map[string]error
}

// ask returns the cached answer to a question, or has the cell's deputy work it out within the budget.
func ask[T any](ctx context.Context, r *liveReference, c *cell, question any, withImage bool, work func(context.Context, *session) (T, error)) (T, error) {
	d := r.deputy(c)
	if withImage {
		d.settings.MMProj = c.model.MMProj
	}
	var none T
	if err := r.vet(ctx, d); err != nil {
		return none, err
	}
	return cache.Value("references", cache.Key(r.identity(d), question), func() (answer T, err error) {
		spent := excuse(fmt.Sprintf("the reference's budget of %s was spent", r.job.matrix.ReferenceBudget))
		if r.budget <= 0 {
			return none, spent
		}
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, r.budget)
		defer cancel()
		if err = r.start(limited, d, c); err == nil {
			answer, err = work(limited, r.session)
		}
		if r.budget -= time.Since(began); err != nil {
			r.close()
		}
		if failure := asFailure(err); failure != nil {
			return none, excuse("the reference failed: " + failure.Cause)
		} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return none, spent
		}
		return answer, err
	})
}

// start makes sure that a session with the deputy's settings is running, with room for the cell's requests.
func (r *liveReference) start(ctx context.Context, d deputy, c *cell) (err error) {
	need := r.job.need(c)
	for _, x := range c.Exchanges {
		need = max(need, x.Length+x.Request.Generate+templateRoom*len(x.Request.Messages))
	}
	if d.settings.MMProj != "" {
		need += imageRoom
	}
	d.settings.Ctx = r.job.sized(c, need).Ctx
	serving := cache.Key(d.build.Name, arithmetic(d.build, d.settings), d.settings.MMProj)
	if r.session != nil && r.serving == serving && r.session.settings.Ctx >= d.settings.Ctx {
		return nil
	}
	r.close()
	attempt := cache.Key(serving, d.settings.Ctx)
	if err := r.refused[attempt]; err != nil {
		return err
	}
	r.job.meter.doing("asking the reference (%s) about %s", r.name(c), r.model)
	r.serving = serving
	r.session, err = r.job.open(ctx, d.build, r.model, d.settings)
	r.refused[attempt] = err
	return err
}

func (r *liveReference) close() {
	r.session.close()
	r.session = nil
}

func (r *liveReference) trace(ctx context.Context, c *cell) (*check.Trace, string, error) {
	switch d := r.deputy(c); {
	case d.build == c.build && maps.Equal(arithmetic(d.build, d.settings), arithmetic(c.build, r.job.settings(c))):
		return nil, "", excuse("the cell is its own reference")
	case r.job.matrix.Plan.Bench && r.job.matrix.Reference == nil:
		return nil, "", excuse("no --reference was named")
	}
	t, err := ask(ctx, r, c, c.Script, false, func(ctx context.Context, s *session) (*check.Trace, error) {
		free, err := s.Generate(ctx, c.Script.Request)
		if err != nil {
			return nil, err
		}
		t, err := (&tracer{session: s}).trace(ctx, c.Script, free)
		if err == nil {
			t.Wrong = len(check.Symptoms(c.scripted(), free, c.model.GGUF)) > 0
		}
		return t, err
	})
	return t, r.name(c), err
}

func (r *liveReference) opinion(ctx context.Context, c *cell, x *check.Exchange) (*check.Opinion, error) {
	request := x.Request
	request.Odds, request.Stream = true, false
	withImage := slices.ContainsFunc(request.Messages, func(m engine.Message) bool { return m.Image != nil })
	reply, err := ask(ctx, r, c, request, withImage, func(ctx context.Context, s *session) (engine.Reply, error) {
		return s.Generate(ctx, request)
	})
	if err != nil {
		return nil, err
	}
	o := check.Consider(x, reply, c.model.GGUF)
	if len(x.Symptoms) == 0 || !o.Undecided(x) || withImage || !x.HasAllTokens() {
		return o, nil
	}
	o.Departure, err = ask(ctx, r, c, []any{request, x.Reply.Tokens}, false, func(ctx context.Context, s *session) (*check.Departure, error) {
		return follow(ctx, s, request, x.Reply.Tokens, reply)
	})
	o.Followed = true
	return o, err
}

// follow leads the reference along the build's tokens, past each near tie, to the first that it finds unlikely.
func follow(ctx context.Context, s *session, request engine.Request, tokens []int, free engine.Reply) (departure *check.Departure, err error) {
	prompt := request.Tokens
	if request.Messages != nil {
		text, err := s.ApplyTemplate(ctx, request.Messages, request.Think)
		if err != nil {
			return nil, err
		}
		if prompt, err = s.Tokenize(ctx, text, true, true); err != nil {
			return nil, err
		}
	}
	_, err = (&tracer{session: s}).force(ctx, prompt, tokens, free, func(i int, step engine.Step) bool {
		departure = check.Depart(i, step, tokens[i])
		return departure != nil
	})
	return departure, err
}
