package saved

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// Trusted is an engine that runs a model on the CPU, to say how likely a text is.
type Trusted struct {
	server *instance.Server
	// store takes the engines' logs, in dir, which lasts until Close.
	store *results.Store
	dir   string
}

// Trust starts the matrix's one build with its one model, once the build has passed the probe. The caller must call Close.
func Trust(ctx context.Context, m *matrix.Matrix) (*Trusted, error) {
	if len(m.Files) != 1 {
		return nil, fmt.Errorf("one model scores the text, and %d were named", len(m.Files))
	} else if !m.Files[0].GGUF.Generates() {
		return nil, fmt.Errorf("%s writes no text, so it cannot score any; name a language model", m.Files[0].Name)
	}
	set, err := target.NewSet(ctx, m, nil, false)
	if err != nil {
		return nil, err
	}
	t := &Trusted{}
	if err := t.start(ctx, set); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Trusted) start(ctx context.Context, set *target.Set) (err error) {
	if t.dir, err = os.MkdirTemp("", "llamaqual-check-"); err != nil {
		return err
	}
	if t.store, err = results.Create(t.dir); err != nil {
		return err
	}
	c := set.Cells[0]
	p := preflight.Prober{Set: set, Host: &instance.Host{Folder: t.store.Folder, Machine: set.Machine, Say: func(string, ...any) {}}}
	if err := cmp.Or(c.Build.Dead, p.ReadyModels(ctx)); err != nil {
		return err
	}
	if sound, err := p.Vouches(ctx, c.Build, true, func() {}); err != nil {
		return err
	} else if !sound {
		return fmt.Errorf("%s fails the probe on the CPU, so it cannot be trusted; name another with --build: %s",
			c.Build.Name, results.Worst(c.Build.Record.Findings).Detail)
	}
	settings := c.Sized(scoringContext - 1)
	settings.NGL, settings.NoDrafts, settings.WholeBatches = 0, true, false
	maps.Copy(settings.Options, engine.OnCPU())
	t.server, err = p.Host.Open(ctx, instance.Launch{Build: c.Build, Model: c.Model, Settings: settings})
	return err
}

// Close stops the engine.
func (t *Trusted) Close() {
	if t.server != nil {
		t.server.Close()
	}
	if t.store != nil {
		t.store.Close()
	}
	os.RemoveAll(t.dir)
}

// Check is like the function of that name, and also scores each output that the text checks pass.
func (t *Trusted) Check(ctx context.Context, name string, r io.Reader) ([]Result, error) {
	return checkWith(name, r, func(o output, res *Result) error {
		if err := t.score(ctx, o, res); err != nil {
			return fmt.Errorf("it could not be scored: %w", err)
		}
		return nil
	})
}
