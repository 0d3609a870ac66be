package probe

import (
	"math/bits"
	"math/rand/v2"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// flips are random signs that hide the Hadamard matrix's regular patterns. Each
// eight hold an even number of minuses, since some IQ types can store no other.
var flips = func() (signs [width]float32) {
	random := rand.NewPCG(width, 0)
	for group := 0; group < width; group += 8 {
		n := random.Uint64() & 0x7f
		n |= uint64(bits.OnesCount64(n)&1) << 7
		for i := range 8 {
			signs[group+i] = float32(sign(n >> i))
		}
	}
	return signs
}()

// rotate turns one vector of slots, whose values lie stride apart, into the
// dense members' basis. Lengths and dot products stay as they were.
func rotate(v []float32, stride int) {
	// The rounding of IQ types leaks among each eight neighbours here, so the
	// bits of one byte are dealt to different eights.
	var dealt [width]float32
	for slot := range width {
		dealt[slot%32*8+slot/32] = v[slot*stride]
	}
	for half := 1; half < width; half *= 2 {
		for i := range width {
			if i&half == 0 {
				dealt[i], dealt[i+half] = dealt[i]+dealt[i+half], dealt[i]-dealt[i+half]
			}
		}
	}
	const rootOfWidth = 16
	for i, flip := range flips {
		v[i*stride] = dealt[i] * flip / rootOfWidth
	}
}

// rotateRows finishes a matrix whose rows are vectors of slots: one that reads the stream.
func (m matrix) rotateRows() gguf.Weights {
	for row := range m.Shape[0] {
		rotate(m.Values[row*width:], 1)
	}
	return m.Weights
}

// rotateColumns finishes a matrix that writes to the stream.
func (m matrix) rotateColumns() gguf.Weights {
	for column := range m.Shape[1] {
		rotate(m.Values[column:], m.Shape[1])
	}
	return m.Weights
}
