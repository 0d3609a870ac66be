package card

import (
	"context"
	"time"
)

// Interval is the time between readings.
const Interval = 250 * time.Millisecond

// Poll calls read now, at each Interval, and a last time when ctx ends.
func Poll(ctx context.Context, read func()) {
	tick := time.NewTicker(Interval)
	defer tick.Stop()
	for {
		read()
		select {
		case <-tick.C:
		case <-ctx.Done():
			read()
			return
		}
	}
}
