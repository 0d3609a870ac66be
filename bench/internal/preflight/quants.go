package preflight

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
)

// FindMakers finds a llama-quantize for each missing quant: the reference's if it offers that type.
func (p Prober) FindMakers(ctx context.Context) error {
	all := p.newMakers()
	for _, m := range p.Set.Models {
		if !m.ToMake || m.Maker != nil {
			continue
		}
		if err := all.find(ctx, m); err != nil && all.builds[0].IsHere() {
			return m.Blame(err)
		}
	}
	return nil
}

// makers are the builds in the order in which they are asked to make a quant, with what each has said.
type makers struct {
	builds  []*target.Build
	offers  map[*target.Build][]string
	trouble map[*target.Build]error
}

func (p Prober) newMakers() makers {
	builds := slices.Clone(p.Set.Builds)
	if reference := p.Set.BuildOf(p.Set.Matrix.Reference); reference != nil {
		builds = slices.Insert(builds, 0, reference)
	}
	// A fork mixes its own types into llama.cpp's quants, and then only it can read them.
	slices.SortStableFunc(builds, func(a, b *target.Build) int { return len(a.Fork()) - len(b.Fork()) })
	return makers{builds, map[*target.Build][]string{}, map[*target.Build]error{}}
}

// find gives the model its maker, or says why the first build is none.
func (all makers) find(ctx context.Context, m *target.Model) error {
	for _, b := range all.builds {
		if _, asked := all.offers[b]; !asked {
			all.offers[b], all.trouble[b] = b.Quants(ctx)
		}
		if slices.Contains(all.offers[b], m.Quant) {
			m.Maker = b
			return nil
		}
	}
	if offered := all.offers[all.builds[0]]; len(offered) > 0 {
		return fmt.Errorf("llama-quantize has no type %q; use one of %s", m.Quant, strings.Join(offered, ", "))
	}
	return fmt.Errorf("%s must be made, and %w; give a file of that quant", m, all.trouble[all.builds[0]])
}

// ReadyModels hashes the model files, after making those that are missing.
func (p Prober) ReadyModels(ctx context.Context) error {
	p, stop := p.MakeAhead(ctx)
	defer stop()
	for _, m := range append([]*target.Model{p.Set.Probe}, p.Set.Models...) {
		if err := p.readyModel(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// HashModels hashes the model files that are there, and leaves the rest to [Prober.ReadyLate].
func (p Prober) HashModels() error {
	for _, m := range append([]*target.Model{p.Set.Probe}, p.Set.Models...) {
		if m.ToMake {
			continue
		} else if err := m.TakeHashes(); err != nil {
			return err
		}
	}
	return nil
}

// ReadyLate makes a model file that is still missing when the builds have been probed, and adds it to their stacks.
func (p Prober) ReadyLate(ctx context.Context, m *target.Model) error {
	if !awaited(m) {
		return nil
	} else if err := p.readyModel(ctx, m); err != nil {
		return err
	}
	for _, b := range p.Set.Builds {
		addModel(&b.Record.Stack, m)
	}
	return nil
}

// awaited reports whether making the file has yet to be tried.
func awaited(m *target.Model) bool { return m.ToMake && m.Unmade == nil }

func (p Prober) readyModel(ctx context.Context, m *target.Model) error {
	if err := m.TakeHashes(); err != nil || !m.ToMake {
		return err
	}
	path, err := p.makeQuant(ctx, m)
	switch {
	case m.Unmade != nil:
		if m.Hash = ""; isNew(m) {
			m.Unfit = fmt.Sprintf("%s is a new type that %s cannot be made at: %v", m.Quant, m.Name, m.Unmade)
		}
		return ctx.Err()
	case err != nil:
		return err
	}
	if m.GGUF, err = gguf.Open(path); err != nil {
		return err
	}
	m.ToMake = false
	if err := m.TakeHashes(); err != nil || !isNew(m) {
		return err
	}
	m.Unfit, err = p.tryNewQuant(ctx, m)
	return err
}

func isNew(m *target.Model) bool { return m.Builtin != "" && !probe.Familiar(m.Quant) }

// tryNewQuant returns why even the CPU of the build that made the file cannot run it, or "".
// That shows a type for other processors or shapes, and says nothing against any build.
func (p Prober) tryNewQuant(ctx context.Context, m *target.Model) (string, error) {
	p.Host.Say("trying %s", m)
	c := p.newCell(m.Maker, engine.OnCPU())
	c.Model = m
	if err := p.run(ctx, c, nil); err != nil {
		return "", err
	} else if why := judge.Unfit(c.Seen); why != "" {
		return fmt.Sprintf("%s is a new type at which %s cannot run %s even on the CPU: %s", m.Quant, m.Maker.Name, m.Name, why), nil
	}
	return "", nil
}

// sharedName names a quant in the cache. Only a fork is part of it, since every build, on every night, must get the same file.
func sharedName(m *target.Model) string {
	name := fmt.Sprintf("%s-%s-%.16s", m.Name, m.Quant, m.Hash)
	if fork := m.Maker.Fork(); fork != "" {
		name += "-" + fork
	}
	return name + ".gguf"
}

// cacheName returns where a model's quant is, or is to be made. That of a built-in model is its maker's alone until it has been seen to recite.
func cacheName(m *target.Model) (string, error) {
	shared := sharedName(m)
	if m.Builtin == "" || judge.Mute(m.ModelFile) || cache.Has("models", shared) {
		return shared, nil
	}
	maker, err := target.HashParts(m.Maker.Files())
	return fmt.Sprintf("%s-by-%.8s.gguf", strings.TrimSuffix(shared, ".gguf"), maker), err
}

// makeQuant returns the cached file of a quant.
func (p Prober) makeQuant(ctx context.Context, m *target.Model) (string, error) {
	name, err := cacheName(m)
	if err != nil {
		return "", err
	} else if shared := sharedName(m); name != shared {
		m.ToShare = shared
	}
	return cache.File("models", name, func(path string) error {
		p.Host.Say("making %s", m)
		err := p.write(ctx, m, path)
		// The file is named by its source's hash, so it must not be made from another.
		if changed := m.Verify(); changed != nil {
			return changed
		}
		m.Unmade = err
		return err
	})
}

// Share lets every build have a built-in model's new quant, if it has recited in a cell, or else does so now on its maker's CPU.
func (p Prober) Share(ctx context.Context, m *target.Model, recited bool) error {
	if m.ToShare == "" || m.ToMake {
		return nil
	}
	if !recited {
		c := p.newCell(m.Maker, engine.OnCPU())
		c.Model = m
		if err := p.run(ctx, c, nil); err != nil || !sound(c) {
			return err
		}
	}
	data, err := os.ReadFile(m.GGUF.Files[0])
	if err == nil {
		_, err = cache.File("models", m.ToShare, func(path string) error { return os.WriteFile(path, data, 0o644) })
	}
	return err
}

func quantize(ctx context.Context, maker engine.Build, m *target.Model, path string) (err error) {
	imatrix := ""
	if m.Builtin != "" && probe.NeedsImatrix(m.Quant) {
		if imatrix, err = engine.Imatrix(m.Builtin); err != nil {
			return err
		}
	}
	return maker.Quantize(ctx, m.GGUF.Files[0], path, m.Quant, imatrix)
}

// Builtin returns a built-in model that the plan need not have, at a quant at which it recites. It is nil if none of the builds can make that.
func (p Prober) Builtin(ctx context.Context, name, quant string) (*target.Model, error) {
	if !probe.Recites(name, quant) {
		return nil, nil
	}
	file, err := engine.Builtin(name)
	if err != nil {
		return nil, err
	}
	m := target.NewModel(&matrix.ModelFile{Name: name, Quant: quant, GGUF: file, Builtin: name, ToMake: quant != file.Quant})
	if m.ToMake && p.newMakers().find(ctx, m) != nil {
		return nil, ctx.Err()
	}
	if err := p.readyModel(ctx, m); err != nil || m.Unmade != nil {
		return nil, err
	}
	return m, nil
}
