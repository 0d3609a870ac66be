package gguf

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const cutFromKey = "llamaqual.cut_from_block_count"

// A Slice is a model's embeddings, first layers and head. It has the model's own shapes, types and
// vocabulary, loads in an unmodified engine, and talks nonsense.
type Slice struct {
	Whole *Model
	// Layers is the number that it keeps.
	Layers int

	parts []*part
}

// Cut reads the headers of a model's files, in order, and chooses its slice. The error is [Uncuttable] if it can have none.
func Cut(sources []Source) (_ *Slice, err error) {
	s := &Slice{}
	var names []string
	var headers []*header
	for _, source := range sources {
		p, err := readPart(source)
		if err != nil {
			return nil, err
		}
		s.parts, names, headers = append(s.parts, p), append(names, source.Name), append(headers, p.header)
	}
	if s.Whole, err = assemble(names, headers); err != nil {
		return nil, err
	}
	if err := s.checkCuttable(); err != nil {
		return nil, err
	}
	s.chooseLayers()
	return s, nil
}

// A stretch is tensors that follow each other in one part.
type stretch struct {
	*part
	tensors []tensorEntry
	extent
}

// stretches returns the slice's tensors, so that each stretch takes one read.
func (s *Slice) stretches() (all []stretch) {
	for _, p := range s.parts {
		for _, t := range p.tensors {
			if layer, _ := LayerOf(t.Name); layer >= s.Layers {
				continue
			}
			from := p.dataStart + t.offset
			if n := len(all); n == 0 || all[n-1].part != p || from != all[n-1].to+padding(all[n-1].to-all[n-1].from, defaultAlignment) {
				all = append(all, stretch{part: p, extent: extent{from: from}})
			}
			last := &all[len(all)-1]
			last.tensors, last.to = append(last.tensors, t), from+t.Bytes
		}
	}
	return all
}

// Bytes returns how much of the sources Write reads.
func (s *Slice) Bytes() (n int64) {
	for _, r := range s.stretches() {
		n += r.to - r.from
	}
	return n
}

// Write writes the slice as one GGUF file, reading only its own tensors.
func (s *Slice) Write(w io.Writer) error {
	stretches := s.stretches()
	if _, err := w.Write(s.header(stretches)); err != nil {
		return err
	}
	for _, r := range stretches {
		if err := r.Copy(w, r.from, r.to-r.from); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
		if _, err := w.Write(make([]byte, padding(r.to-r.from, defaultAlignment))); err != nil {
			return err
		}
	}
	return nil
}

func (s *Slice) header(stretches []stretch) encoder {
	var entries encoder
	tensors, offset := 0, int64(0)
	for _, r := range stretches {
		for _, t := range r.tensors {
			entries = append(entries, r.at(t.described)...)
			entries.count(int(offset))
			tensors, offset = tensors+1, offset+t.Bytes+padding(t.Bytes, defaultAlignment)
		}
	}
	fields := s.fields()
	head := encoder(magic)
	head.uint32(3)
	head.count(tensors)
	head.count(len(fields))
	head = slices.Concat(head, slices.Concat(fields...), entries)
	head.align()
	return head
}

// fields returns the slice's keys, each encoded with its value.
func (s *Slice) fields() (fields []encoder) {
	arch, first := s.Whole.Arch, s.parts[0]
	numbers := []Field{{arch + ".block_count", uint32(s.Layers)}, {cutFromKey, uint32(cmp.Or(s.Whole.CutFrom, s.Whole.Layers))}}
	if arch == "deepseek2" {
		// The engine knows the models that lack this key by their number of layers.
		numbers = append(numbers, Field{arch + ".attention.q_lora_rank", uint32(s.number("attention.q_lora_rank"))})
	}
	dropped := []string{"general.alignment", arch + ".nextn_predict_layers"}
	for _, f := range numbers {
		var e encoder
		e.text(f.Key)
		e.value(f.Value)
		fields, dropped = append(fields, e), append(dropped, f.Key)
	}
	for _, f := range first.fields {
		switch kind, values := s.perLayer(f); {
		case slices.Contains(dropped, f.key) || strings.HasPrefix(f.key, "split."):
		case values != nil:
			var e encoder
			e.text(f.key)
			encodeArray(&e, kind, values[:s.Layers], func(value []byte) { e = append(e, value...) })
			fields = append(fields, e)
		default:
			fields = append(fields, first.at(f.extent))
		}
	}
	return fields
}
