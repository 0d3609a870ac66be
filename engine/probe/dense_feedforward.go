package probe

import (
	"fmt"
	"math"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

const (
	openGate    = 4    // an input at which SiLU and GELU pass nearly everything
	randomGain  = 0.15 // from the random units of all layers to the noise slots
	routerLogit = 1.5  // for the first pair of experts; each later pair gets as much again
	expertTilt  = 0.1  // how far each expert's gain is from 1, so that the wrong one shows
)

// relay is the job of a feed-forward block: to add one slot's byte to another's.
type relay struct {
	from, to         span
	fromSize, toSize float64
}

// denseFeedForward builds the payload in the early layers, and doubles the
// answer in the last. Both are needed: a prompt takes the engine's batched
// kernels only in the former, and a new token counts only in the latter.
func (d design) denseFeedForward(block string, layer int) []gguf.Weights {
	job := relay{earlier(0), payload, byteSize, payloadSize / float64(d.layers-1)}
	if d.architecture == qwen35 {
		job.toSize /= 2 // The recurrent layers build the rest.
	}
	if layer == d.layers-1 {
		job = relay{answer, answer, answerSize, answerSize}
	}
	if d.experts == 0 {
		return d.units(block, job)
	}
	var stacks []gguf.Weights
	for _, name := range []string{"ffn_gate", "ffn_up", "ffn_down"} {
		stacks = append(stacks, gguf.Weights{Name: block + name + "_exps.weight", Half: true})
	}
	for expert := range d.experts {
		own := job
		own.toSize *= 1 + math.Copysign(expertTilt, sign(uint64(expert)))
		for i, w := range d.units(fmt.Sprint(block, expert), own) {
			stacks[i].Shape = append([]int{d.experts}, w.Shape...)
			stacks[i].Values = append(stacks[i].Values, w.Values...)
		}
	}
	return append(stacks, d.router(block, layer))
}

// units returns a gate, up and down matrix. Half the units relay, and half are random.
func (d design) units(block string, job relay) []gguf.Weights {
	half := d.feedForward / 2
	relaying, random := all(half), span{half, half}
	unit := 1 / (denseNoiseSize * math.Sqrt(float64(noise.size)))
	relaySize, gain := job.toSize/gatherGain, gatherGain*float64(job.to.size)/float64(half)
	gate := newMatrix(block+"ffn_gate", d.feedForward, width).scatter(random, noise, unit)
	up := newMatrix(block+"ffn_up", d.feedForward, width).scatter(random, noise, unit*randomGain/(gain*math.Sqrt(float64(d.layers))))
	down := newMatrix(block+"ffn_down", width, d.feedForward)
	down.stir(random, gain)
	for row := range relaying.size {
		gate.set(row, constant, openGate/constantSize)
	}
	gains := up.spread(relaying, job.from, relaySize/(openGate*job.fromSize))
	down.gather(job.to, relaying.start, gains, gatherGain)
	return []gguf.Weights{gate.rotateRows(), up.rotateRows(), down.rotateColumns()}
}

// router picks one expert of each pair by one bit of the token's byte. The
// chosen score far above zero and the rest as far below, so there are no near ties.
func (d design) router(block string, layer int) gguf.Weights {
	m := newMatrix(block+"ffn_gate_inp", d.experts, width)
	for expert := range d.experts {
		pair := expert / 2
		m.set(expert, earlier(0).start+layer+pair, sign(uint64(expert))*routerLogit*float64(1+pair)/byteSize)
	}
	m.Half = false
	return m.rotateRows()
}
