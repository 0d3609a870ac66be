package engine

import (
	"context"
	"io"
	"time"
)

// run runs one of the build's programs to its end and returns what it printed first.
func (b Build) run(ctx context.Context, silence time.Duration, program string, args ...string) (string, error) {
	return b.runInto(ctx, io.Discard, silence, program, args...)
}

// runInto also copies all that it prints to out.
func (b Build) runInto(ctx context.Context, out io.Writer, silence time.Duration, program string, args ...string) (string, error) {
	var life life
	log := newLog(out, b.secrets(), life.touch)
	p, err := b.launcher().run(program, args, log)
	if err != nil {
		return "", err
	}
	defer p.Stop()
	watched, cancel := life.watch(ctx, silence, nil)
	defer cancel()
	select {
	case <-p.Done():
		if !p.State().Success() {
			return log.head(), diagnose(log, p.State())
		}
		return log.head(), nil
	case <-watched.Done():
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return "", hang(log, "at its start", silence)
	}
}
