package probe

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// The dense members run the plain probe's circuit with two changes. The
// residual stream is rotated, so that a row that reads one value has weights of
// one size and both signs, which even a one-bit quant can hold. And the byte
// being copied passes through every feed-forward block, so that an error in any
// kernel moves the answer's own log-odds.

// payload is the token's own byte once more, as the feed-forward blocks relay it.
var payload = span{8, 8}

// The size of the values in each slot. Those on the answer's path are large,
// since engines round a kernel's input in proportion to the whole stream.
const (
	constantSize   = 4
	byteSize       = 2
	payloadSize    = 4
	answerSize     = 4 // from the match; the last feed-forward block adds as much again
	denseNoiseSize = 0.5
	denseNoiseRead = 0.03 // deviation of the output's weights on the noise slots
)

// gatherGain is how much larger a byte is written than it was carried.
const gatherGain = 4

// normEpsilon is far above the stream's mean square, which makes RMS norm
// nearly linear. A true norm would cancel a kernel's error of scale.
const normEpsilon = 16

// norm is the weight of a norm that leaves a vector of the given mean square as it is.
func norm(name string, n int, meanSquare float64) gguf.Weights {
	w := ones(name, n)
	matrix{Weights: w}.scale(math.Sqrt(meanSquare + normEpsilon))
	return w
}

// The mean square of the stream before the match, and after it. A linear norm needs it only roughly.
const early, late = 1.0, 3.5

func (d design) tensors() []gguf.Weights {
	if d.sparse {
		return d.sparseTensors()
	}
	tensors := []gguf.Weights{d.denseEmbeddings()}
	for layer := range d.layers {
		tensors = append(tensors, d.denseLayer(fmt.Sprintf("blk.%d.", layer), layer)...)
	}
	tensors = append(tensors, norm("output_norm", width, late), denseOutput())
	switch {
	case d.trueNorms:
		return d.widen(tensors)
	case d.wideVocabulary:
		tensors[0], tensors[len(tensors)-1] = scatterRows(tensors[0]), scatterRows(tensors[len(tensors)-1])
	}
	return tensors
}

func (d design) denseLayer(block string, layer int) []gguf.Weights {
	second, mixer := "ffn_norm", d.denseAttention
	switch d.architecture {
	case qwen35:
		second, mixer = "post_attention_norm", d.hybridMixer
	case gptOSS:
		second = "post_attention_norm"
	}
	tensors := slices.Concat([]gguf.Weights{norm(block+"attn_norm", width, early), norm(block+second, width, early)},
		mixer(block, layer), d.denseFeedForward(block, layer))
	switch d.architecture {
	case gemma3:
		tensors = append(tensors, norm(block+"post_attention_norm", width, 0), norm(block+"post_ffw_norm", width, 0))
	case gptOSS:
		tensors = append(tensors, d.expertBiases(block)...)
	}
	return tensors
}

func (d design) denseEmbeddings() gguf.Weights {
	m := newMatrix("token_embd", vocabulary, width).scatter(all(vocabulary), noise, denseNoiseSize)
	for id := range vocabulary {
		b, _ := tokenByte(id)
		m.set(id, constant, constantSize)
		m.setBits(id, earlier(0), b, byteSize)
		if d.trueNorms {
			// Each token needs a sum of its own, or a kernel could take another's unseen.
			matrix{Weights: gguf.Weights{Values: m.Values[id*width+noise.start:][:noise.size]}}.scale(float64(2+id%5) / 4)
		}
	}
	if d.gemma() {
		m.scale(1 / math.Sqrt(width)) // the engine multiplies by the root
	}
	return m.rotateRows()
}

func denseOutput() gguf.Weights {
	m := newMatrix("output", vocabulary, width).scatter(all(vocabulary), noise, denseNoiseRead)
	for id := range vocabulary {
		// A stray byte beyond ASCII would make the server refuse to give its odds.
		if b, ok := tokenByte(id); ok && b < utf8.RuneSelf {
			m.setBits(id, answer, b, answerLogit/(2*answerSize))
		} else {
			m.set(id, constant, float64(silentLogit)/constantSize)
		}
	}
	return m.rotateRows()
}

// bitAt is the bit that the ith row carries. The order shifts with each eight,
// since IQ types favour some places in a group of eight over others.
func bitAt(i int) int { return (i + i/8) % 8 }

// spread makes each of a range of rows read one bit of a byte, with its own
// sign and size, and returns those gains. Uneven sizes keep the results off the
// ties at which healthy devices round a quantized cache differently.
func (m matrix) spread(rows, from span, size float64) []float64 {
	gains := make([]float64, rows.size)
	for i := range gains {
		gains[i] = float64(flips[i%width]) * float64(512+m.random.Uint64()%512) / 768
		m.set(rows.start+i, from.start+bitAt(i), gains[i]*size)
	}
	return gains
}

// stir sends each of a range of columns to one noise slot. Given the gain that
// gather uses, it leaves a row's weights all of about one size.
func (m matrix) stir(columns span, gain float64) {
	for i := range columns.size {
		m.set(noise.start+i%noise.size, columns.start+i, float64(flips[i%width])*gain)
	}
}

// gather undoes spread: it reads the columns from first on, and writes their byte times gain.
func (m matrix) gather(to span, first int, gains []float64, gain float64) {
	totals := make([]float64, to.size)
	for i, g := range gains {
		totals[bitAt(i)] += math.Abs(g)
	}
	for i, g := range gains {
		m.set(to.start+bitAt(i), first+i, math.Copysign(gain/totals[bitAt(i)], g))
	}
}
