package matrix

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

func isUncuttable(err error) bool {
	_, is := errors.AsType[gguf.Uncuttable](err)
	return is
}

// takeSlices puts each file's slice in its place. One that can have none stays whole, and its run says why.
func takeSlices(files []*ModelFile, preview bool) error {
	for _, f := range files {
		slice, err := sliceOf(f.GGUF, preview)
		if isUncuttable(err) {
			continue
		} else if err != nil {
			return err
		}
		if f.GGUF.Embeds() {
			continue
		}
		f.GGUF = slice
		f.Name, f.MMProj = f.Name+"-slice", ""
	}
	return nil
}

// sliceOf writes no file for a preview, and then returns the model itself, which need not be here yet.
func sliceOf(m *gguf.Model, preview bool) (*gguf.Model, error) {
	switch {
	case m.CutFrom > 0 || m.Layers == 0 || m.Embeds():
		return m, nil
	case preview:
		sources, err := m.Sources()
		if err == nil {
			_, err = gguf.Cut(sources)
		}
		return m, err
	}
	path, err := engine.Slice(m)
	if err != nil {
		return nil, err
	}
	return gguf.Open(path)
}

func fetchModel(ctx context.Context, client *fetch.Client, f fetch.HubFile, slice bool) (string, error) {
	if slice {
		if path, err := client.Slice(ctx, f); !isUncuttable(err) {
			return path, err
		}
	}
	return client.Model(ctx, f)
}

// MakeSliceTest turns the plan into one that checks its models' slices on each device of its builds. offers has one entry for each build.
func (m *Matrix) MakeSliceTest(offers []Offer, full bool) {
	p, reach := m.Plan, 2048
	settings := []Table{{}, {"flash_attn": "off"}, {"cache_type_k": "q8_0", "cache_type_v": "q8_0"}}
	if full {
		reach, settings = 8192, append(settings, Table{"ubatch": 64}, Table{"ubatch": 2048})
	}
	_, gpu, split := p.splitByDevice(offers)
	p.Groups, p.Matrix = nil, Table{"gen": 8}
	for _, f := range m.Files {
		add := func(group Table) {
			group["model"], group["quant"], group["prompt"] = f.Name, f.Quant, min(reach, m.Room(Cell{Build: &Build{}, File: f})-16)
			p.Groups = append(p.Groups, group)
		}
		if f.GGUF.CutFrom == 0 {
			// The whole model costs far more, on the CPU above all.
			p.Groups = append(p.Groups, Table{"model": f.Name, "quant": f.Quant, "prompt": 256, "gen": 32})
			continue
		}
		for _, setting := range settings {
			add(maps.Clone(setting))
		}
		if on := slices.Concat(gpu, split); full && on != nil {
			add(Table{"build": on, "ngl": "50%"})
		}
	}
	p.Repetitions, p.Timeout, p.Workloads = 1, selftestTimeout, []string{}
}
