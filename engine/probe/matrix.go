package probe

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// matrix is an F16 tensor with a row for each output and a column for each input.
//
// Weights are only ever assigned products and quotients, never sums of
// products, which some processors would fuse and round differently.
type matrix struct {
	gguf.Weights
	random *rand.PCG // seeded by the name, so that tensors do not depend on each other
}

// span is a range of rows, columns or residual dimensions.
type span struct{ start, size int }

func all(n int) span { return span{0, n} }

func newMatrix(name string, rows, columns int) matrix {
	seed := fnv.New64a()
	seed.Write([]byte(name))
	return matrix{
		gguf.Weights{Name: name + ".weight", Shape: []int{rows, columns}, Values: make([]float32, rows*columns), Half: true},
		rand.NewPCG(seed.Sum64(), 0),
	}
}

func (m matrix) set(row, column int, v float64) {
	m.Values[row*m.Shape[1]+column] = float32(v)
}

// route sends the inputs in from to the outputs that start at row, times gain.
func (m matrix) route(row int, from span, gain float64) {
	for i := range from.size {
		m.set(row+i, from.start+i, gain)
	}
}

// scatter fills a block with evenly spread random values of the given deviation.
func (m matrix) scatter(rows, columns span, deviation float64) matrix {
	const steps, sqrt3 = 1 << 16, 1.7320508075688772
	for r := range rows.size {
		for c := range columns.size {
			n := int(m.random.Uint64()%(2*steps+1)) - steps
			m.set(rows.start+r, columns.start+c, float64(n)/steps*sqrt3*deviation)
		}
	}
	return m
}

// setBits spells b in a row as eight values of plus or minus size.
func (m matrix) setBits(row int, slot span, b byte, size float64) {
	for i := range slot.size {
		m.set(row, slot.start+i, sign(uint64(b>>i))*size)
	}
}

// sign turns the lowest bit of n into 1 or -1.
func sign(n uint64) float64 { return float64(int(n&1)*2 - 1) }

// ones is the weight of a norm that only normalises.
func ones(name string, n int) gguf.Weights {
	return gguf.Weights{Name: name + ".weight", Shape: []int{n}, Values: slices.Repeat([]float32{1}, n)}
}

func (m matrix) scale(factor float64) {
	for i, v := range m.Values {
		m.Values[i] = float32(float64(v) * factor)
	}
}

// rows is a view of some of a matrix's rows.
func (m matrix) rows(s span) matrix {
	columns := m.Shape[1]
	m.Shape, m.Values = []int{s.size, columns}, m.Values[s.start*columns:][:s.size*columns]
	return m
}
