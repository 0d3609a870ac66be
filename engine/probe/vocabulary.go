package probe

import (
	"fmt"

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

func vocabularyFields() []gguf.Field {
	names, kinds := make([]string, vocabulary), make([]int32, vocabulary)
	for id := range vocabulary {
		names[id], kinds[id] = token(id)
	}
	return []gguf.Field{
		field("tokenizer.ggml.model", "llama"),
		field("tokenizer.ggml.tokens", names),
		field("tokenizer.ggml.scores", make([]float32, vocabulary)),
		field("tokenizer.ggml.token_type", kinds),
		number("tokenizer.ggml.unknown_token_id", unknownID),
		number("tokenizer.ggml.bos_token_id", startID),
		number("tokenizer.ggml.eos_token_id", endID),
		field("tokenizer.ggml.add_bos_token", true),
		field("tokenizer.ggml.add_space_prefix", false),
	}
}
