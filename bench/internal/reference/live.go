package reference

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/engine/cache"
)

// live runs an engine, one process at a time, and caches what it says.
type live struct {
	preflight.Prober
	model *target.Model
	// budget is the engine time that is left.
	budget time.Duration
	server *instance.Server
	// serving identifies the server's build and settings; refused holds those that would not load.
	serving string
	refused map[string]error
}

func newLive(p preflight.Prober, m *target.Model) live {
	return live{Prober: p, model: m, budget: p.Set.Matrix.ReferenceBudget, refused: map[string]error{}}
}

// ask returns the cached answer to a question, or has a setup work it out for the cell within the budget.
func ask[T any](ctx context.Context, r *live, s setup, c *target.Cell, question any, work func(context.Context, *instance.Server) (T, error)) (T, error) {
	var none T
	if s.absent(c) {
		return none, Unavailable(judge.NoReference)
	}
	if sound, err := r.Vouches(ctx, s.build, s.settings.Options["device"] == "none", r.close); err != nil {
		return none, err
	} else if !sound {
		return none, Unavailable(fmt.Sprintf("the reference (%s) failed the probe", s.build.Name))
	}
	return cache.Value("references", cache.Key(s.identity(r.model), question), func() (answer T, err error) {
		err = r.spend(ctx, func(ctx context.Context) (err error) {
			if err = r.start(ctx, s, c); err != nil {
				return err
			}
			answer, err = work(ctx, r.server)
			return cmp.Or(r.server.Verify(), err)
		})
		return answer, err
	})
}

// spend charges the work's time to the budget. The engine's failure, or the budget's end, makes the reference unavailable.
func (r *live) spend(ctx context.Context, work func(context.Context) error) error {
	spent := Unavailable(fmt.Sprintf("the reference's budget of %s was spent", r.Set.Matrix.ReferenceBudget))
	if r.budget <= 0 {
		return spent
	}
	watch := awake.Start()
	limited, cancel := awake.WithTimeout(ctx, r.budget)
	defer cancel()
	err := work(limited)
	if r.budget -= watch.Elapsed(); err != nil {
		r.close()
	}
	if failure := target.AsFailure(err); failure != nil {
		return Unavailable("the reference failed: " + failure.Cause)
	} else if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return spent
	}
	return err
}

// start makes sure that a server with the setup is running, with room for the cell's requests.
func (r *live) start(ctx context.Context, s setup, c *target.Cell) (err error) {
	need := c.Need()
	for _, x := range c.Seen.Exchanges {
		need = max(need, x.Length+x.Request.Generate+target.TemplateRoom*len(x.Request.Messages))
	}
	if s.settings.MMProj != "" {
		need += target.ImageRoom
	}
	s.settings.Ctx = c.Sized(need).Ctx
	serving := cache.Key(s.build.Name, s.numeric(), s.settings.MMProj, s.settings.Vectors)
	if r.server != nil && r.serving == serving && r.server.Settings.Ctx >= s.settings.Ctx {
		return nil
	}
	r.close()
	attempt := cache.Key(serving, s.settings.Ctx)
	if err := r.refused[attempt]; err != nil {
		return err
	}
	r.Host.Say("asking the reference (%s) about %s", s.name, r.model)
	r.serving = serving
	r.server, err = r.Host.Open(ctx, instance.Launch{Build: s.build, Model: r.model, Settings: s.settings})
	r.refused[attempt] = err
	return err
}

func (r *live) close() {
	if r.server != nil {
		r.server.Close()
	}
	r.server = nil
}

func (r *live) trace(ctx context.Context, c *target.Cell) (*evidence.Reference, error) {
	if why := exempt(c); why != "" {
		return nil, Unavailable(why)
	}
	t, err := r.traceOn(ctx, setupFor(c), c)
	if err != nil {
		return nil, err
	}
	return &evidence.Reference{Name: setupFor(c).name, Trace: t}, nil
}

func (r *live) traceOn(ctx context.Context, on setup, c *target.Cell) (*check.Trace, error) {
	script := c.Seen.Script
	return ask(ctx, r, on, c, script, func(ctx context.Context, s *instance.Server) (*check.Trace, error) {
		free, err := s.Generate(ctx, script.Request)
		if err != nil {
			return nil, err
		}
		t, err := workload.Trace(ctx, s, script, free)
		if err == nil {
			t.Wrong = len(check.Symptoms(c.Seen.Scripted(), free, c.Model.GGUF)) > 0
		}
		return t, err
	})
}

// noise returns how far the reference's trace moves under a harmless change.
func (r *live) noise(ctx context.Context, c *target.Cell) (*float64, error) {
	gain := noiseGain(c.Model.GGUF)
	if gain == 0 {
		return nil, Unavailable("the model has no cache to round")
	}
	varied, err := r.traceOn(ctx, setupFor(c).harmless(), c)
	if err != nil {
		return nil, err
	}
	d := check.Compare(*varied, *c.Seen.Reference.Trace, true)
	if d == nil {
		return nil, Unavailable("too few log-probabilities could be compared")
	}
	return new(gain * d.Figure()), nil
}

// question returns the exchange's request as the reference is asked it.
func question(x *check.Exchange) engine.Request {
	request := x.Request
	request.Odds, request.Stream = true, false
	return request
}

func (r *live) opinion(ctx context.Context, c *target.Cell, x *check.Exchange) (*check.Opinion, error) {
	on := setupFor(c)
	if x.HasImage() {
		on.settings.MMProj = c.Model.MMProj
	}
	reply, err := ask(ctx, r, on, c, question(x), func(ctx context.Context, s *instance.Server) (engine.Reply, error) {
		return s.Generate(ctx, question(x))
	})
	if err != nil {
		return nil, err
	}
	o := judge.Consider(x, reply, c.Model.GGUF)
	if judge.Undecided(x, o) && judge.CanFollow(x, x.Reply) {
		if o.Departure, err = r.follow(ctx, c, x, x.Reply.Tokens, reply); err != nil {
			return nil, err
		}
		o.Followed = true
	}
	return o, nil
}

// follow leads the reference along a reply to the exchange's request, given its own.
func (r *live) follow(ctx context.Context, c *target.Cell, x *check.Exchange, tokens []int, own engine.Reply) (*check.Departure, error) {
	return ask(ctx, r, setupFor(c), c, []any{question(x), tokens}, func(ctx context.Context, s *instance.Server) (*check.Departure, error) {
		return workload.Follow(ctx, s, question(x), tokens, own)
	})
}
