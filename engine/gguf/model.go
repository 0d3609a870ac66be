// Package gguf reads the headers of GGUF model files, cuts slices from them, and writes small ones.
//
// [Open] never reads tensor data, so it is as quick on a model of hundreds of
// gigabytes as on a small one.
package gguf

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Model is what a model's headers say. A field that they leave out is zero.
type Model struct {
	Files     []string // every part, in order
	Arch      string
	Name      string
	SizeLabel string // such as "8B"
	Quant     string // as llama-quantize names it, such as "Q4_K_M"; "TYPE57" after a tensor type with no name; or else ""

	Layers         int
	TrainedContext int
	Experts        int
	// ExpertsUsed is how many of them each token goes through.
	ExpertsUsed int
	// HeadSize is that of attention's keys. It is 0 where the layers differ in it.
	HeadSize int
	// Pooling is llama.cpp's number for how an embedder makes one vector of a text's, and 0 for none.
	Pooling int
	// CutFrom is the number of layers in the model that this is a [Slice] of, and 0 for a whole one.
	CutFrom int

	Template   string   // the chat template, in Jinja
	Tokens     []string // by id, as the vocabulary spells them
	TokenTypes []int32  // by id: [TokenNormal] and its siblings

	Tensors []Tensor // of all parts
	Params  int64    // the number of weights
	Bytes   int64    // the size of the tensors, without headers or padding

	endIDs, startIDs []int
	shapes           map[string][]int64
}

// Shape returns a tensor's sizes in ggml's order, with that of a row first, or nil if there is no such tensor.
func (m *Model) Shape(tensor string) []int64 { return m.shapes[tensor] }

// Generates reports whether the file is a whole model that writes text, and not a projector, a bare vocabulary, an embedder or a draft head.
func (m *Model) Generates() bool {
	return m.Layers > 0 && len(m.Tokens) > 0 && len(m.Tensors) > 0 && !strings.Contains(m.Arch, "bert") && !m.isDraftHead()
}

// Embeds reports whether the file is a model that gives vectors or scores.
func (m *Model) Embeds() bool {
	return m.Layers > 0 && len(m.Tensors) > 0 && (m.Pooling > 0 || strings.Contains(m.Arch, "bert"))
}

// Ranks reports whether it is one that scores documents against a query.
func (m *Model) Ranks() bool {
	const rankPooling = 4
	return m.Embeds() && (m.Pooling == rankPooling || slices.ContainsFunc(m.Tensors, func(t Tensor) bool { return strings.HasPrefix(t.Name, "cls.") }))
}

var draftArch = regexp.MustCompile(`^(eagle|dflash|dspark)|[-_](assistant|mtp|draft)$`)

// isDraftHead reports whether the file runs only beside its model. It has an architecture of its own, or the model's without the first layers.
func (m *Model) isDraftHead() bool {
	has := func(prefix string) bool {
		return slices.ContainsFunc(m.Tensors, func(t Tensor) bool { return strings.HasPrefix(t.Name, prefix) })
	}
	return draftArch.MatchString(m.Arch) || has("blk.") && !has("blk.0.")
}

// Tensor is one tensor's name and size on disk. For a fork's type, or one newer than
// this package, Bytes is the distance to the next tensor and so includes padding.
type Tensor struct {
	Name  string
	Bytes int64
	// Type is ggml's name for it, such as "q4_K", or empty for a newer one.
	Type string
}

// Open reads the headers of a model in GGUF version 2 or 3. A split model is
// opened by its first part, and all its parts are read. Open fails if a part
// is missing or is shorter than its header says.
//
// A file may have a header of 256 MiB, with 65,536 keys, 65,536 tensors and
// 2,097,152 tokens. A name may be 64 KiB long and a text value 16 MiB.
func Open(path string) (*Model, error) {
	first, err := readHeader(path)
	if err != nil {
		return nil, err
	}
	files, err := partPaths(path, first)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	parts := []*header{first}
	for i := 1; i < len(files); i++ {
		part, err := readHeader(files[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: part %d of %d is missing: %w", path, i+1, len(files), err)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return assemble(files, parts)
}

// assemble describes a model by the headers of its files, which must belong together.
func assemble(files []string, parts []*header) (*Model, error) {
	m := describe(parts[0])
	for i, part := range parts {
		if count := part.numbers["split.count"]; max(1, count) != len(files) || count > 1 && part.numbers["split.no"] != i {
			return nil, fmt.Errorf("%s: its header says that it is not part %d of %d", files[i], i+1, len(files))
		}
		m.add(files[i], part)
	}
	if want := parts[0].numbers["split.tensors.count"]; len(files) > 1 && want != 0 && want != len(m.Tensors) {
		return nil, fmt.Errorf("%s: the parts hold %d tensors where the first lists %d; they come from different splits", files[0], len(m.Tensors), want)
	}
	m.Quant = nameQuant(parts)
	return m, nil
}

func describe(h *header) *Model {
	arch := h.texts["general.architecture"]
	m := &Model{
		Arch:           arch,
		Name:           h.texts["general.name"],
		SizeLabel:      h.texts["general.size_label"],
		Layers:         h.numbers[arch+".block_count"],
		TrainedContext: h.numbers[arch+".context_length"],
		Experts:        h.numbers[arch+".expert_count"],
		ExpertsUsed:    h.numbers[arch+".expert_used_count"],
		Pooling:        h.numbers[arch+".pooling_type"],
		CutFrom:        h.numbers[cutFromKey],
		Template:       h.texts["tokenizer.chat_template"],
		Tokens:         h.tokens,
		TokenTypes:     h.tokenTypes,
		HeadSize:       h.numbers[arch+".attention.key_length"],
		shapes:         map[string][]int64{},
	}
	if heads := h.numbers[arch+".attention.head_count"]; m.HeadSize == 0 && heads > 0 {
		m.HeadSize = h.numbers[arch+".embedding_length"] / heads
	}
	for _, kind := range []string{"eos", "eot", "eom"} {
		if id, ok := h.numbers["tokenizer.ggml."+kind+"_token_id"]; ok {
			m.endIDs = append(m.endIDs, id)
		}
	}
	if id, ok := h.numbers["tokenizer.ggml.bos_token_id"]; ok && m.holds(id) {
		m.startIDs = []int{id}
	}
	return m
}

func (m *Model) add(path string, h *header) {
	m.Files = append(m.Files, path)
	for _, t := range h.tensors {
		m.Tensors, m.shapes[t.Name] = append(m.Tensors, t.Tensor), t.shape
		m.Params += t.elements
		m.Bytes += t.Bytes
	}
}

var partName = regexp.MustCompile(`(?s)^(.*)-(\d{5})(-of-(\d{5})\.(?i:gguf))$`)

// IsLaterPart reports whether path is named as a part of a split model other
// than the first, such as NAME-00002-of-00003.gguf. It does not read the file.
func IsLaterPart(path string) bool {
	name := partName.FindStringSubmatch(path)
	return name != nil && name[2] > "00001"
}

// partPaths lists a model's files. As in llama.cpp, the header decides whether
// there are more, and the name where they are.
func partPaths(path string, first *header) ([]string, error) {
	count := first.numbers["split.count"]
	if count <= 1 {
		return []string{path}, nil
	}
	if index := first.numbers["split.no"]; index != 0 {
		return nil, fmt.Errorf("this is part %d of %d; name the first part, which ends in -00001-of-%05d.gguf", index+1, count, count)
	}
	name := partName.FindStringSubmatch(path)
	if name != nil && name[2] == "00001" {
		if named, _ := strconv.Atoi(name[4]); named == count {
			paths := make([]string, count)
			for i := range paths {
				paths[i] = fmt.Sprintf("%s-%05d%s", name[1], i+1, name[3])
			}
			return paths, nil
		}
	}
	return nil, fmt.Errorf("this is the first of %d parts, so its name must end in -00001-of-%05d.gguf for the others to be found", count, count)
}
