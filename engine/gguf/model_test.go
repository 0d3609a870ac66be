package gguf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func encode(t testing.TB, fields []Field, tensors ...Weights) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Write(&file, fields, tensors); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func save(t *testing.T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, data []byte) *Model {
	t.Helper()
	m, err := Open(save(t, t.TempDir(), "m.gguf", data))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantError(t *testing.T, path, want string) {
	t.Helper()
	_, err := Open(path)
	if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), filepath.Dir(path)) {
		t.Errorf("Open gave %v, want an error with the path and %q", err, want)
	}
}

func vector(name string, n int) Weights {
	return Weights{Name: name, Shape: []int{n}, Values: make([]float32, n)}
}

// sample ends exactly where its last tensor does.
func sample(t testing.TB) []byte {
	return encode(t, []Field{
		{"general.architecture", "llama"},
		{"flag", true},
		{"merges", []string{"a b", "c d"}},
		{"tokenizer.ggml.tokens", []string{"a", "b"}},
		{"tokenizer.ggml.token_type", []int32{1, 3}},
	}, vector("first", 256), vector("second", 256))
}

// patch overwrites the bytes that come skip bytes after the first mark.
func patch(data []byte, mark string, skip int, value any) []byte {
	data = slices.Clone(data)
	if _, err := binary.Encode(data[bytes.Index(data, []byte(mark))+len(mark)+skip:], binary.LittleEndian, value); err != nil {
		panic(err)
	}
	return data
}

// Where a vector's type and offset lie after its name.
const typeAt, offsetAt = 12, 16

func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	word := func() string { return strings.Repeat(string(rune(r.IntN(0x3000))), r.IntN(9)) }
	for range 100 {
		want := &Model{
			Arch: word(), Name: word(), SizeLabel: word(), Template: word(), Quant: "Q4_K_M",
			Layers: r.IntN(200), TrainedContext: r.IntN(1 << 24), Experts: r.IntN(512), HeadSize: r.IntN(600),
			shapes: map[string][]int64{},
		}
		for range r.IntN(50) {
			want.Tokens = append(want.Tokens, word())
			want.TokenTypes = append(want.TokenTypes, r.Int32N(7))
		}
		var tensors []Weights
		for i := range r.IntN(6) {
			rows, columns, width := 1+r.IntN(9), 1+r.IntN(9), 2+2*r.IntN(2)
			name, n := fmt.Sprint(word(), i), rows*columns
			tensors = append(tensors, Weights{Name: name, Shape: []int{rows, columns}, Values: make([]float32, n), Half: width == 2})
			want.Tensors = append(want.Tensors, Tensor{name, int64(n * width), map[int]string{2: "f16", 4: "f32"}[width]})
			want.shapes[name] = []int64{int64(columns), int64(rows)}
			want.Params += int64(n)
			want.Bytes += int64(n * width)
		}
		fields := []Field{
			{"general.architecture", want.Arch}, {"general.name", want.Name}, {"general.size_label", want.SizeLabel},
			{"general.file_type", uint32(15)}, {"tokenizer.chat_template", want.Template},
			{want.Arch + ".block_count", uint16(want.Layers)},
			{want.Arch + ".context_length", uint32(want.TrainedContext)},
			{want.Arch + ".attention.key_length", uint32(want.HeadSize)},
			{want.Arch + ".expert_count", int32(want.Experts)},
			{"tokenizer.ggml.tokens", want.Tokens}, {"tokenizer.ggml.token_type", want.TokenTypes},
			{"other.text", word()}, {"other.flag", true}, {"other.real", r.Float32()},
			{"other.reals", make([]float32, r.IntN(9))}, {"other.texts", []string{word(), word()}},
		}
		r.Shuffle(len(fields), reflect.Swapper(fields))
		got := open(t, encode(t, fields, tensors...))
		want.Files = got.Files[:1]
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestQuantIsEmptyUnlessKnown(t *testing.T) {
	for want, fields := range map[string][][]Field{
		"":    {nil, {{"general.file_type", uint32(999)}}, {{"general.file_type", "F16"}}},
		"F32": {{{"general.file_type", uint32(0)}}},
	} {
		for _, f := range fields {
			if got := open(t, encode(t, f)).Quant; got != want {
				t.Errorf("%v: quant %q, want %q", f, got, want)
			}
		}
	}
}

func TestVersion2(t *testing.T) {
	if m := open(t, patch(sample(t), magic, 0, uint32(2))); m.Params != 512 {
		t.Errorf("%d weights, want 512", m.Params)
	}
}

func TestTensorSizes(t *testing.T) {
	for kind, want := range map[uint32]int64{12: 144, 8: 272, 999: 1024} {
		m := open(t, patch(patch(sample(t), "first", typeAt, kind), "second", typeAt, kind))
		if !slices.Equal(m.Tensors, []Tensor{{"first", want, m.Tensors[0].Type}, {"second", want, m.Tensors[0].Type}}) {
			t.Errorf("type %d: %v, want %d bytes each", kind, m.Tensors, want)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	good := sample(t)
	unknown := patch(good, "second", typeAt, uint32(999))
	nested := patch(encode(t, []Field{{"key", make([]int32, 99)}}), "key", 4,
		bytes.Repeat([]byte{byte(typeArray), 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}, 20))
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"empty", nil},
		{"Git LFS pointer", []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")},
		{"HTML page", []byte("\r\n<!doctype html>\n<title>Sign in</title>")},
		{`not a GGUF file: it starts with "\x1b[2J"`, []byte("\x1b[2J")},
		{"version 1", patch(good, magic, 0, uint32(1))},
		{"big-endian", patch(good, magic, 0, uint32(3<<24))},
		{"number of tensors", patch(good, magic, 4, uint64(maxTensors+1))},
		{"number of keys", patch(good, magic, 12, uint64(1<<63))},
		{"string's length", patch(good, "general.architecture", 4, uint64(maxTextBytes+1))},
		{"number of tokens", patch(good, "ggml.tokens", 8, uint64(maxTokens+1))},
		{"no value type 77", patch(good, "flag", 0, uint32(77))},
		{"arrays nest", nested},
		{"5 dimensions", patch(good, "first", 0, uint32(5))},
		{"tensor's dimension", patch(good, "first", 4, uint64(1<<62))},
		{"overlaps", patch(good, "second", offsetAt, uint64(32))},
		{"truncated", unknown[:len(unknown)-1024]},
	} {
		wantError(t, save(t, t.TempDir(), "m.gguf", c.data), c.want)
	}
	wantError(t, t.TempDir(), "folder")
}

func TestHeaderLimit(t *testing.T) {
	data := patch(encode(t, []Field{{"key", make([]int32, 256)}}), "key", 8, uint64(maxHeaderBytes/4))
	_, err := parseHeader(newDecoder(bytes.NewReader(data), 1<<40))
	if err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v, want the header's limit", err)
	}
}

func TestEveryTruncationIsNamed(t *testing.T) {
	good := sample(t)
	for n := len(magic); n < len(good); n++ {
		_, err := parseHeader(newDecoder(bytes.NewReader(good[:n]), int64(n)))
		if err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("%d of %d bytes: got %v", n, len(good), err)
		}
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	const rounds = 5000
	good, r := sample(t), rand.New(rand.NewPCG(2, 2))
	var before, after runtime.MemStats
	for range rounds {
		data := slices.Clone(good)
		for range 1 + r.IntN(3) {
			data[r.IntN(len(good)-2048)] = byte(r.Uint32())
		}
		runtime.ReadMemStats(&before)
		h, err := parseHeader(newDecoder(bytes.NewReader(data), int64(len(data))))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Fatalf("a file of %d bytes took %d of memory", len(data), used)
		}
		if err == nil {
			wantPlausible(t, h, len(data))
		}
	}
}

func wantPlausible(t *testing.T, h *header, size int) {
	t.Helper()
	m := describe(h)
	if m.add("", h); m.Bytes < 0 || m.Bytes > int64(size) || m.Params < 0 || m.Layers < 0 || m.TrainedContext < 0 {
		t.Fatalf("accepted %+v from a file of %d bytes", m, size)
	}
	for id := -1; id <= len(m.Tokens); id++ {
		if m.Placeholder(id) && !m.Reserved(id) {
			t.Fatalf("token %d of %d is a placeholder, and not reserved", id, len(m.Tokens))
		}
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(sample(f))
	f.Add(encode(f, []Field{{"general.architecture", "a"}, {"a.block_count", uint32(2)}, {"a.context_length", uint32(64)},
		{"general.alignment", uint32(32)}, {"general.file_type", uint32(1)}}, vector("v", 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if h, err := parseHeader(newDecoder(bytes.NewReader(data), int64(len(data)))); err == nil {
			wantPlausible(t, h, len(data))
		}
	})
}

func TestSplitModel(t *testing.T) {
	dir := t.TempDir()
	part := func(index, total int) []byte {
		return encode(t, []Field{
			{"split.no", uint16(index)}, {"split.count", uint16(3)}, {"split.tensors.count", int32(total)},
		}, vector(fmt.Sprint("t", index), 8))
	}
	var paths []string
	for i := range 3 {
		paths = append(paths, save(t, dir, fmt.Sprintf("100%%-%05d-of-00003.gguf", i+1), part(i, 3)))
	}
	m, err := Open(paths[0])
	if err != nil || !slices.Equal(m.Files, paths) || len(m.Tensors) != 3 || m.Params != 24 || m.Bytes != 96 {
		t.Fatalf("got %+v, %v", m, err)
	}
	wantError(t, paths[1], "name the first part")
	wantError(t, save(t, dir, "renamed.gguf", part(0, 3)), "must end in -00001-of-00003.gguf")

	save(t, dir, filepath.Base(paths[0]), part(0, 4))
	wantError(t, paths[0], "different splits")
	save(t, dir, filepath.Base(paths[2]), part(1, 3))
	wantError(t, paths[0], "not part 3 of 3")
	save(t, dir, filepath.Base(paths[2]), part(2, 3)[:170])
	wantError(t, paths[0], "00003-of-00003.gguf: the file is truncated")
	if err := os.Remove(paths[1]); err != nil {
		t.Fatal(err)
	}
	wantError(t, paths[0], "part 2 of 3 is missing")
}

func TestIsLaterPart(t *testing.T) {
	for path, want := range map[string]bool{
		"m.gguf":                       false,
		"m-00001-of-00003.gguf":        false,
		"m-00002-of-00003.gguf/m.gguf": false,
		"dir/m-00002-of-00003.gguf":    true,
		"m-00010-of-00012.GGUF":        true,
	} {
		if IsLaterPart(path) != want {
			t.Errorf("IsLaterPart(%q) is not %v", path, want)
		}
	}
}

func TestWriteRefusesBadInput(t *testing.T) {
	var file bytes.Buffer
	if Write(&file, []Field{{"key", 1}}, nil) == nil {
		t.Error("wrote an int, which has no GGUF type")
	}
	if Write(&file, nil, []Weights{{Name: "t", Shape: []int{2, 2}, Values: make([]float32, 3)}}) == nil {
		t.Error("wrote three values as a 2 by 2 tensor")
	}
	if file.Len() != 0 {
		t.Errorf("%d bytes were written", file.Len())
	}
}
