package target

import (
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
)

func TestATokenReadsOnlyItsOwnExperts(t *testing.T) {
	file := &gguf.Model{Experts: 8, ExpertsUsed: 2, Tensors: []gguf.Tensor{
		{Name: "token_embd.weight", Bytes: 5000}, {Name: "output.weight", Bytes: 7}, {Name: "blk.0.ffn_up_exps.weight", Bytes: 800}, {Name: "blk.0.ffn_up_shexp.weight", Bytes: 30},
	}}
	if got := NewModel(&matrix.ModelFile{GGUF: file}).tokenBytes(); got != 237 {
		t.Errorf("got %d bytes", got)
	}
}
