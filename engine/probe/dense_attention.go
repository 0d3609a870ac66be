package probe

import (
	"math"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

const (
	windowRopeBase  = 1e4 // the engine's own, for the layers of gemma3 that have a window
	denseMatchLogit = 8
	softLogit       = 1.5 // deviation of a soft head's scores
	softGain        = 0.5 // from what the soft heads of all layers read to the noise slots
)

// turningLogits are what each turning pair adds at the distance that its head
// wants. The fastest alone tells neighbours apart, so it gets the most.
var turningLogits = []float64{3 * pairLogit, pairLogit, pairLogit, pairLogit, pairLogit, pairLogit, pairLogit, pairLogit}

// heads is one layer of a dense member. The heads that share the last key are
// soft: they spread their attention at random, and so depend on the whole
// softmax and mask. The others are sharp, and run the circuit.
type heads struct {
	attention
	design         design
	group          int // queries to a key
	sharp, sharpKV int
}

func (d design) denseAttention(block string, layer int) []gguf.Weights {
	group := d.heads / d.kvHeads
	h := heads{d.newAttention(block), d, group, d.heads - group, d.kvHeads - 1}
	var logit float64
	if layer == d.layers-1 {
		logit = h.matchAll()
	} else {
		logit = h.lookBackFrom(layer)
	}
	h.soften()
	var extra []gguf.Weights
	switch {
	case d.architecture == deepseek2:
		return h.latent(block, layer == d.layers-1)
	case d.architecture == gptOSS:
		extra = append(h.sinks(block, layer), h.query.takeBias(), h.key.takeBias())
	case d.headNorms():
		meanSquare := logit / math.Sqrt(float64(d.headSize))
		extra = append(extra, h.headNorm(h.query, h.sharp, meanSquare), h.headNorm(h.key, h.sharpKV, meanSquare))
		if d.architecture == qwen35 {
			h.addGates()
		}
	default:
		extra = append(extra, h.key.takeBias())
		// Older builds refuse a query bias of any other length. A query's size matters little.
		if d.heads*d.headSize == d.streamWidth() {
			extra = append([]gguf.Weights{h.query.takeBias()}, extra...)
		}
	}
	return append(extra, h.query.rotateRows(), h.key.rotateRows(), h.value.rotateRows(), h.out.rotateColumns())
}

func (h heads) rowsOf(head int) span { return span{head * h.headSize, h.headSize} }

// pair gives the two rows of a head that RoPE turns together.
func (h heads) pair(head, n int) (x, y int) {
	first := head * h.headSize
	if h.design.splitPairs() {
		return first + n, first + n + h.headSize/2
	}
	return first + 2*n, first + 2*n + 1
}

// lookBackFrom gives the sharp heads this layer's share of the distances. Heads
// with the same distance each write a part of its byte. It returns the peak score.
func (h heads) lookBackFrom(layer int) (logit float64) {
	distance := func(layer, head int) int { return 1 + (layer*h.sharp+head)%Window }
	writers := map[int]float64{}
	for i := range (h.design.layers - 1) * h.sharp {
		writers[distance(0, i)]++
	}
	// Every head size and base has pairs of the same speeds, at its own stride.
	base, stride := float64(ropeBase), h.headSize/64
	if h.design.gemma() {
		base, stride = windowRopeBase, 4*stride
	}
	for n, share := range turningLogits {
		logit += share
		size := h.amplitude(share) / constantSize
		speed := math.Pow(base, -float64(2*n*stride)/float64(h.headSize))
		for head := range h.sharp {
			sin, cos := math.Sincos(float64(distance(layer, head)) * speed)
			x, y := h.pair(head, n*stride)
			h.query.set(x, constant, size*cos)
			h.query.set(y, constant, -size*sin)
			x, _ = h.pair(head/h.group, n*stride)
			h.key.set(x, constant, size)
		}
	}
	h.copyByte(earlier(0), byteSize, func(head int) (span, float64) {
		n := distance(layer, head)
		return earlier(n), byteSize / writers[n]
	})
	return logit
}

// matchAll has every sharp head find the position that followed the last Window
// bytes, and copy its payload to the answer. It returns the peak score.
func (h heads) matchAll() (logit float64) {
	const windowBits = 8 * Window
	size := h.amplitude(denseMatchLogit) / byteSize
	for bit := range windowBits {
		// The slowest pairs, which RoPE all but leaves alone.
		row := func(head int) int {
			x, y := h.pair(head, h.headSize/2-1-bit/2)
			return []int{x, y}[bit%2]
		}
		for head := range h.sharp {
			h.query.set(row(head), earlier(0).start+bit, size)
			h.key.set(row(head/h.group), earlier(1).start+bit, size)
		}
	}
	h.copyByte(payload, payloadSize, func(int) (span, float64) { return answer, answerSize / float64(h.sharp) })
	return windowBits * denseMatchLogit
}

// copyByte has each sharp head carry a byte, whose values have the given size, to its target.
func (h heads) copyByte(from span, size float64, target func(head int) (to span, size float64)) {
	for kv := range h.sharpKV {
		_, written := target(kv * h.group)
		valueSize := written / gatherGain
		gains := h.value.spread(h.rowsOf(kv), from, valueSize/size)
		for i := range h.group {
			head := kv*h.group + i
			to, size := target(head)
			h.out.gather(to, h.rowsOf(head).start, gains, size/valueSize)
		}
	}
}

// soften has the remaining heads stir the noise slots of many positions together.
func (h heads) soften() {
	unit := 1 / (denseNoiseSize * math.Sqrt(float64(noise.size)))
	queries := span{h.sharp * h.headSize, h.group * h.headSize}
	h.query.scatter(queries, noise, softLogit*unit)
	h.key.scatter(h.rowsOf(h.sharpKV), noise, unit)
	gain := gatherGain * float64(answer.size) / float64(h.headSize)
	writes := float64(queries.size*h.design.layers) / float64(noise.size) // to each noise slot
	h.value.scatter(h.rowsOf(h.sharpKV), noise, unit*softGain/(gain*math.Sqrt(writes)))
	h.out.stir(queries, gain)
}

// takeBias moves a matrix's reading of the constant into a bias, which no quant
// rounds. A key that varied by a tenth with its token would mislead a look-back head.
func (m matrix) takeBias() gguf.Weights {
	bias := gguf.Weights{Name: m.stem() + ".bias", Shape: m.Shape[:1], Values: make([]float32, m.Shape[0])}
	for row := range bias.Values {
		bias.Values[row] = m.Values[row*width+constant] * constantSize
		m.set(row, constant, 0)
	}
	return bias
}

// headNorm steadies the keys of an architecture that has no biases but a norm for each
// head. The sharp heads, of the given mean square, are made large enough for it to bite.
func (h heads) headNorm(m matrix, sharp int, meanSquare float64) gguf.Weights {
	const boost = 4
	rows := sharp * h.headSize
	w := norm(m.stem()+"_norm", h.headSize, float64(boost*boost*meanSquare))
	matrix{Weights: w}.scale(1.0 / boost)
	m.rows(all(rows)).scale(boost)
	m.rows(span{rows, m.Shape[0] - rows}).scale(math.Sqrt(normEpsilon) / float64(w.Values[0]))
	return w
}

func (m matrix) stem() string { return strings.TrimSuffix(m.Name, ".weight") }
