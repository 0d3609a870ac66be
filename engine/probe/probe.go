// Package probe writes tiny language models whose right output is known.
//
// A probe's weights are set by formula, not trained. Given a prompt that ends with
// the start of an earlier passage, it continues that passage, one ASCII byte
// to a token. Early layers let each position see the bytes before it; the
// last finds the earlier position that followed the same [Window] bytes, and
// copies its byte. Seeded random weights around that circuit carry every
// kernel's error into the log-probabilities without changing the text.
package probe

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Window is how many bytes the probe looks back to find its place. Each run of
// Window bytes in a passage must have only one continuation in the prompt.
const Window = 5

// maker starts the name in every member's header.
const maker = "llamaqual "

// passThrough joins the messages' text and adds nothing, since the probe
// continues whatever the prompt ends with.
const passThrough = "{% for message in messages %}{{ message['content'] }}{% endfor %}"

func (d design) write(w io.Writer) error {
	return gguf.Write(w, slices.Concat(d.fields(), d.vocabularyFields()), d.tensors())
}

func (d design) fields() []gguf.Field {
	const mostlyF16, mostlyQ8 = 1, 7
	fileType := mostlyF16
	if d.stream > 0 {
		fileType = mostlyQ8
	}
	arch, epsilon := cmp.Or(d.architecture, "llama"), float32(normEpsilon)
	if d.sparse || d.trueNorms {
		epsilon = 1e-5
	}
	kvHeads, keySize, valueSize := d.kvHeads, d.headSize, d.headSize
	if arch == deepseek2 {
		kvHeads, keySize, valueSize = 1, latentRank+d.headSize, latentRank
	}
	fields := []gguf.Field{
		field("general.architecture", arch),
		field("general.name", maker+d.name),
		number("general.file_type", fileType),
		number(arch+".context_length", trainedContext),
		number(arch+".embedding_length", d.streamWidth()),
		number(arch+".block_count", d.layers),
		number(arch+".feed_forward_length", d.feedForward),
		number(arch+".attention.head_count", d.heads),
		number(arch+".attention.head_count_kv", kvHeads),
		number(arch+".attention.key_length", keySize),
		number(arch+".attention.value_length", valueSize),
		field(arch+".attention.layer_norm_rms_epsilon", epsilon),
		number(arch+".rope.dimension_count", d.headSize),
		field(arch+".rope.freq_base", float32(ropeBase)),
		field("tokenizer.chat_template", passThrough),
	}
	if d.slidingWindow > 0 {
		fields = append(fields, number(arch+".attention.sliding_window", d.slidingWindow))
	}
	if d.experts > 0 {
		fields = append(fields, number(arch+".expert_count", d.experts), number(arch+".expert_used_count", d.experts/2))
	}
	switch arch {
	case gptOSS:
		fields = append(fields, number(arch+".expert_feed_forward_length", d.feedForward))
	case qwen35:
		fields = append(fields, d.deltaFields()...)
	case deepseek2:
		fields = append(fields, d.latentFields()...)
	}
	return fields
}

func field(key string, value any) gguf.Field { return gguf.Field{Key: key, Value: value} }

func number(key string, n int) gguf.Field { return field(key, uint32(n)) }

// Is reports whether a model is one of the family, at any quant and under any file name.
func Is(m *gguf.Model) bool { return strings.HasPrefix(m.Name, maker+standard.name) }

// Recognize returns the name that [Is] knows if a server's model has the family's template and vocabulary, and else "".
func Recognize(template string, tokens int) string {
	if template == passThrough && tokens == vocabulary {
		return maker + standard.name
	}
	return ""
}
