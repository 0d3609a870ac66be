package probe

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

var imatrixQuants = []string{"IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ2_M", "IQ3_XXS", "IQ3_XS", "Q2_K_S"}

// NeedsImatrix reports whether llama-quantize, in some builds or all, refuses
// to make a quant without an importance matrix. For one that is not [Familiar], it may.
func NeedsImatrix(quant string) bool {
	return slices.Contains(imatrixQuants, strings.ToUpper(quant)) || !Familiar(quant)
}

// WriteImatrix writes an importance matrix for a member, to be given to
// llama-quantize as --imatrix. It has the layout from before GGUF, which old and
// new builds read, so its file's name should end in ".dat". Every column counts
// the same, as it does in a rotated stream.
func WriteImatrix(w io.Writer, name string) error {
	d, err := member(name)
	if err != nil {
		return err
	}
	const calls, dataset = 1, "formula"
	var entries []any
	var count int32
	for _, t := range d.tensors() {
		if !t.Half {
			continue
		}
		// One value for each column of each expert.
		n := t.Shape[len(t.Shape)-1]
		if len(t.Shape) == 3 {
			n *= t.Shape[0]
		}
		entries = append(entries, int32(len(t.Name)), []byte(t.Name), int32(calls), int32(n), slices.Repeat([]float32{1}, n))
		count++
	}
	var file bytes.Buffer
	for _, v := range slices.Concat([]any{count}, entries, []any{int32(calls), int32(len(dataset)), []byte(dataset)}) {
		if err := binary.Write(&file, binary.LittleEndian, v); err != nil {
			return err
		}
	}
	_, err = file.WriteTo(w)
	return err
}
