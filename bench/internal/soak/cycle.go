package soak

import (
	"context"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
)

// The drills of a unit, by their place.
const prompt, generation = 0, 1

// learningOrder asks each three times, and has each follow both, since on some stacks an answer depends on the request before it.
var learningOrder = []int{prompt, generation, generation, prompt, prompt, generation}

func (l *lane) run(ctx context.Context) error {
	if l.light != nil {
		if err := l.learn(ctx, []*unit{l.light}); err != nil {
			return err
		}
	}
	if err := l.learn(ctx, l.heavy); err != nil {
		return err
	}
	return l.cycle(ctx)
}

// learn takes the first answers of engines that have one model, and finds out whether they repeat exactly.
func (l *lane) learn(ctx context.Context, units []*unit) error {
	answers, spreads := map[*drill][]*check.Exchange{}, []float64{}
	for _, i := range learningOrder {
		for _, u := range units {
			x, err := l.sound(ctx, u, u.drills[i])
			if err != nil {
				return err
			}
			answers[u.drills[i]] = append(answers[u.drills[i]], x)
		}
	}
	for _, u := range units {
		spreads = append(spreads, judge.Spread([][]*check.Exchange{answers[u.drills[prompt]], answers[u.drills[generation]]}))
	}
	// What one copy does and another does not is no trait of the stack.
	spread := slices.Max(spreads)
	if slices.Min(spreads) == 0 {
		spread = 0
	}
	for _, u := range units {
		if err := l.settle(ctx, u, judge.RepeatLimit(spread, u.of.Rules), answers); err != nil {
			return err
		}
	}
	if units[0] == l.light {
		return nil
	}
	l.soak.Spread, l.soak.Limit = &spread, units[0].limit
	return l.keepFirsts()
}

// settle holds a unit's early answers to its first.
func (l *lane) settle(ctx context.Context, u *unit, limit float64, answers map[*drill][]*check.Exchange) error {
	u.limit = limit
	for _, d := range u.drills {
		d.first = answers[d][0]
	}
	before := u.Server
	for _, d := range u.drills {
		later, strays := answers[d][1:], func(x *check.Exchange) bool { return judge.Strays(x, d.first, limit) }
		d.confirmed = slices.ContainsFunc(later, func(x *check.Exchange) bool { return !strays(x) })
		// A reload for one request has dealt with the other's too.
		if i := slices.IndexFunc(later, strays); i >= 0 && (u.Server == before || !d.confirmed) {
			if _, err := l.examine(ctx, u, d, later[i]); err != nil {
				return err
			}
		}
		l.countPasses(u, len(later))
	}
	return nil
}

// keepFirsts puts the first answers among the cell's exchanges, where they are judged like any other.
func (l *lane) keepFirsts() error {
	lead, e := l.heavy[0], l.cell.Seen
	return l.admit(lead, func() error {
		for i, d := range lead.drills {
			e.Exchanges = append(e.Exchanges, d.first)
			l.soak.Disagree = l.soak.Disagree || lead.limit == 0 && slices.ContainsFunc(l.heavy, func(u *unit) bool { return judge.Strays(u.drills[i].first, d.first, 0) })
		}
		return nil
	})
}

// cycle goes round until the time is up: prompts strain compute and power, generation memory, and
// the probe lets clocks rise. Then comes an idle spell, from which all lanes start at once.
func (l *lane) cycle(ctx context.Context) (err error) {
	planned := time.Duration(l.soak.Planned * float64(time.Second))
	length := min(max(planned/20, planned/60+200*time.Millisecond), 20*time.Second)
	rest, brief := min(length/5, 3*time.Second), min(length/2, 4*time.Second)
	end, late := l.meter.elapsed().Truncate(length)+length, l.meter.elapsed()
	phase := func(length time.Duration, next turn) {
		if end += length; err != nil || l.meter.elapsed() >= planned {
			return
		}
		// A device whose requests are long cannot keep time with the others, and still gets each phase in full.
		if err = l.spend(ctx, next, min(end, planned)); l.meter.elapsed() > end+rest/2 {
			end, late = l.meter.elapsed(), late+l.meter.elapsed()-end
		}
	}
	prompts, generations, light := turns(l.heavy, prompt), turns(l.heavy, generation), turns([]*unit{l.light}, prompt, generation)
	for n := 1; err == nil && l.meter.elapsed() < planned; n++ {
		phase(length, prompts)
		if phase(length, generations); l.light != nil {
			// On such a device, the probe keeps its share of the time.
			extra := (late / 4).Truncate(length)
			late -= 4 * extra
			phase(brief+extra, light)
		}
		if n >= 4 && n&(n-1) == 0 || n%32 == 0 {
			phase(min(planned/20, time.Minute), nil) // Drivers put a card to sleep, or evict its weights, only after a while.
		} else {
			phase(rest, nil)
		}
	}
	return err
}

// A turn returns the request that is due. A nil one stands for an idle spell.
type turn func() (*unit, *drill)

// turns goes through the units' drills, and takes up where it left off.
func turns(units []*unit, drills ...int) turn {
	n := -1
	return func() (*unit, *drill) {
		n++
		u := units[n%len(units)]
		return u, u.drills[drills[n/len(units)%len(drills)]]
	}
}

func (l *lane) spend(ctx context.Context, next turn, until time.Duration) error {
	if next == nil {
		defer l.meter.aside()()
		select {
		case <-ctx.Done():
		case <-time.After(until - l.meter.elapsed()):
		}
		l.rested = true
		return ctx.Err()
	}
	for {
		u, d := next()
		if _, err := l.sound(ctx, u, d); err != nil {
			return err
		}
		if l.countPasses(u, 1); l.meter.elapsed() >= until {
			return nil
		}
	}
}

func (l *lane) countPasses(u *unit, n int) {
	u.passes += n
	l.soak.Passes = slices.MinFunc(l.heavy, func(a, b *unit) int { return a.passes - b.passes }).passes
}
