package probe

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/x448/float16"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) { *n += byteCount(len(p)); return len(p), nil }

func TestBallastIsJustUnderItsSize(t *testing.T) {
	for _, size := range []int64{MinBallast, 100 << 20, 400 << 20} {
		var n byteCount
		if err := WriteBallast(&n, size); err != nil || int64(n) > size || int64(n) < size-size/20-3<<20 {
			t.Errorf("%d bytes for %d, %v", n, size, err)
		}
	}
}

func TestBallastHasNoScaleThatAGPUWouldFlushToZero(t *testing.T) {
	for size := int64(MinBallast); size <= 8<<30; size *= 2 {
		for _, w := range ballastDesign(size).ballastLayer("blk.1.", 1) {
			if w.Blocks == nil {
				continue
			}
			row := make([]byte, w.Shape[1]/gguf.Q8Values*gguf.Q8Bytes)
			if w.Blocks(w.Shape[0]-1, row); !float16.Frombits(binary.LittleEndian.Uint16(row)).IsNormal() {
				t.Errorf("%s of %d MiB has the scale %x", w.Name, size>>20, row[:2])
			}
		}
	}
}

func TestNoByteIsMinus128(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		n := random.Uint64()
		want := bytes.Clone(binary.LittleEndian.AppendUint64(nil, n))
		for i, b := range want {
			if b&0x7f == 0 {
				want[i]++
			}
		}
		if got := withoutLowest(n); got != binary.LittleEndian.Uint64(want) {
			t.Fatalf("%x became %x", n, got)
		}
	}
}
