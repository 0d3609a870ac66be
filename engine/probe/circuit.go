package probe

import (
	"fmt"
	"math"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

const (
	width          = 256
	trainedContext = 131072
	// With so large a base, RoPE turns only the first three eighths of a head's
	// pairs noticeably. The rest can carry content that ignores position.
	ropeBase = 1e16
)

// The residual stream is divided into slots. A byte is eight values of ±1.
const (
	constant = 0 // always 1 in text

	// The first values are all 1. They fill a quant's block, so no byte leaks
	// into the constant, and they steady the norm, which would otherwise vary
	// with how each token was rounded and make look-back heads miss.
	steady = 32

	imageFlag = 88 // large in an image's tokens, 0 in text
)

var (
	answer  = span{80, 8}    // the byte to write next
	picture = span{96, 32}   // what an image shows; 0 in text
	noise   = span{128, 128} // random, and all that the feed-forward blocks write
)

// earlier is the slot of the byte n tokens back, from 0 to Window.
func earlier(n int) span { return span{steady + 8*n, 8} }

// Strengths of the circuit, in logits.
const (
	pairLogit   = 36  // from each turning pair, at the distance that its head wants
	matchLogit  = 5   // for each bit of the window that agrees, and against each that does not
	imageLogit  = 60  // for an image's tokens, if they were all flag
	answerLogit = 2.5 // for each bit of a byte that agrees with the answer
	silentLogit = -10 // for tokens that the model never writes
)

// Sizes of the random parts.
const (
	noiseSize    = 0.25
	noiseLogit   = 0.1   // deviation of the output's weights on the noise slots
	feedForwards = 0.25  // deviation of a block's down weights, times the root of their number
	pictureGain  = 0.025 // deviation of the weights from a picture to the noise slots
)

// RMS norm multiplies the stream by a factor that is nearly the same for all
// text, because the same slots are always full. These undo it at each stage.
var (
	afterEmbedding = unnorm(1)
	afterLookBack  = unnorm(1 + Window)
	afterMatch     = unnorm(2 + Window)
)

func unnorm(bytes int) float64 {
	const noiseEnergy = 8 // 128 values of noiseSize
	return math.Sqrt(float64(steady+8*bytes+noiseEnergy) / width)
}

// sparseTensors lays the circuit out with one residual dimension to a value.
func (d design) sparseTensors() []gguf.Weights {
	tensors := []gguf.Weights{embeddings()}
	for layer := range d.layers {
		block := fmt.Sprintf("blk.%d.", layer)
		a := d.newAttention(block)
		switch layer {
		case 0:
			for head := range Window {
				a.lookBack(head, head+1)
			}
		case d.layers - 1:
			a.match(0)
			a.watchImage(1)
		}
		tensors = append(tensors,
			ones(block+"attn_norm", width), a.query.Weights, a.key.Weights, a.value.Weights, a.out.Weights,
			ones(block+"ffn_norm", width))
		tensors = append(tensors, d.randomFeedForward(block)...)
	}
	return append(tensors, ones("output_norm", width), output())
}

func embeddings() gguf.Weights {
	m := newMatrix("token_embd", vocabulary, width)
	for id := range vocabulary {
		b, _ := tokenByte(id)
		for i := range steady {
			m.set(id, constant+i, 1)
		}
		m.setBits(id, earlier(0), b, 1)
		for i := range noise.size {
			m.set(id, noise.start+i, sign(m.random.Uint64())*noiseSize)
		}
	}
	return m.Weights
}

func output() gguf.Weights {
	m := newMatrix("output", vocabulary, width).scatter(all(vocabulary), noise, noiseLogit*afterMatch)
	for id := range vocabulary {
		if b, ok := tokenByte(id); ok {
			m.setBits(id, answer, b, answerLogit*afterMatch)
		} else {
			m.set(id, constant, silentLogit*afterMatch)
		}
	}
	return m.Weights
}

func (d design) randomFeedForward(block string) []gguf.Weights {
	hidden := all(d.feedForward)
	in := func(name string) gguf.Weights {
		return newMatrix(block+name, hidden.size, width).scatter(hidden, all(width), 1/math.Sqrt(width)).Weights
	}
	down := newMatrix(block+"ffn_down", width, hidden.size).scatter(noise, hidden, feedForwards/math.Sqrt(float64(hidden.size)))
	return []gguf.Weights{in("ffn_gate"), in("ffn_up"), down.Weights}
}

// attention is one layer's heads. A head that is given no job adds nothing.
type attention struct {
	headSize               int
	query, key, value, out matrix
}

func (d design) newAttention(block string) attention {
	inner := d.heads * d.headSize
	return attention{
		headSize: d.headSize,
		query:    newMatrix(block+"attn_q", inner, width),
		key:      newMatrix(block+"attn_k", d.kvHeads*d.headSize, width),
		value:    newMatrix(block+"attn_v", d.kvHeads*d.headSize, width),
		out:      newMatrix(block+"attn_output", width, inner),
	}
}

// amplitude is the size of a query and a key whose product adds logit to a score.
func (a attention) amplitude(logit float64) float64 {
	return math.Sqrt(logit * math.Sqrt(float64(a.headSize)))
}

// still is the first row of a head that RoPE all but leaves alone.
func (a attention) still(head int) int { return head*a.headSize + a.headSize*3/8 }

// lookBack makes a head copy the byte that is distance tokens back. Query and
// key are the same constant, with the query turned back by that distance, so
// RoPE lines them up there and nowhere else.
func (a attention) lookBack(head, distance int) {
	const turningPairs = 8
	first := head * a.headSize
	size := a.amplitude(pairLogit) * afterEmbedding
	for pair := range turningPairs {
		angle := float64(distance) * math.Pow(ropeBase, -float64(2*pair)/float64(a.headSize))
		row := first + 2*pair
		a.query.set(row, constant, size*math.Cos(angle))
		a.query.set(row+1, constant, -size*math.Sin(angle))
		a.key.set(row, constant, size)
	}
	a.value.route(first, earlier(0), afterEmbedding)
	a.out.route(earlier(distance).start, span{first, 8}, 1)
}

// match makes a head find the position that followed the last Window bytes,
// and copy its byte to the answer.
func (a attention) match(head int) {
	size := a.amplitude(matchLogit) * afterLookBack
	for n := range Window {
		a.query.route(a.still(head)+8*n, earlier(n), size)
		a.key.route(a.still(head)+8*n, earlier(n+1), size)
	}
	first := head * a.headSize
	a.value.route(first, earlier(0), afterLookBack)
	a.out.route(answer.start, span{first, 8}, 1)
}

// watchImage makes a head stir the prompt's images into the noise slots. With
// no image there is no picture to read, and the head adds nothing.
func (a attention) watchImage(head int) {
	first, size := head*a.headSize, a.amplitude(imageLogit)
	last := first + a.headSize - 1
	a.query.set(last, constant, size*afterLookBack)
	a.key.set(last, imageFlag, size/math.Sqrt(width))
	a.value.route(first, picture, 1)
	a.out.scatter(noise, span{first, picture.size}, pictureGain)
}
