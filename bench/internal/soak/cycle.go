package soak

import (
	"context"
	"slices"
	"time"
)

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
