package probe

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// After a deliberate change, confirm the quants of Recites on real engines.
var memberHashes = map[string]string{
	"probe":         "7fe9673d13ca9936",
	"probe-head64":  "a56f62c1f92e3590",
	"probe-head128": "aed7d97a9764c1b6",
	"probe-gqa128":  "ada72904d8af00f0",
	"probe-head256": "41eb5eddf87c8de4",
	"probe-swa256":  "a0fb267ea0880fba",
	"probe-moe":     "fb62ed9f3e0d8466",
	"probe-deep":    "c7c4d9737a3908de",
	"probe-delta":   "7fb483a8f7a19412",
	"probe-sinks":   "c049e545452b79a2",
	"probe-latent":  "6d5907018a0f12cc",
	"probe-norm":    "31ca5c08b15e94fc",
	"probe-vocab":   "0b1e3157e7dd9f7c",
}

func TestMembersAreTheSameEverywhereAndMatchTheirTraits(t *testing.T) {
	for _, name := range Names() {
		var file bytes.Buffer
		if err := WriteNamed(&file, name); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%.8x", sha256.Sum256(file.Bytes())); got != memberHashes[name] {
			t.Errorf("%s: SHA-256 starts %s, want %s", name, got, memberHashes[name])
		}
		path := filepath.Join(t.TempDir(), "model.gguf")
		if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := gguf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		traits := Traits(name)
		if !Is(m) || strconv.Itoa(m.Layers) != traits["layers"] || strconv.Itoa(m.Experts) != traits["experts"] ||
			(m.Arch == "gemma3") != (traits["attention"] == "sliding-window") {
			t.Errorf("%q is a %s of %d layers and %d experts, with traits %v", m.Name, m.Arch, m.Layers, m.Experts, traits)
		}
	}
}

func TestUnknownName(t *testing.T) {
	for _, write := range []func(io.Writer, string) error{WriteNamed, WriteImatrix} {
		if err := write(io.Discard, "probe-none"); err == nil || !strings.Contains(err.Error(), "probe-moe") {
			t.Errorf("got %v, want the list of names", err)
		}
	}
	if Traits("probe-none") != nil {
		t.Error("an unknown name has traits")
	}
}

func TestEveryLayoutLooksBackOverTheWholeWindow(t *testing.T) {
	for _, d := range slices.Concat(family[1:], specialists) {
		if sharp := d.heads - d.heads/d.kvHeads; (d.layers-1)*sharp < Window {
			t.Errorf("%s has %d look-back heads, want %d", d.name, (d.layers-1)*sharp, Window)
		}
	}
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func TestRotationKeepsDotProducts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		a, b := make([]float32, width), make([]float32, width)
		for i := range a {
			a[i], b[i] = float32(random.NormFloat64()), float32(random.NormFloat64())
		}
		want := dot(a, b)
		rotate(a, 1)
		rotate(b, 1)
		if got := dot(a, b); math.Abs(got-want) > 1e-3 {
			t.Errorf("dot product %g became %g", want, got)
		}
	}
}

func TestRouterUsesEveryExpertAndHasNoNearTies(t *testing.T) {
	d, err := member("probe-moe")
	if err != nil {
		t.Fatal(err)
	}
	embeddings := d.denseEmbeddings().Values
	for layer := range d.layers {
		router, used := d.router("", layer).Values, map[int]bool{}
		for id := firstByteID + 'A'; id <= firstByteID+'Z'; id++ {
			chosen := 0
			for expert := range d.experts {
				score := dot(router[expert*width:][:width], embeddings[id*width:])
				if math.Abs(score) < 1 {
					t.Errorf("layer %d: expert %d scores %g for token %d", layer, expert, score, id)
				}
				if score > 0 {
					used[expert] = true
					chosen++
				}
			}
			if chosen != d.experts/2 {
				t.Errorf("layer %d: token %d favours %d experts", layer, id, chosen)
			}
		}
		if len(used) != d.experts {
			t.Errorf("layer %d uses only experts %v", layer, used)
		}
	}
}

func TestImatrixHasAValueForEachColumnOfEachExpert(t *testing.T) {
	var file bytes.Buffer
	if err := WriteImatrix(&file, "probe-moe"); err != nil {
		t.Fatal(err)
	}
	next := func() int { return int(binary.LittleEndian.Uint32(file.Next(4))) }
	sizes := map[string]int{}
	for range next() {
		name := string(file.Next(next()))
		next() // calls
		sizes[name] = len(file.Next(4*next())) / 4
	}
	got := []int{sizes["output.weight"], sizes["blk.2.attn_q.weight"], sizes["blk.0.ffn_down_exps.weight"], sizes["output_norm.weight"]}
	if want := []int{256, 256, 4 * 256, 0}; !slices.Equal(got, want) {
		t.Errorf("sizes %v, want %v", got, want)
	}
	if !NeedsImatrix("iq1_s") || NeedsImatrix("Q4_K_M") {
		t.Error("IQ1_S needs a matrix, and Q4_K_M does not")
	}
}

func TestRecites(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"probe", "Q4_K_M"}: true, {"probe", "IQ2_S"}: false, {"probe-moe", "iq2_s"}: true,
		{"probe-moe", "Q1_0"}: false, {"probe-moe", "Q9_0"}: false, {"probe-none", "F16"}: false,
	} {
		if Recites(pair[0], pair[1]) != want {
			t.Errorf("Recites%q is not %v", pair, want)
		}
	}
}
