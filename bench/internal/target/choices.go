package target

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// checkValues refuses a setting's value that no build with a cell for it offers. Where only some do, the others' cells are skipped.
func (s *Set) checkValues() error {
	type setting struct{ key, value string }
	offered, refusals := map[setting]bool{}, map[setting]error{}
	var order []setting
	for _, spec := range s.Matrix.Cells {
		e, options := s.BuildOf(spec.Build).Engine, spec.Options()
		for _, key := range slices.Sorted(maps.Keys(options)) {
			at := setting{key, options[key]}
			if e == nil {
				offered[at] = true // Nothing is known of a build that did not start.
			} else if err := e.CheckValue(key, at.value); err == nil {
				offered[at] = true
			} else if refusals[at] == nil {
				// It is the plan that is at fault, so this must not pass for a failure of the engine's.
				order, refusals[at] = append(order, at), s.Matrix.Blame(spec, key, fmt.Sprintf("build %s: %v", spec.Build.Name, err))
			}
		}
	}
	var first error
	for _, at := range order {
		if !offered[at] {
			first = cmp.Or(first, refusals[at])
		}
	}
	return first
}

// noteBenchDefault tells a user of llama-bench's flags who gave no -fa that the build's own tool would have run otherwise.
func (b *Build) noteBenchDefault(ctx context.Context) {
	if b.Engine == nil || b.Options["flash_attn"] != "off" {
		return
	}
	if own := b.Engine.BenchFlashAttn(ctx); own != "" && own != "off" {
		b.Record.Notes = append(b.Record.Notes, fmt.Sprintf("Flash attention is off, and this build's own default is %s; add -fa %[1]s for speeds that compare with it.", own))
	}
}
