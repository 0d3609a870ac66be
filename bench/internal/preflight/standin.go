package preflight

import (
	"errors"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// StandIn returns the model that is swept for a model's cells, or else why there is none.
func (p Prober) StandIn(m *target.Model) (standIn *target.Model, why string, err error) {
	var file *gguf.Model
	switch {
	case m.StandIn != nil:
	case m.Builtin == p.Set.Probe.Builtin && m.Quant == p.Set.Probe.Quant:
		// It is what runs when no model is named, and has no high token ids of its own.
		if file, err = engine.Builtin(probe.Wide); err == nil {
			m.StandIn, err = m.NewStandIn(file, probe.Wide)
		}
	case m.Builtin != "" || m.GGUF.CutFrom > 0:
		m.StandIn = m
	default:
		p.Host.Say("cutting a slice of %s", m)
		if file, why = cut(m.GGUF); file != nil {
			m.StandIn, err = m.NewStandIn(file, "")
		}
	}
	return m.StandIn, why, errors.Join(err, m.Verify())
}

// cut gives a reason for any failure, such as a full disk, since the model's other checks can go on.
func cut(m *gguf.Model) (slice *gguf.Model, why string) {
	path, err := engine.Slice(m)
	if err == nil {
		slice, err = gguf.Open(path)
	}
	if err != nil {
		return nil, "the model cannot be cut: " + err.Error()
	}
	return slice, ""
}
