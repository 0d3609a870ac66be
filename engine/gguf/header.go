package gguf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"net/http"
	"os"
	"slices"
	"strings"
)

// header is the part of one file's header that a Model draws on.
type header struct {
	numbers    map[string]int // whole numbers from 0 to 2^31-1
	texts      map[string]string
	tokens     []string
	tokenTypes []int32
	tensors    []tensorEntry
	// fields says where each key lies in the file, and dataStart where the tensors begin.
	fields    []fieldEntry
	dataStart int64
}

// An extent is a range of a file's bytes.
type extent struct{ from, to int64 }

type fieldEntry struct {
	key string
	extent
}

type tensorEntry struct {
	Tensor
	shape    []int64
	kind     uint32
	elements int64
	offset   int64 // from the start of the data
	// described is where its name, shape and type lie in the header.
	described extent
}

// Far beyond any model, and small enough that sizes cannot overflow.
const (
	maxElements = 1 << 44
	maxOffset   = 1 << 56
)

var keptTexts = []string{"general.architecture", "general.name", "general.size_label", "tokenizer.chat_template"}

func readHeader(path string) (*header, error) {
	// Look first, because opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: this is a folder or a special file, not a GGUF file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h, err := parseHeader(newDecoder(f, info.Size()))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

func parseHeader(d *decoder) (*header, error) {
	start, err := d.r.Peek(int(min(512, d.size)))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(start, []byte(magic)) {
		return nil, notGGUF(start)
	}
	d.skip(int64(len(magic)))
	switch version := d.kind(); {
	case version == 2 || version == 3:
	case bits.ReverseBytes32(version) == 3:
		d.fail(errors.New("big-endian GGUF is not supported"))
	default:
		d.fail(fmt.Errorf("GGUF version %d is not supported, only 2 and 3", version))
	}
	tensors := d.count("the number of tensors", maxTensors)
	keys := d.count("the number of keys", maxKeys)

	h := &header{numbers: map[string]int{}, texts: map[string]string{}}
	for ; keys > 0 && d.err == nil; keys-- {
		h.readField(d)
	}
	for ; tensors > 0 && d.err == nil; tensors-- {
		h.tensors = append(h.tensors, readTensorEntry(d))
	}
	if d.err != nil {
		return nil, d.err
	}
	alignment := int64(cmp.Or(h.numbers["general.alignment"], defaultAlignment))
	h.dataStart = d.position + padding(d.position, alignment)
	return h, h.sizeTensors(h.dataStart, d.size, alignment)
}

// notGGUF names what a failed download tends to leave in a model's place.
func notGGUF(start []byte) error {
	switch {
	case len(start) == 0:
		return errors.New("the file is empty; download it again")
	case bytes.Contains(start, []byte("git-lfs.github.com/spec")):
		return errors.New("this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`")
	case strings.HasPrefix(http.DetectContentType(start), "text/html"):
		return errors.New("this is an HTML page, not the model; download from the file's direct link")
	}
	return fmt.Errorf("not a GGUF file: it starts with %q", start[:min(len(start), 32)])
}

func (h *header) readField(d *decoder) {
	from := d.position
	key := d.text(maxNameBytes)
	defer func() { h.fields = append(h.fields, fieldEntry{key, extent{from, d.position}}) }()
	switch kind := d.kind(); kind {
	case typeUint8, typeInt8, typeUint16, typeInt16, typeUint32, typeInt32, typeUint64, typeInt64:
		if n := d.unsigned(valueWidths[kind]); n <= math.MaxInt32 {
			h.numbers[key] = int(n)
		}
	case typeArray:
		h.readArray(d, key)
	default:
		if kind == typeString && slices.Contains(keptTexts, key) {
			h.texts[key] = d.text(maxTextBytes)
		} else {
			d.skipValues(kind, 1, 0)
		}
	}
}

func (h *header) readArray(d *decoder, key string) {
	switch kind := d.kind(); {
	case key == "tokenizer.ggml.tokens" && kind == typeString:
		h.tokens = readVocabulary(d, func() string { return d.text(maxNameBytes) })
	case key == "tokenizer.ggml.token_type" && (kind == typeInt32 || kind == typeUint32):
		h.tokenTypes = readVocabulary(d, func() int32 { return int32(d.unsigned(4)) })
	default:
		d.skipValues(kind, d.count("an array's length", maxHeaderBytes), 1)
	}
}

func readVocabulary[T any](d *decoder, next func() T) []T {
	var values []T
	for n := d.count("the number of tokens", maxTokens); n > 0 && d.err == nil; n-- {
		values = append(values, next())
	}
	return values
}

func readTensorEntry(d *decoder) tensorEntry {
	from := d.position
	t := tensorEntry{Tensor: Tensor{Name: d.text(maxNameBytes)}, elements: 1}
	dimensions := d.unsigned(4)
	if dimensions > maxDimensions {
		d.fail(fmt.Errorf("the header is damaged: a tensor has %d dimensions", dimensions))
		return t
	}
	for range dimensions {
		size := d.count("a tensor's dimension", maxElements/max(t.elements, 1))
		t.shape, t.elements = append(t.shape, size), t.elements*size
	}
	t.kind = d.kind()
	t.described = extent{from, d.position}
	t.offset = d.count("a tensor's offset", maxOffset)
	return t
}

// sizeTensors works out each tensor's size and checks that the file holds it.
func (h *header) sizeTensors(dataStart, fileSize, alignment int64) error {
	slices.SortStableFunc(h.tensors, func(a, b tensorEntry) int { return cmp.Compare(a.offset, b.offset) })
	foreign := h.foreignTypes(alignment)
	for i := range h.tensors {
		t := &h.tensors[i]
		last := i == len(h.tensors)-1
		room := fileSize - dataStart - t.offset
		if !last {
			room = h.tensors[i+1].offset - t.offset
		}
		if block, known := blocks[t.kind]; known && !foreign[t.kind] {
			t.Bytes, t.Type = t.elements/block.weights*block.bytes, block.name
		} else {
			t.Bytes, t.Type = max(room, min(t.elements, 1)), forkTypes[t.kind]
		}
		switch {
		case t.Bytes <= room:
		case last:
			return fmt.Errorf("the file is truncated: it has %d bytes and its tensors need %d; download it again", fileSize, dataStart+t.offset+t.Bytes)
		default:
			return fmt.Errorf("the header is damaged: tensor %.80q overlaps the next", t.Name)
		}
	}
	return nil
}

// foreignTypes returns the ids that mean another type in this file than in llama.cpp, since their tensors lie otherwise apart.
func (h *header) foreignTypes(alignment int64) map[uint32]bool {
	foreign := map[uint32]bool{}
	for i := 0; i+1 < len(h.tensors); i++ {
		t := h.tensors[i]
		if block, known := blocks[t.kind]; known && t.kind >= firstSharedType {
			if spare := h.tensors[i+1].offset - t.offset - t.elements/block.weights*block.bytes; spare < 0 || spare >= alignment {
				foreign[t.kind] = true
			}
		}
	}
	return foreign
}
