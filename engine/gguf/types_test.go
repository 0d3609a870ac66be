package gguf

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// typed returns a file of two tensors that claim a type and a number of weights, and take up the given bytes each.
func typed(t *testing.T, kind uint32, weights, bytes int, fields ...Field) []byte {
	data := encode(t, fields, vector("first", bytes/4), vector("second", bytes/4))
	for _, name := range []string{"first", "second"} {
		data = patch(patch(data, name, typeAt, kind), name, 4, uint64(weights))
	}
	return data
}

func TestNewAndForkedTypes(t *testing.T) {
	for name, c := range map[string]struct {
		kind, fileType uint32
		bytes          int
		tensor, quant  string
	}{
		"q2_0":                   {42, 41, 1152, "q2_0", "Q2_0"},
		"eight-bit floats":       {43, 42, 4096, "f8_e4m3", "F8_E4M3"},
		"the fork's own":         {144, 145, 2208, "iq4_ks", "IQ4_KS"},
		"the fork's mixture":     {139, 146, 2304, "iq4_k", "IQ3_KL"},
		"the fork's file type":   {41, 41, 576, "q1_0", "Q1_0"},
		"a taken id, smaller":    {42, 41, 1088, "", "TYPE42"},
		"a taken id, larger":     {42, 41, 2176, "", "TYPE42"},
		"never heard of":         {57, 77, 1600, "", "TYPE57"},
		"in a known mixture":     {57, 15, 1600, "", "Q4_K_M"},
		"a new mix of old types": {12, 77, 2304, "q4_K", ""},
	} {
		m := open(t, typed(t, c.kind, 4096, c.bytes, Field{"general.file_type", c.fileType}))
		if want := []Tensor{{"first", int64(c.bytes), c.tensor}, {"second", int64(c.bytes), c.tensor}}; !slices.Equal(m.Tensors, want) || m.Quant != c.quant {
			t.Errorf("%s: got %q with %v", name, m.Quant, m.Tensors)
		}
	}
}

func TestAnyNewTypeOfAnySizeOpens(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 200 {
		kind, weights, bytes := firstNamingType+r.Uint32N(1<<r.IntN(10)), 256*(1+r.IntN(16)), defaultAlignment*(1+r.IntN(40))
		m := open(t, typed(t, kind, weights, bytes))
		if spare := int64(2*bytes) - m.Bytes; spare < 0 || spare >= 2*defaultAlignment || m.Quant == "" {
			t.Fatalf("type %d, %d weights in %d bytes: got %q with %v", kind, weights, bytes, m.Quant, m.Tensors)
		}
	}
}

func TestACutFileOfANewTypeIsStillRefused(t *testing.T) {
	data := typed(t, 42, 4096, 1152)
	wantError(t, save(t, t.TempDir(), "m.gguf", data[:len(data)-1]), "truncated")
}

func TestALaterPartCanNameTheQuant(t *testing.T) {
	dir, count := t.TempDir(), Field{"split.count", uint16(2)}
	save(t, dir, "m-00002-of-00002.gguf", typed(t, 42, 4096, 1152, count, Field{"split.no", uint16(1)}))
	if m, err := Open(save(t, dir, "m-00001-of-00002.gguf", encode(t, []Field{count}))); err != nil || m.Quant != "Q2_0" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestADraftHeadDoesNotGenerate(t *testing.T) {
	for _, c := range []struct {
		arch   string
		layers []int
		want   bool
	}{
		{"qwen35", []int{0, 1, 2}, true}, {"qwen35", []int{10}, false},
		{"eagle3", []int{0}, false}, {"dflash", []int{0}, false}, {"gemma4-assistant", []int{0}, false}, {"gemma4_mtp", []int{0}, false},
	} {
		m := &Model{Arch: c.arch, Layers: 11, Tokens: []string{"a"}}
		for _, layer := range c.layers {
			m.Tensors = append(m.Tensors, Tensor{Name: fmt.Sprintf("blk.%d.attn_norm.weight", layer)})
		}
		if m.Generates() != c.want {
			t.Errorf("%+v: got %v", c, !c.want)
		}
	}
}
