package engine

import (
	"context"
	"io"
	"testing"
	"time"
)

func TestAnAnswerToOurGivingUpIsNoLife(t *testing.T) {
	const limit = 320 * time.Millisecond
	var l life
	watched, cancel := l.watch(t.Context(), limit, func(ctx context.Context) {
		<-ctx.Done()
		time.AfterFunc(limit/32, l.touch)
	})
	defer cancel()
	select {
	case <-watched.Done():
	case <-time.After(30 * limit):
		t.Error("the hang went unseen")
	}
	log := newLog(io.Discard, nil, func() { t.Error("a line that our own polling caused counted as life") })
	_, _ = io.WriteString(log, "W srv  next: stopping wait for next result due to should_stop condition\nW srv  next: ref: a link\nW srv  stop: cancel task, id_task = 5\n")
}
