package kernel

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// mixed returns a built-in model's header, with the types of a K quant.
func mixed(t *testing.T, name string) *gguf.Model {
	t.Helper()
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	m, err := engine.Builtin(name)
	if err != nil {
		t.Fatal(err)
	}
	for i, tensor := range m.Tensors {
		if tensor.Name == "blk.1.attn_v.weight" || tensor.Name == "output.weight" {
			m.Tensors[i].Type = "q6_K"
		} else if tensor.Type == "f16" {
			m.Tensors[i].Type = "q4_K"
		}
	}
	return m
}

func TestOverridesMoveAllThatIsNotKept(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"probe-deep", "probe-sinks", probe.Like("qwen35moe", 0, 8)} {
		m := mixed(t, name)
		all := Parts(m, m.Layers+1, "f16")
		for range 20 {
			kept := slices.DeleteFunc(slices.Clone(all), func(Part) bool { return dice.IntN(2) == 0 })
			options := Keeping(all, kept, nil)
			if _, err := engine.ParseOption("override_tensor", options["override_tensor"]); err != nil {
				t.Fatal(err)
			}
			moves := regexp.MustCompile(strings.TrimSuffix(strings.ReplaceAll(options["override_tensor"], "=CPU,", "|"), "=CPU"))
			for _, tensor := range m.Tensors {
				stays := slices.ContainsFunc(kept, func(p Part) bool {
					return slices.Contains(p.Tensors, tensor.Name) || slices.Contains(p.Tensors, strings.Replace(tensor.Name, ".bias", ".weight", 1))
				})
				if moves.MatchString(tensor.Name) == stays && tensor.Name != "token_embd.weight" {
					t.Fatalf("%s: %s should stay: %v; %v", name, tensor.Name, stays, options)
				}
			}
		}
	}
}

func TestSearch(t *testing.T) {
	m := mixed(t, "probe-moe")
	all := Parts(m, m.Layers+1, "f16")
	count := func(kept []Part, pattern string) (n int) {
		for _, p := range kept {
			for _, tensor := range append([]string{""}, p.Tensors...)[min(1, len(p.Tensors)):] {
				if regexp.MustCompile(pattern).MatchString(fmt.Sprint(p.Op, " ", p.Type, " ", tensor)) {
					n++
				}
			}
		}
		return n
	}
	for want, fails := range map[string]func([]Part) bool{
		"[MUL_MAT] [q6_K] [attn_v output] false blk.1.attn_v.weight":         func(k []Part) bool { return count(k, "q6_K") > 0 },
		"[MUL_MAT_ID] [q4_K] [ffn_up_exps] false blk.2.ffn_up_exps":          func(k []Part) bool { return count(k, `2\.ffn_up`) > 0 },
		"[attention] [f16] [attention] false":                                func(k []Part) bool { return count(k, "^attention") > 0 },
		"[MUL_MAT_ID] [q4_K] [ffn_gate_exps ffn_up_exps ffn_down_exps] true": func(k []Part) bool { return count(k, "_ID") > 6 },
		"no single kind explains it: the fault needs attention and MUL_MAT of q6_K": func(k []Part) bool {
			return count(k, "^attention") > 0 && count(k, "q6_K") > 0
		},
		"[MUL_MAT_ID] [q4_K] [ffn_down_exps] false":         func(k []Part) bool { return count(k, "down_exps") > 0 || len(k) == 1 && k[0].Op == Attention },
		"no single operation explains it":                   func(k []Part) bool { return count(k, "^attention|attn_q") > 0 },
		"the fault shows with all weights and attention on": func([]Part) bool { return true },
		"the fault does not show":                           func([]Part) bool { return false },
	} {
		f := Search(all, func(_ string, kept []Part) (_, known bool) { return fails(kept), true })
		got := f.Why
		if got == "" {
			slices.SortStableFunc(f.Parts, func(a, b Part) int { return strings.Index(want, a.Kind) - strings.Index(want, b.Kind) })
			got = fmt.Sprint(Ops(f.Parts), Types(f.Parts), Kinds(f.Parts), f.Together, " ", strings.Join(f.Least[0].Tensors, " "))
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATryThatTellsNothingIsNoPass(t *testing.T) {
	all := []Part{{Op: Attention, Kind: Attention}, {Op: "MUL_MAT", Type: "q4_K", Kind: "attn_q"}}
	for want, untold := range map[string]int{
		"the fault could not be judged with everything on the device":                       2,
		"it shows with only attention and MUL_MAT of q4_K on the device, and may need less": 1,
	} {
		f := Search(all, func(_ string, kept []Part) (fails, known bool) {
			return len(kept) == 2 && untold != 2, len(kept) != untold
		})
		if !strings.HasPrefix(f.Why, want) {
			t.Errorf("got %q, want %q", f.Why, want)
		}
	}
}

// dump prints a chain of nodes as llama-eval-callback does. Each is off by its share in off, and a backend may add nodes of its own.
func dump(off []float64, backend string, seed uint64) string {
	var text strings.Builder
	values, noise := rand.New(rand.NewPCG(2, 2)), rand.New(rand.NewPCG(seed, 3))
	for i, share := range off {
		if backend != "" {
			fmt.Fprintf(&text, "ggml_debug: node_%d = (f32) SCALE(%s#x{4, 1, 1, 1}, }) = {4, 1, 1, 1}\n [ 1.0000, -inf ],\n sum = -nan\n", i, backend)
		}
		fmt.Fprintf(&text, "common_debug_cb_eval:     out-%d = (f32)    MUL_MAT(%sblk.%d.attn_q.weight{6, 6, 1, 1}, x (view){6, 6, 1, 1}}) = {6, 6, 1, 1}\r\n    [\n", i, backend, i)
		sum := 0.0
		for range 6 {
			text.WriteString("      [")
			for range 6 {
				v := values.NormFloat64() + share*noise.NormFloat64()
				sum += v
				fmt.Fprintf(&text, "%12.4f, ", v)
			}
			text.WriteString("],\n")
		}
		fmt.Fprintf(&text, "    ]\n    sum = %f\n", sum)
	}
	return text.String()
}

func TestFirstWrongNode(t *testing.T) {
	for seed := range uint64(100) {
		const nodes = 30
		off := make([]float64, nodes)
		right := ReadNodes(dump(off, "", seed))
		for i := range off {
			off[i] = 0.002 * float64(i) // Noise grows, to twice the limit.
		}
		if wrong, compared := FirstWrong(ReadNodes(dump(off, "Vulkan0#", seed)), right, 0.03); wrong != nil || compared != nodes {
			t.Fatalf("noise alone gave %v, of %d", wrong, compared)
		}
		at := int(seed % 8)
		for i := at; i < nodes; i++ {
			off[i] = 0.3
		}
		wrong, _ := FirstWrong(ReadNodes(dump(off, "Vulkan0#", seed)), right, 0.03)
		if wrong == nil || wrong.String() != fmt.Sprintf("out-%d = MUL_MAT", at) || wrong.Weights != fmt.Sprintf("blk.%d.attn_q.weight", at) {
			t.Fatalf("want node %d, got %v", at, wrong)
		}
	}
}

func TestOnlyANeighbourTakesTheBlameFromWeights(t *testing.T) {
	ffn, mixed := []Part{{Kind: "ffn_gate"}, {Kind: "ffn_down"}}, []Part{{Kind: "ffn_up"}, {Kind: "attn_k"}}
	if glu := (Node{Op: "SWIGLU"}); !glu.Follows(ffn) || glu.Follows(mixed) || (Node{Op: "SOFT_MAX"}).Follows(mixed[1:]) || !(Node{Op: "ROPE"}).Follows(mixed[1:]) {
		t.Error("the wrong ones follow")
	}
}

func TestReadTests(t *testing.T) {
	const text = "Backend 1/2: Vulkan0\n  MUL_MAT(type_a=f16,n=1,bs=[1,1]): \x1b[1;32mOK\x1b[0m\n  MUL_MAT(type_a=f16,n=2): not supported [Vulkan0] \n" +
		"[MUL_MAT] ERR = 0.34 > 0.0005   MUL_MAT(type_a=f16,n=65): \x1b[1;31mFAIL\x1b[0m\r\n  Backend Vulkan0: \x1b[1;31mFAIL\x1b[0m\n"
	if failed, passed := ReadTests(text); failed != "MUL_MAT(type_a=f16,n=65)" || passed != 1 {
		t.Errorf("got %q after %d", failed, passed)
	}
}
