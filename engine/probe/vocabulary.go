package probe

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

const (
	unknownID = iota
	startID
	endID
	firstByteID
	// The tokenizer turns a space into "▁", which as bytes would cost three tokens.
	spaceID       = firstByteID + 256
	firstUnusedID = spaceID + 1
	vocabulary    = 320
)

// tokenByte gives the byte that the model writes with a token, if any.
func tokenByte(id int) (b byte, ok bool) {
	switch {
	case id == spaceID:
		return ' ', true
	case id < firstByteID || id > spaceID:
		return 0, false
	}
	b = byte(id - firstByteID)
	return b, b != ' '
}

func token(id int) (name string, kind int32) {
	switch {
	case id == unknownID:
		return "<unk>", gguf.TokenUnknown
	case id == startID:
		return "<s>", gguf.TokenControl
	case id == endID:
		return "</s>", gguf.TokenControl
	case id < spaceID:
		return fmt.Sprintf("<0x%02X>", id-firstByteID), gguf.TokenByte
	case id == spaceID:
		return "▁", gguf.TokenNormal
	}
	return fmt.Sprintf("<unused%d>", id-firstUnusedID), gguf.TokenControl
}

// wideVocabulary is past 2^17, and so past each smaller limit that a kernel's index may have.
const wideVocabulary = 1<<17 + 512

func (d design) vocabularySize() int {
	if d.wideVocabulary {
		return wideVocabulary
	}
	return vocabulary
}

// wideID moves every second token to the very end of the wide vocabulary, and strews the others over the rest.
func wideID(id int) int {
	switch {
	case id < firstByteID:
		return id
	case id%2 == 1:
		return wideVocabulary - id
	}
	return firstByteID + id*97%vocabulary*(1<<17/vocabulary)
}

// scatterRows gives a matrix with a row for each token those of the wide vocabulary. The spare ones are zero.
func scatterRows(w gguf.Weights) gguf.Weights {
	rows := map[int][]float32{}
	for id := range vocabulary {
		rows[wideID(id)] = w.Values[id*width:][:width]
	}
	w.Shape, w.Rows, w.Values = []int{wideVocabulary, width}, slices.Sorted(maps.Keys(rows)), nil
	for _, row := range w.Rows {
		w.Values = append(w.Values, rows[row]...)
	}
	return w
}

// Token returns the token with which a member writes an ASCII letter.
func Token(m *gguf.Model, letter byte) int {
	if len(m.Tokens) == wideVocabulary {
		return wideID(firstByteID + int(letter))
	}
	return firstByteID + int(letter)
}

func (d design) vocabularyFields() []gguf.Field {
	size := d.vocabularySize()
	names, kinds := make([]string, size), make([]int32, size)
	for id := range size {
		// The engine searches a prompt for each control token, which would take long with so many.
		names[id], kinds[id] = "<reserved"+strconv.Itoa(id)+">", gguf.TokenNormal
	}
	for id := range vocabulary {
		at := id
		if d.wideVocabulary {
			at = wideID(id)
		}
		names[at], kinds[at] = token(id)
	}
	return []gguf.Field{
		field("tokenizer.ggml.model", "llama"),
		field("tokenizer.ggml.tokens", names),
		field("tokenizer.ggml.scores", make([]float32, size)),
		field("tokenizer.ggml.token_type", kinds),
		number("tokenizer.ggml.unknown_token_id", unknownID),
		number("tokenizer.ggml.bos_token_id", startID),
		number("tokenizer.ggml.eos_token_id", endID),
		field("tokenizer.ggml.add_bos_token", true),
		field("tokenizer.ggml.add_space_prefix", false),
	}
}
