package gguf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// layered returns a model's keys and tensors. Each letter of kinds is a layer, with one tensor that is named for it.
func layered(arch, kinds string, more ...Field) ([]Field, []Weights) {
	marked := func(name string, n int) Weights {
		return Weights{Name: name, Shape: []int{n}, Values: slices.Repeat([]float32{float32(len(name) + n)}, n)}
	}
	tensors := []Weights{marked("token_embd.weight", 5)}
	for i, kind := range kinds {
		tensors = append(tensors, marked(fmt.Sprintf("blk.%d.%c.weight", i, kind), 3+i))
	}
	fields := []Field{{"general.architecture", arch}, {arch + ".block_count", uint32(len(kinds))}, {"tokenizer.ggml.tokens", []string{"a", "b"}}}
	return append(fields, more...), append(tensors, marked("output.weight", 7))
}

func inMemory(data []byte) Source {
	return Source{"m.gguf", int64(len(data)), func(w io.Writer, offset, length int64) error {
		_, err := w.Write(data[offset : offset+length])
		return err
	}}
}

func cutBytes(t *testing.T, sources ...Source) (*Slice, []byte) {
	t.Helper()
	s, err := Cut(sources)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := s.Write(&file); err != nil {
		t.Fatal(err)
	}
	return s, file.Bytes()
}

func TestASliceHasEachKindOfLayer(t *testing.T) {
	plain := strings.Repeat("a", 10)
	window := func(arch string) Field { return Field{arch + ".attention.sliding_window", uint32(128)} }
	for name, test := range map[string]struct {
		arch, kinds string
		fields      []Field
		want        int
	}{
		"all alike":          {"llama", plain, nil, 2},
		"one layer":          {"llama", "a", nil, 1},
		"experts come later": {"deepseek2", "dddeeeeeee", nil, 5},
		"a hybrid":           {"qwen35", "rrrarrrarr", nil, 5},
		"a known window":     {"gpt-oss", plain, []Field{window("gpt-oss")}, 2},
		"an unknown window":  {"novel", plain, []Field{window("novel")}, 6},
		"a stated period":    {"novel", plain, []Field{window("novel"), {"novel.attention.sliding_window_pattern", uint32(3)}}, 3},
		"a stated pattern":   {"novel", plain, []Field{window("novel"), {"novel.attention.sliding_window_pattern", []int32{1, 1, 1, 0, 1, 1, 1, 0, 1, 1}}}, 4},
		"growing sizes":      {"openelm", plain, []Field{{"openelm.feed_forward_length", []int32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}}}, 2},
		"a drafting layer":   {"glm4moe", "aaaam", []Field{{"glm4moe.nextn_predict_layers", uint32(1)}}, 2},
	} {
		fields, tensors := layered(test.arch, test.kinds, test.fields...)
		_, data := cutBytes(t, inMemory(encode(t, fields, tensors...)))
		if m := open(t, data); m.Layers != test.want || m.CutFrom != len(test.kinds) || len(m.Tensors) != test.want+2 || bytes.Contains(data, []byte("nextn")) {
			t.Errorf("%s: %d layers of %d in %d tensors, want %d", name, m.Layers, m.CutFrom, len(m.Tensors), test.want)
		}
	}
}

func TestASliceReachesAttentionHoweverLateItComes(t *testing.T) {
	fields, tensors := layered("nemotron_h", strings.Repeat("m", 30))
	tensors[1+14].Name = "blk.14.attn_output.weight"
	if s, _ := cutBytes(t, inMemory(encode(t, fields, tensors...))); s.Layers != 16 {
		t.Errorf("it has %d layers", s.Layers)
	}
}

// The slice must be the very file that Write makes of the kept keys and tensors, however the model's were split and ordered.
func TestASliceKeepsItsTensorsAndCutsItsArrays(t *testing.T) {
	dice := rand.New(rand.NewPCG(15, 1))
	for range 100 {
		layers, parts := 2+dice.IntN(8), 1+dice.IntN(3)
		fields, tensors := layered("llama", strings.Repeat("a", layers), Field{"llama.attention.head_count_kv", slices.Repeat([]int32{4}, layers)})
		dice.Shuffle(len(tensors), func(i, j int) { tensors[i], tensors[j] = tensors[j], tensors[i] })
		var sources []Source
		for i := range parts {
			own := []Field{{"split.no", uint16(i)}, {"split.count", uint16(parts)}}
			if i == 0 {
				own = append(own, fields...)
			}
			sources = append(sources, inMemory(encode(t, own, tensors[i*len(tensors)/parts:(i+1)*len(tensors)/parts]...)))
		}
		kept := slices.DeleteFunc(tensors, func(w Weights) bool { layer, _ := LayerOf(w.Name); return layer >= 2 })
		want := encode(t, []Field{{"llama.block_count", uint32(2)}, {cutFromKey, uint32(layers)}, fields[0], fields[2], {fields[3].Key, []int32{4, 4}}}, kept...)
		if _, got := cutBytes(t, sources...); !bytes.Equal(got, want) {
			t.Fatalf("the slice of %d layers in %d parts differs:\n%q\n%q", layers, parts, got, want)
		}
	}
}

func TestWhatCannotBeCutIsToldFromWhatIsDamaged(t *testing.T) {
	fields, tensors := layered("gemma3n", "aaaa")
	stating := func(layers uint32) []byte {
		return encode(t, []Field{fields[0], {fields[1].Key, layers}, fields[2]}, tensors...)
	}
	whole := stating(4)
	for want, data := range map[string][]byte{
		"spans all layers":     encode(t, fields, append(slices.Clone(tensors), Weights{Name: "per_layer_token_embd.weight", Shape: []int{1}, Values: []float32{1}})...),
		"share the cache":      encode(t, append(slices.Clone(fields), Field{"gemma3n.attention.shared_kv_layers", uint32(2)}), tensors...),
		"damaged: it states 2": stating(2), "damaged: it states 5": stating(5), "damaged: it states 2147483647": stating(1<<31 - 1),
		"damaged: it states 2000000004": encode(t, []Field{fields[0], {fields[1].Key, uint32(2e9 + 4)}, fields[2], {"gemma3n.nextn_predict_layers", uint32(2e9)}}, tensors...),
		"ends inside its header":        whole[:90], "is truncated": whole[:len(whole)-20],
	} {
		_, err := Cut([]Source{inMemory(data)})
		_, uncuttable := errors.AsType[Uncuttable](err)
		if err == nil || !strings.Contains(err.Error(), want) || uncuttable != strings.HasPrefix(want, "s") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedHeaderNeverPanicsTheCut(t *testing.T) {
	fields, tensors := layered("llama", "aabab", Field{"llama.attention.head_count_kv", []int32{1, 1, 0, 1, 0}}, Field{"llama.nextn_predict_layers", uint32(1)})
	whole, dice := encode(t, fields, tensors...), rand.New(rand.NewPCG(15, 2))
	for range 5000 {
		data := slices.Clone(whole)
		data[dice.IntN(len(data))] = byte(dice.IntN(9))
		if s, err := Cut([]Source{inMemory(data)}); err == nil && s.Write(io.Discard) != nil {
			t.Fatal("a slice that was accepted could not be written")
		}
	}
}

// sparseModel returns a file of 20 GiB, in 80 layers, that takes no room on the disk.
func sparseModel(t testing.TB) *Model {
	t.Helper()
	const layers, layerBytes = 80, 256 << 20
	fields, _ := layered("llama", strings.Repeat("a", layers))
	head := encoder(magic)
	head.uint32(3)
	head.count(layers)
	head.count(len(fields))
	for _, f := range fields {
		head.text(f.Key)
		head.value(f.Value)
	}
	for i := range layers {
		head.entry(Weights{Name: fmt.Sprintf("blk.%d.ffn_up.weight", i), Shape: []int{layerBytes / 2}, Half: true}, i*layerBytes)
	}
	head.align()
	path := filepath.Join(t.TempDir(), "large.gguf")
	m, err := &Model{}, errors.Join(os.WriteFile(path, head, 0o600), os.Truncate(path, int64(len(head))+layers*layerBytes))
	if err == nil {
		m, err = Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func cutTo(t testing.TB, m *Model, w io.Writer) *Slice {
	t.Helper()
	sources, _ := m.Sources()
	s, err := Cut(sources)
	if err == nil {
		err = s.Write(w)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCuttingALargeModelTakesLittleMemory(t *testing.T) {
	m := sparseModel(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := cutTo(t, m, io.Discard)
	if runtime.ReadMemStats(&after); s.Bytes() != 512<<20 || after.TotalAlloc-before.TotalAlloc > 10<<20 {
		t.Errorf("it read %d bytes, and allocated %d", s.Bytes(), after.TotalAlloc-before.TotalAlloc)
	}
}

func BenchmarkSliceOf20GB(b *testing.B) {
	m := sparseModel(b)
	for b.Loop() {
		file, err := os.Create(filepath.Join(b.TempDir(), "slice.gguf"))
		if err != nil {
			b.Fatal(err)
		}
		cutTo(b, m, file)
		file.Close()
	}
}
