package preflight

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// A draft returns the bytes of a quant. The first call makes them, and any other waits for that.
type draft func() ([]byte, error)

// maxMakers is about how many quants are slow.
const maxMakers = 8

// SlowToMake reports whether llama-quantize may take seconds for a built-in model, which it spends on one core in sorting a table.
func SlowToMake(m *target.Model) bool { return m.Builtin != "" && probe.NeedsImatrix(m.Quant) }

// MakeAhead starts making the built-in models' missing quants side by side, the slow ones first, with whatever
// time other programs leave. The Prober that it returns takes them up as it readies each. stop ends the work.
func (p Prober) MakeAhead(ctx context.Context) (_ Prober, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	p.drafts = map[*target.Model]draft{}
	var slow, quick []draft
	for _, m := range p.Set.Models {
		d := newDraft(ctx, m)
		if d == nil {
			continue
		} else if p.drafts[m] = d; SlowToMake(m) {
			slow = append(slow, d)
		} else {
			quick = append(quick, d)
		}
	}
	queue := make(chan draft, len(p.drafts))
	for _, d := range slices.Concat(slow, quick) {
		queue <- d
	}
	close(queue)
	var makers sync.WaitGroup
	for range min(p.Set.Machine.Host.Cores, maxMakers) {
		makers.Go(func() {
			for d := range queue {
				_, _ = d() // Whoever needs the file gets the error.
			}
		})
	}
	return p, func() { cancel(); makers.Wait() }
}

// newDraft returns nil if there is nothing to make ahead.
func newDraft(ctx context.Context, m *target.Model) draft {
	if !awaited(m) || m.Builtin == "" || m.Builtin == probe.Ballast || m.Maker == nil {
		return nil
	}
	// The run changes the model as it goes, so the work gets a copy.
	source := &target.Model{ModelFile: new(*m.ModelFile), Maker: m.Maker}
	if source.TakeHashes() != nil {
		return nil
	} else if name, err := cacheName(source); err != nil || cache.Has("models", name) {
		return nil
	}
	maker := m.Maker.InBackground()
	return sync.OnceValues(func() ([]byte, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		dir, err := os.MkdirTemp("", "llamaqual-quant-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		path := filepath.Join(dir, "draft.gguf")
		if err := quantize(ctx, maker, source, path); err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	})
}

// write puts the model's quant at path.
func (p Prober) write(ctx context.Context, m *target.Model, path string) error {
	d := p.drafts[m]
	if d == nil {
		return quantize(ctx, m.Maker.Build.Build, m, path)
	}
	data, err := d()
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
