// Package kernel finds the operation that a fault lies in: by what must stay on the device for it to show,
// and by what llama.cpp's own tools print. It starts no engine.
package kernel

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Attention is the kind, and until more is known the operation, of the part that is the cache and all work on it.
const Attention = "attention"

// A Part is the tensors of one kind and type. The engine runs an operation where its weights lie, so to move a part moves its work.
type Part struct {
	Op, Type, Kind string
	// Tensors are in the order of their layers.
	Tensors []string
}

// -ot has no way to quote its own separators.
var plainName = regexp.MustCompile(`^[\w.]+$`)

// Parts returns those that ngl layers put on a device. cache is the type of attention's.
func Parts(m *gguf.Model, ngl int, cache string) []Part {
	parts := []Part{{Op: Attention, Type: cache, Kind: Attention}}
	// Those outside the layers come last, as they run last.
	inOrder := func(a, b gguf.Tensor) int { return cmp.Compare(uint(layerOf(a.Name)), uint(layerOf(b.Name))) }
	for _, t := range slices.SortedStableFunc(slices.Values(m.Tensors), inOrder) {
		p := Part{Op: opOf(m, t.Name), Type: t.Type, Kind: KindOf(t.Name)}
		// Older builds offload one more block than newer ones.
		if n := layerOf(t.Name); p.Op == "" || !plainName.MatchString(t.Name) || n >= 0 && n < m.Layers-ngl {
			continue
		} else if p.Op == Attention {
			p = parts[0]
		}
		i := slices.IndexFunc(parts, p.is)
		if i < 0 {
			i, parts = len(parts), append(parts, p)
		}
		parts[i].Tensors = append(parts[i].Tensors, t.Name)
	}
	return parts
}

func (p Part) is(other Part) bool { return p.Kind == other.Kind && p.Type == other.Type }

// layerOf returns -1 for a tensor outside the layers.
func layerOf(tensor string) int {
	n, _ := gguf.LayerOf(tensor)
	return n
}

// KindOf returns "attn_q" for "blk.3.attn_q.weight".
func KindOf(tensor string) string {
	_, role := gguf.LayerOf(tensor)
	return strings.TrimSuffix(role, ".weight")
}

// opOf follows llama.cpp's table of tensors by name and shape. It is empty for one that never moves any work.
func opOf(m *gguf.Model, tensor string) string {
	switch kind := KindOf(tensor); {
	case kind == "token_embd" && m.Shape("output.weight") == nil:
		return "MUL_MAT" // A copy of it serves as the output matrix.
	case strings.HasSuffix(kind, "_embd"), strings.HasPrefix(kind, "rope_"), strings.HasPrefix(kind, "nextn."):
		return ""
	case !strings.HasSuffix(tensor, ".weight") && m.Shape(strings.TrimSuffix(tensor, path.Ext(tensor))+".weight") != nil:
		return "" // A bias or a scale goes with its matrix. Left alone on a device, it is a placement that engines get wrong.
	case kind == "attn_sinks":
		return Attention
	case strings.HasSuffix(kind, ".bias"):
		return "ADD"
	case strings.HasSuffix(kind, "exps"):
		return "MUL_MAT_ID"
	case strings.Contains(kind, "conv"):
		return "SSM_CONV"
	case strings.Contains(kind, "norm"), len(m.Shape(tensor)) < 2:
		return "MUL"
	}
	return "MUL_MAT"
}

// Keeping returns the options that leave only the kept parts on the device, when laid over those in force.
func Keeping(all, kept []Part, inForce map[string]string) map[string]string {
	// Otherwise a large batch takes the weights to the device for the occasion.
	options := map[string]string{"no_op_offload": "on"}
	if !slices.ContainsFunc(kept, func(p Part) bool { return p.Kind == Attention }) {
		// Flash attention follows its neighbours to the device, wherever the cache lies. Only plain attention is held to the CPU.
		options["no_kv_offload"], options["flash_attn"], options["cache_type_v"] = "on", "off", "f16"
	}
	var overrides []string
	for _, p := range all {
		moved := slices.DeleteFunc(slices.Clone(p.Tensors), func(name string) bool {
			return slices.ContainsFunc(kept, func(k Part) bool { return slices.Contains(k.Tensors, name) })
		})
		if len(moved) > 0 {
			overrides = append(overrides, pattern(moved)+"=CPU")
		}
	}
	// The first pattern that matches holds.
	if own := inForce["override_tensor"]; strings.Contains(own, "=") {
		overrides = append(overrides, own)
	}
	if overrides != nil {
		options["override_tensor"] = strings.Join(overrides, ",")
	}
	return options
}

// pattern matches the tensors, which are of one kind, and their biases. It lists only their layers, as a command line on Windows is short.
func pattern(tensors []string) string {
	name := regexp.QuoteMeta(KindOf(tensors[0])) + `(\.|$)`
	if layerOf(tensors[0]) < 0 {
		return "^" + name
	}
	layers := make([]string, len(tensors))
	for i, tensor := range tensors {
		layers[i] = strconv.Itoa(layerOf(tensor))
	}
	return `^blk\.(` + strings.Join(layers, "|") + `)\.` + name
}

// Without returns the parts whose operation is not op.
func Without(all []Part, op string) []Part {
	return slices.DeleteFunc(slices.Clone(all), func(p Part) bool { return p.Op == op })
}

// Kinds lists the parts' kinds, each once.
func Kinds(parts []Part) []string { return distinct(parts, func(p Part) string { return p.Kind }) }

// Types does so for their types.
func Types(parts []Part) []string { return distinct(parts, func(p Part) string { return p.Type }) }

// Ops does so for their operations.
func Ops(parts []Part) []string { return distinct(parts, func(p Part) string { return p.Op }) }

func distinct(parts []Part, of func(Part) string) (all []string) {
	for _, p := range parts {
		if !slices.Contains(all, of(p)) {
			all = append(all, of(p))
		}
	}
	return all
}
