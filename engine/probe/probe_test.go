package probe

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Results are tied to a model's hash, so machines must agree on every byte.
// After a deliberate change, confirm the quants of Recites on real engines.
func TestFilesAreTheSameEverywhere(t *testing.T) {
	for want, write := range map[string]func(io.Writer) error{
		"7fe9673d13ca9936b675e2b1836f25f217afcfd7d55cc32453343bc6143cb768": func(w io.Writer) error { return WriteNamed(w, "probe") },
		"312e09a00c7b6bcccc8c067b12aa8aba4070c033a477d6e87cab9a6a3416425e": WriteProjector,
	} {
		for range 2 {
			hash := sha256.New()
			if err := write(hash); err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprintf("%x", hash.Sum(nil)); got != want {
				t.Errorf("SHA-256 is %s, want %s", got, want)
			}
		}
	}
}

func TestHeader(t *testing.T) {
	var file bytes.Buffer
	if err := WriteNamed(&file, "probe"); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "probe.gguf")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := gguf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if m.Quant != "F16" || m.Layers != 2 || m.TrainedContext != 131072 || m.Template == "" {
		t.Errorf("quant %q, %d layers, context %d, template %q", m.Quant, m.Layers, m.TrainedContext, m.Template)
	}
	if id := slices.Index(m.Tokens, "<unused49>"); id != 309 || !m.Placeholder(id) || m.Placeholder(endID) {
		t.Errorf("<unused49> is token %d, placeholder %v; </s> placeholder %v", id, m.Placeholder(id), m.Placeholder(endID))
	}
	writers := map[byte]int{}
	for id := range m.Tokens {
		if b, ok := tokenByte(id); ok && !m.Reserved(id) {
			writers[b]++
		}
	}
	for b := range 256 {
		if writers[byte(b)] != 1 {
			t.Errorf("%d tokens write byte %#x, want 1", writers[byte(b)], b)
		}
	}
}

// RoPE's angles come round again, so some far position could pass for the one
// that a look-back head wants.
func TestLookBackHoldsOverTheTrainedContext(t *testing.T) {
	a := standard.newAttention("")
	a.lookBack(0, 1)
	weight := func(m matrix, row int) float64 { return float64(m.Values[row*width+constant]) / afterEmbedding }
	score := func(distance int) (logit float64) {
		for row := 0; weight(a.key, row) != 0; row += 2 {
			sin, cos := math.Sincos(float64(distance) * math.Pow(ropeBase, -float64(row)/float64(a.headSize)))
			logit += weight(a.key, row) * (weight(a.query, row)*cos - weight(a.query, row+1)*sin)
		}
		return logit / math.Sqrt(float64(a.headSize))
	}
	peak, elsewhere := score(1), 0.0
	for distance := range trainedContext {
		if distance != 1 {
			elsewhere += math.Exp(score(distance) - peak)
		}
	}
	if elsewhere > 1e-6 {
		t.Errorf("other positions draw %g of the attention", elsewhere)
	}
}

func TestPlainProbeRecites(t *testing.T) {
	for quant, want := range map[string]bool{"F16": true, "q4_k_m": true, "IQ1_S": false, "": false} {
		if Recites("probe", quant) != want {
			t.Errorf("Recites(%q) is not %v", quant, want)
		}
	}
}
