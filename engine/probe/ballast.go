package probe

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Ballast names the model that fills a device's memory. It is the plain probe's circuit in a wider
// stream, with as many random Q8_0 weights around it as are wanted. They leave the answer alone, and
// all feed the log-probabilities: a changed weight soon flips some rounding, which the later layers spread.
const Ballast = "ballast"

// MinBallast is the size of the smallest, in bytes.
const MinBallast = 16 << 20

const (
	// ballastSize is that of the stream's random values. The layers together add ballastGain times their
	// variance; the norms are nearly linear, so at a gain of 1 the stream would blow up.
	ballastSize = 0.25
	ballastGain = 0.35
	// slotLeak is how much of a random row reaches the circuit's slots. At 0, its bytes would go unchecked.
	slotLeak = 1.0 / 16
	// inputSize is that of a random matrix's input. So small a one keeps every scale a normal F16, which no GPU flushes to zero.
	inputSize = 1.0 / 16
	// ballastLogit is the deviation of what the random values add to a logit.
	ballastLogit = 0.3
)

// ballastDesign returns the largest that takes no more than size, with matrices about as square as a trained model's.
func ballastDesign(size int64) design {
	d := design{name: standard.name + "-" + Ballast, heads: standard.heads, kvHeads: standard.heads, headSize: standard.headSize, stream: 512}
	for _, from := range []int64{384 << 20, 1536 << 20, 4 << 30} {
		if size >= from {
			d.stream *= 2
		}
	}
	column := int64(d.stream / gguf.Q8Values * gguf.Q8Bytes)
	d.layers = int(min(max(size/(12*int64(d.stream)*column), 6), 16))
	attention := 4 * int64(d.heads*d.headSize)
	// Two layers' attention and both ends are F16, and take twice the room.
	fixed := column * (attention*int64(d.layers+2) + 4*vocabulary + 8*int64(d.layers+1))
	d.feedForward = max(1, int((size-fixed)/(3*column*int64(d.layers)))/256) * 256
	return d
}

// BallastShape names the ballast of a size by its width, layers and units. Sizes that lie close share one.
func BallastShape(size int64) string {
	d := ballastDesign(size)
	return fmt.Sprintf("%dx%dx%d", d.stream, d.layers, d.feedForward)
}

// WriteBallast writes a GGUF file of just under size bytes, with little memory however large that is.
func WriteBallast(w io.Writer, size int64) error {
	d := ballastDesign(size)
	embedded := d.pad(embeddings(), vocabulary, d.stream).scatter(all(vocabulary), d.beyondSlots(), ballastSize)
	tensors := []gguf.Weights{embedded.Weights}
	for layer := range d.layers {
		tensors = append(tensors, d.ballastLayer(fmt.Sprintf("blk.%d.", layer), layer)...)
	}
	read := ballastLogit * afterMatch / (ballastSize * math.Sqrt(float64(d.beyondSlots().size)))
	out := d.pad(output(), vocabulary, d.stream).scatter(all(vocabulary), d.beyondSlots(), read)
	tensors = append(tensors, d.gain("output_norm", 1/afterMatch), out.Weights)
	return gguf.Write(w, slices.Concat(d.fields(), d.vocabularyFields()), tensors)
}

func (d design) beyondSlots() span { return span{noise.start, d.stream - noise.start} }

// gain is a norm that multiplies the stream by a factor.
func (d design) gain(name string, factor float64) gguf.Weights {
	w := norm(name, d.stream, 0)
	matrix{Weights: w}.scale(factor)
	return w
}

// pad puts one of the circuit's matrices in the corner of a larger one.
func (design) pad(w gguf.Weights, rows, columns int) matrix {
	m := newMatrix(matrix{Weights: w}.stem(), rows, columns)
	for row := range w.Shape[0] {
		copy(m.Values[row*columns:], w.Values[row*w.Shape[1]:][:w.Shape[1]])
	}
	return m
}

func (d design) ballastLayer(block string, layer int) []gguf.Weights {
	const gated = 0.6 // the deviation of SiLU of one standard normal value, times another
	inner := d.heads * d.headSize
	// The slots hold about 100 values of size 1.
	normed := inputSize / math.Sqrt(ballastSize*ballastSize+100/float64(d.stream))
	unit, added := 1/(inputSize*math.Sqrt(float64(d.stream))), ballastSize*math.Sqrt(ballastGain/float64(d.layers))
	tensors := []gguf.Weights{
		d.gain(block+"ffn_norm", normed),
		randomBlocks(block+"ffn_gate", d.feedForward, d.stream, unit, 0),
		randomBlocks(block+"ffn_up", d.feedForward, d.stream, unit*inputSize, 0),
		randomBlocks(block+"ffn_down", d.stream, d.feedForward, added/(gated*inputSize*math.Sqrt(float64(d.feedForward))), noise.start),
	}
	if layer == 0 || layer == d.layers-1 {
		return append(tensors, d.ballastCircuit(block, layer == 0, added)...)
	}
	return append(tensors, d.gain(block+"attn_norm", normed),
		randomBlocks(block+"attn_q", inner, d.stream, unit, 0), randomBlocks(block+"attn_k", inner, d.stream, unit, 0),
		randomBlocks(block+"attn_v", inner, d.stream, unit*inputSize, 0),
		randomBlocks(block+"attn_output", d.stream, inner, added/(inputSize*math.Sqrt(float64(inner))), noise.start))
}

// ballastCircuit is the attention that looks back, or else that which matches. Its other heads
// are random, and in the last layer they bring what the whole prompt went through to the output.
func (d design) ballastCircuit(block string, first bool, added float64) []gguf.Weights {
	a, used, normed := d.newAttention(block), 1, 1/afterLookBack
	if first {
		for head := range Window {
			a.lookBack(head, head+1)
		}
		used, normed = Window, 1/afterEmbedding
	} else {
		a.match(0)
	}
	inner := d.heads * d.headSize
	soft := span{used * d.headSize, inner - used*d.headSize}
	unit := 1 / (normed * ballastSize * math.Sqrt(float64(d.beyondSlots().size)))
	tensors := []gguf.Weights{d.gain(block+"attn_norm", normed)}
	for _, m := range []matrix{a.query, a.key, a.value} {
		tensors = append(tensors, d.pad(m.Weights, inner, d.stream).scatter(soft, d.beyondSlots(), unit).Weights)
	}
	return append(tensors, d.pad(a.out.Weights, d.stream, inner).scatter(d.beyondSlots(), soft, 4*added/math.Sqrt(float64(soft.size))).Weights)
}

// randomBlocks returns a Q8_0 matrix of random bytes with the given deviation. Its first few rows are faint.
func randomBlocks(name string, rows, columns int, deviation float64, faint int) gguf.Weights {
	const byteDeviation = 73.6
	m := newMatrix(name, 0, 0)
	m.Shape, m.Blocks = []int{rows, columns}, func(row int, blocks []byte) {
		size := deviation / byteDeviation
		if row < faint {
			size *= slotLeak
		}
		scale := float16.Fromfloat32(float32(size)).Bits()
		for block := range slices.Chunk(blocks, gguf.Q8Bytes) {
			binary.LittleEndian.PutUint16(block, scale^uint16(m.random.Uint64()&0x3f))
			for eight := range slices.Chunk(block[2:], 8) {
				binary.LittleEndian.PutUint64(eight, withoutLowest(m.random.Uint64()))
			}
		}
	}
	return m.Weights
}

// withoutLowest makes each byte of -128 one more, and likewise each zero. No quantizer writes -128, and some kernels cannot negate it.
func withoutLowest(eight uint64) uint64 {
	const low, high = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	return eight | (^(eight&low+low)&high)>>7
}
