package engine

import (
	"context"
	"io"
	"time"

	"github.com/llamaqual/llamaqual/engine/internal/proc"
)

// run runs one of the build's programs to its end and returns what it printed first.
func (b Build) run(ctx context.Context, silence time.Duration, program string, args ...string) (string, error) {
	cmd := b.command(program, args...)
	log := newLog(io.Discard, b.secrets())
	cmd.Stdout, cmd.Stderr = log, log
	p, err := proc.Start(cmd)
	if err != nil {
		return "", &Failure{Kind: Crash, Cause: "the engine could not be started: " + err.Error()}
	}
	defer p.Stop()
	watched, cancel := log.watch(ctx, silence, nil)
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
