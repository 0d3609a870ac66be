package probe

import (
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// The hybrid member has a Gated DeltaNet before each layer of attention. Of its four heads, the even ones
// carry the token's byte: they write it under a key at full strength and ask with the same key, which gives
// it back only if the delta rule has removed what was there. The odd ones are random, and keep a long memory.
const (
	stateSize   = 128
	deltaKeys   = 2 // heads; value heads take them in turn
	deltaValues = 4
	convTaps    = 4

	// keySize keeps the keys' length far above the norms' epsilon, which backends apply to them in different ways.
	keySize     = 24
	fullWrite   = 12 // a logit at which the sigmoid is 1
	randomWrite = 0.1
)

func (d design) deltaFields() []gguf.Field {
	pairs := int32(d.headSize / 2)
	return []gguf.Field{
		field(qwen35+".rope.dimension_sections", []int32{pairs - pairs/3*2, pairs / 3, pairs / 3, 0}),
		number(qwen35+".full_attention_interval", 2),
		number(qwen35+".ssm.conv_kernel", convTaps),
		number(qwen35+".ssm.state_size", stateSize),
		number(qwen35+".ssm.group_count", deltaKeys),
		number(qwen35+".ssm.time_step_rank", deltaValues),
		number(qwen35+".ssm.inner_size", deltaValues*stateSize),
	}
}

func (d design) hybridMixer(block string, layer int) []gguf.Weights {
	if d.layers /= 2; layer%2 == 1 {
		return d.denseAttention(block, layer/2)
	}
	return deltaNet(block, payloadSize/float64(2*d.layers))
}

// addGates follows each head's query with the rows of its gate. They are zero, which lets half through.
func (h *heads) addGates() {
	gated := newMatrix(h.query.stem(), 2*h.query.Shape[0], width)
	for head := range h.design.heads {
		copy(gated.rows(h.rowsOf(2*head)).Values, h.query.rows(h.rowsOf(head)).Values)
	}
	h.query = gated
	h.out.scale(2)
}

// deltaNet returns a recurrent layer that adds the token's byte to the payload, at the given size.
func deltaNet(block string, share float64) []gguf.Weights {
	const channels, firstValue = (2*deltaKeys + deltaValues) * stateSize, 2 * deltaKeys
	head := func(n int) span { return span{n * stateSize, stateSize} }
	unit := 1 / (denseNoiseSize * math.Sqrt(float64(noise.size)))
	in := newMatrix(block+"attn_qkv", channels, width).scatter(all(firstValue*stateSize), noise, keySize*unit)
	taps := newMatrix(block+"ssm_conv1d", channels, convTaps).scatter(all(channels), all(convTaps), 0.5)
	gate, out := newMatrix(block+"attn_gate", deltaValues*stateSize, width), newMatrix(block+"ssm_out", width, deltaValues*stateSize)
	write := newMatrix(block+"ssm_beta", deltaValues, width)
	forget := newMatrix(block+"ssm_alpha", deltaValues, width).scatter(all(deltaValues), noise, unit)
	for _, m := range []matrix{in, taps} {
		copy(m.rows(head(0)).Values, m.rows(head(deltaKeys)).Values)
	}
	// SiLU bends each value, and silu(x) - silu(-x) is x again.
	gains := in.spread(head(firstValue), earlier(0), 1.0/byteSize)
	copy(in.rows(head(firstValue+2)).Values, in.rows(head(firstValue)).Values)
	in.rows(head(firstValue + 2)).scale(-1)
	for n := 0; n < deltaValues; n += 2 {
		copy(taps.rows(head(firstValue+n)).Values, slices.Repeat([]float32{0, 0, 0, 1}, stateSize))
		write.set(n, constant, fullWrite/constantSize)
		out.gather(payload, head(n).start, gains, share/openGate)
		for i := range gains {
			gains[i] = -gains[i]
		}

		in.scatter(head(firstValue+n+1), noise, unit)
		write.scatter(span{n + 1, 1}, noise, unit)
		out.stir(head(n+1), randomWrite)
	}
	for row := range gate.Shape[0] {
		gate.set(row, constant, openGate/constantSize)
	}
	taps.Half = false
	restore := norm(block+"ssm_norm", stateSize, 0)
	matrix{Weights: restore}.scale(math.Sqrt(stateSize)) // The engine divides queries by it.
	return []gguf.Weights{in.rotateRows(), gate.rotateRows(), taps.Weights, write.rotateRows(), forget.rotateRows(),
		vector(block+"ssm_dt.bias", 0, deltaValues), vector(block+"ssm_a", -0.05, deltaValues), restore, out.rotateColumns()}
}
