package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/results"
)

// checkQuants finds a llama-quantize for each missing quant: the reference's if it offers that type.
func (j *Job) checkQuants(ctx context.Context) error {
	makers := slices.Clone(j.builds)
	if reference := j.buildOf(j.matrix.Reference); reference != nil {
		makers = slices.Insert(makers, 0, reference)
	}
	offers, trouble := map[*build][]string{}, map[*build]error{}
	for _, m := range j.models {
		for _, b := range makers {
			if !m.ToMake || m.maker != nil {
				break
			}
			if _, asked := offers[b]; !asked {
				offers[b], trouble[b] = b.Quants(ctx)
			}
			if slices.Contains(offers[b], m.Quant) {
				m.maker = b
			}
		}
		switch offered := offers[makers[0]]; {
		case !m.ToMake || m.maker != nil || !makers[0].isHere():
		case len(offered) > 0:
			return m.Blame(fmt.Errorf("llama-quantize has no type %q; use one of %s", m.Quant, strings.Join(offered, ", ")))
		default:
			return m.Blame(fmt.Errorf("%s must be made, and %w; give a file of that quant", m, trouble[makers[0]]))
		}
	}
	return nil
}

var errMisquantized = errors.New("the file does not recite")

// makeQuant returns the cached file of a quant. The maker is no part of its name, since every build, on every
// night, must get the same file. But a built-in model that its own maker cannot recite from is kept for that maker alone.
func (j *Job) makeQuant(ctx context.Context, m *model) (string, error) {
	name := fmt.Sprintf("%s-%s-%.16s", m.Name, m.Quant, m.hash)
	create := func(path string) error {
		j.meter.doing("making %s", m)
		m.unmade = m.quantize(ctx, path)
		return m.unmade
	}
	path, err := cache.File("models", name+".gguf", func(path string) error {
		if err := create(path); err != nil || m.Builtin == "" || m.mute() {
			return err
		}
		return j.tryQuant(ctx, m, path)
	})
	if !errors.Is(err, errMisquantized) {
		return path, err
	}
	maker, err := hashParts(m.maker.Files())
	if err != nil {
		return "", err
	}
	return cache.File("models", fmt.Sprintf("%s-by-%.8s.gguf", name, maker), create)
}

func (j *Job) tryQuant(ctx context.Context, m *model, path string) (err error) {
	file, c := *m.ModelFile, j.newProbeCell(m.maker, engine.OnCPU())
	if file.GGUF, err = gguf.Open(path); err != nil {
		return errMisquantized
	}
	c.model = &model{ModelFile: &file}
	if _, err = j.runProbe(ctx, c, nil); err == nil && c.result().Verdict != results.Pass {
		return errMisquantized
	}
	return err
}

func (m *model) quantize(ctx context.Context, target string) (err error) {
	imatrix := ""
	if m.Builtin != "" && probe.NeedsImatrix(m.Quant) {
		if imatrix, err = engine.Imatrix(m.Builtin); err != nil {
			return err
		}
	}
	return m.maker.Quantize(ctx, m.GGUF.Files[0], target, m.Quant, imatrix)
}
