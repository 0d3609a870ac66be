// Package awake is a clock that stands still while this program does: after
// Ctrl-Z, a scheduler's suspend or a laptop's sleep. A deadline that is to
// convict an engine must not run out in that time.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	beat = 50 * time.Millisecond
	// longestGap between beats is what a busy machine explains. A longer one is a pause.
	longestGap = 500 * time.Millisecond
)

var clock struct {
	sync.Mutex
	last        time.Time
	awake, lost time.Duration
}

var startBeating = sync.OnceFunc(func() {
	clock.last = time.Now()
	go func() {
		for range time.Tick(beat) {
			read()
		}
	}()
})

func read() (awake, lost time.Duration) {
	clock.Lock()
	defer clock.Unlock()
	now := time.Now()
	if gap := now.Sub(clock.last); gap > longestGap {
		clock.lost += gap
	} else {
		clock.awake += gap
	}
	clock.last = now
	return clock.awake, clock.lost
}

// A Watch is a stopwatch that leaves pauses out.
type Watch struct{ awake, lost time.Duration }

// Start returns a running watch.
func Start() (w Watch) {
	startBeating()
	w.awake, w.lost = read()
	return w
}

// Elapsed returns the time since Start for which the program was running.
func (w Watch) Elapsed() time.Duration { return Start().awake - w.awake }

// Paused reports whether the program has stood still since Start.
func (w Watch) Paused() bool { return Start().lost > w.lost }

// WithTimeout returns a context that ends once the program has run for limit. Its cause is then [context.DeadlineExceeded].
func WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	watch := Start()
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for left := limit; left > 0 && ctx.Err() == nil; left = limit - watch.Elapsed() {
			select {
			case <-ctx.Done():
			case <-time.After(left):
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return timeout{ctx, watch, limit}, func() { cancel(nil) }
}

type timeout struct {
	context.Context
	watch Watch
	limit time.Duration
}

// Deadline is when the time would run out without further pauses.
func (t timeout) Deadline() (time.Time, bool) {
	return time.Now().Add(t.limit - t.watch.Elapsed()), true
}
