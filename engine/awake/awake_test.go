package awake

import (
	"context"
	"errors"
	"testing"
	"time"
)

// pause has the clock find, at its next reading, that it has not been read for that long.
func pause(d time.Duration) {
	clock.Lock()
	defer clock.Unlock()
	clock.last = clock.last.Add(-d)
}

func TestAPauseIsLeftOut(t *testing.T) {
	watch := Start()
	ctx, cancel := WithTimeout(t.Context(), time.Minute)
	defer cancel()
	pause(time.Hour)
	if end, _ := ctx.Deadline(); watch.Elapsed() > time.Minute || !watch.Paused() || ctx.Err() != nil || time.Until(end) <= 0 {
		t.Errorf("after the pause, %s have passed and %s are left", watch.Elapsed(), time.Until(end))
	}
}

func TestTimeRunsOut(t *testing.T) {
	watch := Start()
	ctx, cancel := WithTimeout(t.Context(), 2*beat)
	defer cancel()
	<-ctx.Done()
	if !errors.Is(context.Cause(ctx), context.DeadlineExceeded) || watch.Elapsed() < 2*beat {
		t.Errorf("it ended after %s: %v", watch.Elapsed(), context.Cause(ctx))
	}
}
