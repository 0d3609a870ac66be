package engine

import (
	"context"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/engine/awake"
)

// life knows when an engine last gave a sign of it: a line of log, a token, or a change in its slots.
type life struct {
	mu   sync.Mutex
	last awake.Watch
}

func (l *life) touch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = awake.Start()
}

func (l *life) silence() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last.Elapsed()
}

// watch returns a context that ends once the engine has been silent for limit.
// When a quarter of that has passed, pulse, if given, looks for other signs of life.
func (l *life) watch(ctx context.Context, limit time.Duration, pulse func(context.Context)) (context.Context, context.CancelFunc) {
	l.touch()
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for silent := time.Duration(0); silent < limit; silent = l.silence() {
			if pulse != nil && silent >= limit/4 {
				asking, stop := context.WithTimeout(ctx, limit-silent)
				pulse(asking)
				stop()
				// A stuck server logs that the question was given up, which must not pass for life.
				if l.silence() >= limit {
					return
				}
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(limit / 16):
			}
		}
	}()
	return ctx, cancel
}
