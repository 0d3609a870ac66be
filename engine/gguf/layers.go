package gguf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Uncuttable is why a sound model cannot have a slice.
type Uncuttable string

func (u Uncuttable) Error() string { return string(u) }

const (
	// The last layer's feed-forward block sees only the tokens whose odds are asked for, so a batch needs one before it.
	leastLayers = 2
	// mostLayers keeps a slice small where a rare kind of layer comes late.
	mostLayers = 12
	// usualPeriod is the most layers between two of full attention in the architectures that do not state it.
	usualPeriod = 6
)

// windowPeriods are llama.cpp's own, for files that have a window and no pattern. Every so many layers, one sees everything.
var windowPeriods = map[string]int{"llama": 1, "phi3": 1, "qwen2": 1, "qwen3": 1, "gemma2": 2, "gpt-oss": 2,
	"cohere2": 4, "exaone4": 4, "olmo2": 4, "afmoe": 4, "smallthinker": 4, "plamo3": 8}

// ropePeriods are those of the architectures in which every so many layers have no RoPE.
var ropePeriods = map[string]int{"llama4": 4, "smollm3": 4}

// LayerOf returns the layer that a tensor belongs to, or -1, and the rest of its name.
func LayerOf(name string) (layer int, role string) {
	if rest, ok := strings.CutPrefix(name, "blk."); ok {
		number, role, _ := strings.Cut(rest, ".")
		if n, err := strconv.Atoi(number); err == nil && n >= 0 {
			return n, role
		}
	}
	return -1, name
}

// FirstAttending returns the first layer that has attention with a cache, or -1.
func (m *Model) FirstAttending() int {
	first := -1
	for _, t := range m.Tensors {
		if layer, role := LayerOf(t.Name); layer >= 0 && strings.HasPrefix(role, "attn_output") && (first < 0 || layer < first) {
			first = layer
		}
	}
	return first
}

// number returns a key of the model's own architecture, or 0.
func (s *Slice) number(key string) int { return s.parts[0].numbers[s.Whole.Arch+"."+key] }

// checkCuttable refuses a header that belies its tensors, and a model whose layers do not stand alone.
func (s *Slice) checkCuttable() error {
	m, held := s.Whole, map[int]bool{}
	for _, t := range m.Tensors {
		layer, _ := LayerOf(t.Name)
		if held[layer] = true; layer >= m.Layers {
			return fmt.Errorf("%s: the header is damaged: it states %d layers, and has tensor %.80q", m.Files[0], m.Layers, t.Name)
		} else if strings.HasPrefix(t.Name, "per_layer_") {
			return Uncuttable("one of its tensors spans all layers")
		} else if m.Arch == "command-r" && strings.Contains(t.Name, "attn_q_norm") {
			return Uncuttable("the engine tells which tensors it has by its number of layers")
		}
	}
	switch {
	case !m.Generates() || !held[0]:
		return Uncuttable("it is no plain stack of layers")
	case m.Layers > len(m.Tensors) || s.trunk() < 1 || !held[s.trunk()-1] && m.Arch != "deci":
		return fmt.Errorf("%s: the header is damaged: it states %d layers, and lacks the tensors of the last", m.Files[0], m.Layers)
	case s.number("attention.shared_kv_layers") > 0:
		return Uncuttable("its last layers share the cache of earlier ones")
	}
	return nil
}

// trunk is the number of layers without those that only draft tokens.
func (s *Slice) trunk() int { return s.Whole.Layers - s.number("nextn_predict_layers") }

// chooseLayers keeps as few as have every kind of layer.
func (s *Slice) chooseLayers() {
	roles, patterns := s.roles(), s.patterns()
	seenRoles, seen := map[string]bool{}, map[string]bool{}
	// The engine aborts on a hybrid that has no attention at all.
	s.Layers = max(leastLayers, s.Whole.FirstAttending()+2)
	for i := range min(s.trunk(), mostLayers) {
		if !seenRoles[roles[i]] {
			s.Layers = max(s.Layers, i+2)
		} else if !seen[roles[i]+patterns[i]] {
			s.Layers = max(s.Layers, i+1)
		}
		seenRoles[roles[i]], seen[roles[i]+patterns[i]] = true, true
	}
	s.Layers = min(s.Layers, s.trunk())
}

// roles returns the names of each layer's tensors, which tell dense from expert and attention from recurrent.
func (s *Slice) roles() []string {
	names := make([][]string, s.Whole.Layers)
	for _, t := range s.Whole.Tensors {
		if layer, role := LayerOf(t.Name); layer >= 0 {
			names[layer] = append(names[layer], role)
		}
	}
	roles := make([]string, len(names))
	for i := range names {
		roles[i] = strings.Join(slices.Sorted(slices.Values(names[i])), " ")
	}
	return roles
}

// patterns returns what else sets each layer apart, such as a window.
func (s *Slice) patterns() []string {
	period, patterns := cmp.Or(ropePeriods[s.Whole.Arch], 1), make([]string, s.Whole.Layers)
	if s.number("attention.sliding_window") > 0 {
		period = cmp.Or(s.number("attention.sliding_window_pattern"), ropePeriods[s.Whole.Arch], windowPeriods[s.Whole.Arch], usualPeriod)
	}
	for _, f := range s.parts[0].fields {
		_, values := s.perLayer(f)
		if values != nil && strings.HasSuffix(f.key, ".sliding_window_pattern") {
			period = 1
		}
		// A size that grows from layer to layer makes no new kind.
		if len(slices.CompactFunc(slices.SortedFunc(slices.Values(values), bytes.Compare), bytes.Equal)) <= 4 {
			for i, value := range values {
				patterns[i] += string(value)
			}
		}
	}
	for i := period - 1; i < len(patterns); i += period {
		patterns[i] += " full"
	}
	return patterns
}

// perLayer returns the type and the values of a key that has one for each layer, or nil.
func (s *Slice) perLayer(f fieldEntry) (kind uint32, values [][]byte) {
	value := s.parts[0].at(f.extent)[8+len(f.key):]
	if !strings.HasPrefix(f.key, s.Whole.Arch+".") || strings.HasSuffix(f.key, ".dimension_sections") || binary.LittleEndian.Uint32(value) != typeArray {
		return 0, nil
	}
	kind, count := binary.LittleEndian.Uint32(value[4:]), int(binary.LittleEndian.Uint64(value[8:]))
	if width := valueWidths[kind]; width > 0 && (count == s.Whole.Layers || count == s.trunk()) {
		return kind, slices.Collect(slices.Chunk(value[16:], int(width)))
	}
	return 0, nil
}
