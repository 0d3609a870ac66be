package probe

import (
	"math"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// latentRank, with the 64 dimensions that RoPE turns, gives the head sizes of DeepSeek's kernels: 576 and 512.
const latentRank = 2 * width

func (d design) latentFields() []gguf.Field {
	return []gguf.Field{
		number(deepseek2+".attention.q_lora_rank", width),
		number(deepseek2+".attention.kv_lora_rank", latentRank),
		number(deepseek2+".attention.key_length_mla", 2*d.headSize),
		number(deepseek2+".attention.value_length_mla", d.headSize),
		number(deepseek2+".leading_dense_block_count", d.layers),
		number(deepseek2+".expert_feed_forward_length", d.feedForward),
		number(deepseek2+".expert_shared_count", 0),
		field(deepseek2+".expert_weights_scale", float32(1)),
	}
}

// latent rewrites a layer's heads as multi-head latent attention. The latent vector is the stream, twice.
// Heads that look back share the one key that RoPE turns, and the others unpack theirs from the latent.
func (h heads) latent(block string, matches bool) []gguf.Weights {
	count, size := h.design.heads, h.headSize
	h.query.scale(math.Sqrt2) // The engine divides by the root of both halves' length.
	h.query.rotateRows()
	h.key.rotateRows()
	h.value.rotateRows()
	narrow, query := newMatrix(block+"attn_q_a", width, width), newMatrix(block+"attn_q_b", 2*count*size, width)
	pack := newMatrix(block+"attn_kv_a_mqa", latentRank+size, width)
	keys, values := newMatrix(block+"attn_k_b", count*latentRank, size), newMatrix(block+"attn_v_b", count*size, latentRank)
	narrow.route(0, all(width), 1)
	pack.route(0, all(width), 1)
	pack.route(width, all(width), -1)
	for head := range count {
		half := 2 * head
		if !matches && head < h.sharp {
			half++
			copy(pack.rows(span{latentRank, size}).Values, h.key.rows(h.rowsOf(head)).Values)
		}
		copy(query.rows(h.rowsOf(half)).Values, h.query.rows(h.rowsOf(head)).Values)
		for i := range size * latentRank {
			row, column := i/latentRank, i%latentRank
			from, share := (head*size+row)*width+column%width, []float64{0.5, -0.5}[column/width]
			keys.set(head*latentRank+column, row, share*float64(h.key.Values[from]))
			values.set(head*size+row, column, share*float64(h.value.Values[from]))
		}
	}
	keys.Shape, values.Shape = []int{count, latentRank, size}, []int{count, size, latentRank}
	return []gguf.Weights{norm(block+"attn_q_a_norm", width, early), norm(block+"attn_kv_a_norm", latentRank, early),
		narrow.Weights, query.Weights, pack.Weights, keys.Weights, values.Weights, h.out.rotateColumns()}
}
