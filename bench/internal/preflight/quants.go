package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// FindMakers finds a llama-quantize for each missing quant: the reference's if it offers that type.
func (p Prober) FindMakers(ctx context.Context) error {
	makers := slices.Clone(p.Set.Builds)
	if reference := p.Set.BuildOf(p.Set.Matrix.Reference); reference != nil {
		makers = slices.Insert(makers, 0, reference)
	}
	// A fork mixes its own types into llama.cpp's quants, and then only it can read them.
	slices.SortStableFunc(makers, func(a, b *target.Build) int { return len(a.Fork()) - len(b.Fork()) })
	offers, trouble := map[*target.Build][]string{}, map[*target.Build]error{}
	for _, m := range p.Set.Models {
		for _, b := range makers {
			if !m.ToMake || m.Maker != nil {
				break
			}
			if _, asked := offers[b]; !asked {
				offers[b], trouble[b] = b.Quants(ctx)
			}
			if slices.Contains(offers[b], m.Quant) {
				m.Maker = b
			}
		}
		switch offered := offers[makers[0]]; {
		case !m.ToMake || m.Maker != nil || !makers[0].IsHere():
		case len(offered) > 0:
			return m.Blame(fmt.Errorf("llama-quantize has no type %q; use one of %s", m.Quant, strings.Join(offered, ", ")))
		default:
			return m.Blame(fmt.Errorf("%s must be made, and %w; give a file of that quant", m, trouble[makers[0]]))
		}
	}
	return nil
}

// ReadyModels hashes the model files, after making those that are missing.
func (p Prober) ReadyModels(ctx context.Context) error {
	for _, m := range append([]*target.Model{p.Set.Probe}, p.Set.Models...) {
		if err := p.readyModel(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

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

var errMisquantized = errors.New("the file does not recite")

// makeQuant returns the cached file of a quant. Only a fork is part of its name, since every build, on every
// night, must get the same file. But a built-in model that its own maker cannot recite from is kept for that maker alone.
func (p Prober) makeQuant(ctx context.Context, m *target.Model) (string, error) {
	name := fmt.Sprintf("%s-%s-%.16s", m.Name, m.Quant, m.Hash)
	if fork := m.Maker.Fork(); fork != "" {
		name += "-" + fork
	}
	create := func(path string) error {
		p.Host.Say("making %s", m)
		err := quantize(ctx, m, path)
		// The file is named by its source's hash, so it must not be made from another.
		if changed := m.Verify(); changed != nil {
			return changed
		}
		m.Unmade = err
		return err
	}
	path, err := cache.File("models", name+".gguf", func(path string) error {
		if err := create(path); err != nil || m.Builtin == "" || judge.Mute(m.ModelFile) {
			return err
		}
		return p.tryQuant(ctx, m, path)
	})
	if !errors.Is(err, errMisquantized) {
		return path, err
	}
	maker, err := target.HashParts(m.Maker.Files())
	if err != nil {
		return "", err
	}
	return cache.File("models", fmt.Sprintf("%s-by-%.8s.gguf", name, maker), create)
}

func (p Prober) tryQuant(ctx context.Context, m *target.Model, path string) (err error) {
	file, c := *m.ModelFile, p.newCell(m.Maker, engine.OnCPU())
	if file.GGUF, err = gguf.Open(path); err != nil {
		return errMisquantized
	}
	c.Model = &target.Model{ModelFile: &file}
	if err = c.Model.TakeHashes(); err == nil {
		err = p.run(ctx, c, nil)
	}
	if err == nil && !sound(c) {
		return errMisquantized
	}
	return err
}

func quantize(ctx context.Context, m *target.Model, path string) (err error) {
	imatrix := ""
	if m.Builtin != "" && probe.NeedsImatrix(m.Quant) {
		if imatrix, err = engine.Imatrix(m.Builtin); err != nil {
			return err
		}
	}
	return m.Maker.Quantize(ctx, m.GGUF.Files[0], path, m.Quant, imatrix)
}
