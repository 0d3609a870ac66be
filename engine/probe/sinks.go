package probe

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

const (
	// sinkLogit takes about nine tenths of a soft head's attention in a full window, and none of a sharp head's.
	sinkLogit = 7.5
	// sunkValue is what the soft heads would write to each noise slot if their sinks were lost.
	sunkValue = 3
)

// sinks returns what gpt-oss adds to a layer of attention. In the layers with a window, the soft heads'
// values get a large bias, of which only the share that the sink leaves comes through.
func (h heads) sinks(block string, layer int) []gguf.Weights {
	sinks := vector(block+"attn_sinks.weight", 0, h.design.heads)
	for head := range sinks.Values {
		sinks.Values[head] = sinkLogit + float32(head%2)/2
	}
	bias := vector(block+"attn_v.bias", 0, h.value.Shape[0])
	if soft := h.rowsOf(h.sharpKV); layer%2 == 0 {
		size := sunkValue / (gatherGain * float64(answer.size) / float64(h.headSize) * math.Sqrt(float64(h.group*h.headSize/noise.size)))
		for row := range soft.size {
			bias.Values[soft.start+row] = float32(sign(h.value.random.Uint64()) * size)
		}
	}
	return []gguf.Weights{sinks, bias, vector(block+"attn_output.bias", 0, width)}
}

// expertBiases are those that gpt-oss must have. Its activation adds 1 to what comes from the up matrix, and the bias takes that off.
func (d design) expertBiases(block string) []gguf.Weights {
	return []gguf.Weights{
		vector(block+"ffn_gate_inp.bias", 0, d.experts),
		vector(block+"ffn_gate_exps.bias", 0, d.experts, d.feedForward),
		vector(block+"ffn_up_exps.bias", -1, d.experts, d.feedForward),
		vector(block+"ffn_down_exps.bias", 0, d.experts, width),
	}
}

// vector is an F32 tensor with one value throughout.
func vector(name string, value float32, shape ...int) gguf.Weights {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return gguf.Weights{Name: name, Shape: shape, Values: slices.Repeat([]float32{value}, n)}
}
