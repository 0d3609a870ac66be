// Package probe writes tiny language models whose right output is known.
//
// A probe's weights are set by formula, not trained. Given a prompt that ends with
// the start of an earlier passage, it continues that passage, one ASCII byte
// to a token. Early layers let each position see the bytes before it; the
// last finds the earlier position that followed the same [Window] bytes, and
// copies its byte. Seeded random weights around that circuit carry every
// kernel's error into the log-probabilities without changing the text.
//
// # The family
//
// The plain probe is little more than the circuit, and most of its weights are zero. The other members share most traits
// with a neighbour, so the set that fails points to the cause. They are built so that a slightly wrong kernel shows as
// drift:
//   - The residual stream is rotated, so the circuit's weights are dense and of about one size. That also lets it survive
//     low quants.
//   - The copied byte passes through every feed-forward block, experts included.
//   - In each layer some heads spread their attention at random, and so depend on the whole softmax and mask.
//   - The norms have a large epsilon, so they do not cancel an error of scale. Only probe and probe-norm test a norm's sum.
//   - The router picks one expert of each pair by a bit of the token, with no near ties.
//
// The chat template joins the messages' text and adds nothing; older builds need --jinja to use it. Tokens 260 to 319 are
// never written by a healthy engine. The context is 131,072 tokens, whose far end was checked only for the plain probe, by
// moving a short prompt's last tokens there.
//
// With the projector, a second head in the plain probe's last layer mixes the image into every later log-probability and
// leaves the recital alone. A blue image in place of a red one moves the top ten by 0.32 on average; two healthy CPU builds
// differ by under 0.003.
//
// # Quants
//
// The specialists are known to keep the answer at F16, Q8_0 and MXFP4_MOE. The others keep it at every quant of build 9222
// but Q1_0, and the plain probe loses it at IQ1, IQ2 and IQ3 too. The plain probe cannot be judged by drift with a q4_0
// cache (0.5 when healthy), or where it loses the answer (8.7 at IQ2_XXS). The IQ1 and IQ2 quants, IQ3_XXS, IQ3_XS, Q2_K_S
// and any new type are given an importance matrix.
//
// Each quant gives its main type to the feed-forward blocks, so --pure is not needed. Three names mislead: IQ2_S is mainly
// iq2_xs, IQ2_M is iq2_s, and MXFP4_MOE is q8_0 outside the experts. Nearly every quant keeps the output matrix as q6_K or
// q5_K, so a fault in those two fails many quants.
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
