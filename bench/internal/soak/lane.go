package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/judge/endurance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
)

// A lane is the soak of one cell. Its engines take turns.
type lane struct {
	rig
	// rested is set from an idle spell until the next request.
	rested bool
	// saved is how far into the soak it was last stored.
	saved float64
}

// load starts and warms all the engines.
func (l *lane) load(ctx context.Context) error {
	c := l.cell
	for _, d := range devicesOf(c) {
		l.soak.Devices = append(l.soak.Devices, cmp.Or(d.Description, d.Name))
	}
	l.meter, c.Seen.Measured = newMeter(c, l.halt, l.ours), true
	if c.Seen.Obstacle = cmp.Or(c.Seen.Obstacle, c.Obstacle()); c.Seen.Obstacle != nil {
		return errOver
	}
	for i := range c.Spec.Soak.Copies {
		l.Host.Say("loading %s on %s (%d of %d)", c.Model, c.Build.Name, i+1, c.Spec.Soak.Copies)
		if err := l.warm(ctx, c, c.Spec.Prompt, c.Spec.Gen); errors.Is(err, errFull) {
			c.Seen.Note(fmt.Sprintf("only %d of the %d copies of the model fitted", i, c.Spec.Soak.Copies))
			break
		} else if err != nil {
			return err
		}
		l.soak.Copies, l.soak.Bytes = l.soak.Copies+1, l.soak.Bytes+c.Model.GGUF.Bytes
	}
	if err := l.warm(ctx, c.Build.Probed, lightPrompt, lightGen); !errors.Is(err, errFull) {
		return err
	}
	c.Seen.Note("the probe did not fit beside the model, so far fewer tokens were checked")
	return nil
}

// warm adds an engine and makes its requests once. The answers are not kept, as a driver compiles its kernels and captures its graphs during them.
func (l *lane) warm(ctx context.Context, of *target.Cell, length, gen int) error {
	u, err := l.add(ctx, of, length, gen)
	for i := 0; err == nil && i < len(u.drills); i++ {
		if _, err = l.sound(ctx, u, u.drills[i]); errors.Is(err, errFull) {
			l.drop(u)
		}
	}
	return err
}

func (l *lane) run(ctx context.Context) error {
	spread := 0.0
	for _, units := range [][]*unit{{l.light}, l.heavy} {
		if units[0] == nil {
			continue
		}
		own, err := l.learn(ctx, units)
		if err != nil {
			return err
		}
		spread, l.soak.Limit = max(spread, own), max(l.soak.Limit, units[0].limit)
	}
	l.soak.Spread = &spread
	if err := l.keepFirsts(); err != nil {
		return err
	}
	return l.cycle(ctx)
}

// The drills of a unit, by their place.
const prompt, generation = 0, 1

// learningOrder asks each three times, and has each follow both, since on some stacks an answer depends on the request before it.
var learningOrder = []int{prompt, generation, generation, prompt, prompt, generation}

// learn takes the first answers of engines that have one model, and returns their spread.
func (l *lane) learn(ctx context.Context, units []*unit) (spread float64, err error) {
	answers, varied := map[*drill][]*check.Exchange{}, false
	// If anything changes, a second round shows whether that is the stack's way or a single fault.
	for n := 0; n < len(learningOrder) || varied && n < 2*len(learningOrder); n++ {
		for _, u := range units {
			d := u.drills[learningOrder[n%len(learningOrder)]]
			x, err := l.sound(ctx, u, d)
			if err != nil {
				return 0, err
			}
			answers[d] = append(answers[d], x)
			varied = varied || endurance.Varies(answers[d])
		}
	}
	var spreads []float64
	for _, u := range units {
		spreads = append(spreads, endurance.Spread([][]*check.Exchange{answers[u.drills[prompt]], answers[u.drills[generation]]}))
	}
	// What one copy does and another does not is no trait of the stack.
	if slices.Min(spreads) > 0 {
		spread = slices.Max(spreads)
	}
	for i := 0; err == nil && i < len(units); i++ {
		err = l.settle(ctx, units[i], endurance.RepeatLimit(spread, units[i].of.Rules.Endurance()), answers)
	}
	return spread, err
}

// settle holds a unit's early answers to its first.
func (l *lane) settle(ctx context.Context, u *unit, limit float64, answers map[*drill][]*check.Exchange) error {
	u.limit = limit
	for _, d := range u.drills {
		d.first = answers[d][0]
	}
	before := u.Server
	for _, d := range u.drills {
		later, strays := answers[d][1:], func(x *check.Exchange) bool { return endurance.Strays(x, d.first, limit) }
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

// keepFirsts puts the first answers among the cell's exchanges, where they are judged like any other, and holds the copies to each other.
func (l *lane) keepFirsts() error {
	lead, e := l.heavy[0], l.cell.Seen
	if lead.limit == 0 {
		l.soak.OddCopies = len(l.heavy)
		for _, u := range l.heavy {
			l.soak.OddCopies = min(l.soak.OddCopies, len(slices.DeleteFunc(slices.Clone(l.heavy), u.agrees)))
		}
	}
	return l.admit(lead, func() error {
		e.Exchanges = append(e.Exchanges, lead.drills[prompt].first, lead.drills[generation].first)
		return nil
	})
}

func (u *unit) agrees(other *unit) bool {
	return slices.EqualFunc(u.drills, other.drills, func(a, b *drill) bool { return !endurance.Strays(a.first, b.first, 0) })
}
