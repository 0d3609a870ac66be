package probe

import (
	"math"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// copies are the sizes at which the member with true norms holds its stream, side by side. Five make a row
// longer than 1,024, where GPU backends change kernels, and a sum that leaves any part out comes to another size.
var copies = []float64{0.5, 1, 0.75, 0.625, 1.5}

// copiesMeanSquare is that of the sizes.
const copiesMeanSquare = 0.890625

// streamMeanSquares are those of the stream at each norm of that member, in turn.
var streamMeanSquares = []float64{0.33, 0.7, 0.83, 1.1, 1.5, 2, 3.5}

func (d design) streamWidth() int {
	if d.trueNorms {
		return len(copies) * width
	}
	return max(width, d.stream)
}

// normWeight is a channel's own, so that a kernel which multiplies by the wrong one shows.
func normWeight(channel int) float64 { return float64(4+channel*5%7) / 8 }

// widen turns a dense member's tensors into those of one with true norms.
func (d design) widen(tensors []gguf.Weights) (wide []gguf.Weights) {
	norms := 0
	for _, t := range tensors {
		switch name := strings.TrimSuffix(t.Name, ".weight"); {
		case strings.HasSuffix(name, "_norm"):
			t = ones(name, d.streamWidth())
			for i := range t.Values {
				t.Values[i] = float32(normWeight(i) * math.Sqrt(copiesMeanSquare*streamMeanSquares[norms]))
			}
			norms++
		case strings.HasSuffix(name, ".bias"):
		case strings.HasSuffix(name, "attn_output"), strings.HasSuffix(name, "ffn_down"):
			t = d.widenRows(t)
		case name == "token_embd":
			t = d.widenColumns(t, func(i int) float64 { return copies[i/width] })
		default:
			t = d.widenColumns(t, func(i int) float64 { return 1 / (copies[i/width] * normWeight(i) * float64(len(copies))) })
		}
		wide = append(wide, t)
	}
	return wide
}

// widenRows has a matrix write to every copy of the stream.
func (d design) widenRows(t gguf.Weights) gguf.Weights {
	one := t.Values
	t.Shape, t.Values = []int{d.streamWidth(), t.Shape[1]}, nil
	for _, size := range copies {
		for _, v := range one {
			t.Values = append(t.Values, float32(float64(v)*size))
		}
	}
	return t
}

// widenColumns repeats each row for every copy of the stream, with a gain for each channel.
func (d design) widenColumns(t gguf.Weights, gain func(channel int) float64) gguf.Weights {
	one := t.Values
	t.Shape, t.Values = []int{t.Shape[0], d.streamWidth()}, nil
	for row := range t.Shape[0] {
		for i := range d.streamWidth() {
			t.Values = append(t.Values, float32(float64(one[row*width+i%width])*gain(i)))
		}
	}
	return t
}
