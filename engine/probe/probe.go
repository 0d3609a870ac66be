// Package probe writes a tiny language model whose right output is known.
//
// Its weights are set by formula, not trained. Given a prompt that ends with
// the start of an earlier passage, it continues that passage, one ASCII byte
// to a token. The first layer lets each position see the bytes before it; the
// last finds the earlier position that followed the same [Window] bytes, and
// copies its byte. Seeded random weights around that circuit carry every
// kernel's error into the log-probabilities without changing the text.
package probe

import (
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Window is how many bytes the probe looks back to find its place. Each run of
// Window bytes in a passage must have only one continuation in the prompt.
const Window = 5

// passThrough joins the messages' text and adds nothing, since the probe
// continues whatever the prompt ends with.
const passThrough = "{% for message in messages %}{{ message['content'] }}{% endfor %}"

// design holds the sizes in which probe models can differ.
type design struct {
	name        string
	layers      int // at least 2: the first looks back, the last matches
	heads       int // at least Window
	headSize    int // at least 64
	feedForward int
}

var standard = design{name: "llamaqual probe", layers: 2, heads: 6, headSize: 64, feedForward: 512}

// Write writes the probe as an F16 GGUF file of 3.5 MB, the same byte for byte
// on every platform.
func Write(w io.Writer) error {
	return gguf.Write(w, slices.Concat(standard.fields(), vocabularyFields()), standard.tensors())
}

// recitingQuants were seen to keep the answer after llama-quantize.
var recitingQuants = []string{
	"F32", "F16", "BF16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0",
	"Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K",
}

// KnowsAnswer reports whether the probe still recites at a quant, named as
// llama-quantize names it. At any other, a wrong recital proves nothing.
func KnowsAnswer(quant string) bool {
	return slices.Contains(recitingQuants, strings.ToUpper(quant))
}

func (d design) fields() []gguf.Field {
	const mostlyF16 = 1
	return []gguf.Field{
		field("general.architecture", "llama"),
		field("general.name", d.name),
		number("general.file_type", mostlyF16),
		number("llama.context_length", trainedContext),
		number("llama.embedding_length", width),
		number("llama.block_count", d.layers),
		number("llama.feed_forward_length", d.feedForward),
		number("llama.attention.head_count", d.heads),
		number("llama.attention.head_count_kv", d.heads),
		number("llama.attention.key_length", d.headSize),
		number("llama.attention.value_length", d.headSize),
		field("llama.attention.layer_norm_rms_epsilon", float32(1e-5)),
		number("llama.rope.dimension_count", d.headSize),
		field("llama.rope.freq_base", float32(ropeBase)),
		field("tokenizer.chat_template", passThrough),
	}
}

func field(key string, value any) gguf.Field { return gguf.Field{Key: key, Value: value} }

func number(key string, n int) gguf.Field { return field(key, uint32(n)) }

// Is reports whether a model is a probe, at any quant and under any file name.
func Is(m *gguf.Model) bool { return strings.HasPrefix(m.Name, standard.name) }
