package probe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// design describes a member of the family.
type design struct {
	name           string
	layers         int // the last matches, and the others look back
	heads, kvHeads int
	headSize       int // a multiple of 64
	feedForward    int
	experts        int    // an even number, of which each token uses half
	slidingWindow  int    // in gemma3 the sixth layer is the first to see everything, and in gpt-oss every second does
	architecture   string // llama if empty
	stream         int    // the ballast's width, which is more than the circuit's
	trueNorms      bool   // gives it a wide stream, and norms with an epsilon as small as a trained model's
	wideVocabulary bool   // scatters its tokens over more than 131,072 ids
	sparse         bool   // leaves the circuit's weights mostly zero, which the projector relies on
}

var standard = design{name: "probe", layers: 2, heads: 6, kvHeads: 6, headSize: 64, feedForward: 512, sparse: true}

// Each member after probe-head64 differs from an earlier one in one trait, so
// that a fault can be pinned on that trait.
var family = []design{
	standard,
	{name: "probe-head64", layers: 3, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256},
	{name: "probe-head128", layers: 3, heads: 4, kvHeads: 4, headSize: 128, feedForward: 256},
	{name: "probe-gqa128", layers: 3, heads: 8, kvHeads: 2, headSize: 128, feedForward: 256},
	{name: "probe-head256", layers: 6, heads: 2, kvHeads: 2, headSize: 256, feedForward: 256},
	{name: "probe-swa256", layers: 6, heads: 2, kvHeads: 2, headSize: 256, feedForward: 256, slidingWindow: 64, architecture: gemma3},
	{name: "probe-moe", layers: 3, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256, experts: 4},
	{name: "probe-deep", layers: 8, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256},
}

const (
	gemma3 = "gemma3"
	gptOSS = "gpt-oss"
	qwen35 = "qwen35"
	// deepseek2 has latent attention. Its headSize is that of each half of a query, one of which RoPE turns.
	deepseek2 = "deepseek2"
)

// Wide is the member with a large vocabulary.
const Wide = "probe-vocab"

// Each specialist has kernels that no other member runs.
var specialists = []design{
	{name: "probe-delta", layers: 6, heads: 4, kvHeads: 4, headSize: 128, feedForward: 256, architecture: qwen35},
	{name: "probe-sinks", layers: 4, heads: 8, kvHeads: 2, headSize: 64, feedForward: 256, experts: 4, slidingWindow: 64, architecture: gptOSS},
	{name: "probe-latent", layers: 2, heads: 16, kvHeads: 16, headSize: 64, feedForward: 256, architecture: deepseek2},
	{name: "probe-norm", layers: 3, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256, trueNorms: true},
	{name: Wide, layers: 3, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256, wideVocabulary: true},
}

// Specialist reports whether a member is there for kernels of its own, and not to differ from another in one trait.
func Specialist(name string) bool {
	return slices.ContainsFunc(specialists, func(d design) bool { return d.name == name })
}

// Like returns the member whose kernels are nearest to those of a model with this architecture, head size and number of experts.
func Like(architecture string, headSize, experts int) string {
	all := slices.Concat(family[1:], specialists)
	for _, alike := range []func(design) bool{
		func(d design) bool { return d.architecture != "" && strings.HasPrefix(architecture, d.architecture) },
		func(d design) bool { return d.experts > 0 && experts > 0 },
		func(d design) bool { return d.headSize == headSize },
	} {
		if i := slices.IndexFunc(all, alike); i >= 0 {
			return all[i].name
		}
	}
	return all[0].name
}

// Recurrent reports whether a member has layers that keep a state in place of a cache.
func Recurrent(name string) bool { return Traits(name)["attention"] == attentionKinds[qwen35] }

// Names lists the members of the family, with the plain "probe" first.
func Names() []string {
	var names []string
	for _, d := range slices.Concat(family, specialists) {
		names = append(names, d.name)
	}
	return names
}

func member(name string) (design, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return design{}, fmt.Errorf("no built-in model is named %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	return slices.Concat(family, specialists)[i], nil
}

// WriteNamed writes a member of the family as an F16 GGUF file, the same byte
// for byte on every platform.
func WriteNamed(w io.Writer, name string) error {
	d, err := member(name)
	if err != nil {
		return err
	}
	return d.write(w)
}

// Traits returns what sets a member apart, or nil for an unknown name. The keys are "head size", "attention"
// ("multi-head", "grouped-query", "sliding-window", "gated-delta", "sinks" or "latent"), "experts" ("0" for none),
// "layers", "norms" ("linear", "true" or "wide") and "vocabulary".
func Traits(name string) map[string]string {
	d, err := member(name)
	if err != nil {
		return nil
	}
	traits := map[string]string{
		"head size":  strconv.Itoa(d.headSize),
		"attention":  cmp.Or(attentionKinds[d.architecture], "multi-head"),
		"experts":    strconv.Itoa(d.experts),
		"layers":     strconv.Itoa(d.layers),
		"norms":      "linear",
		"vocabulary": strconv.Itoa(d.vocabularySize()),
	}
	switch {
	case d.architecture == "" && d.kvHeads < d.heads:
		traits["attention"] = "grouped-query"
	case d.architecture == deepseek2:
		traits["head size"] = strconv.Itoa(latentRank + d.headSize)
	case d.trueNorms:
		traits["norms"] = "wide"
	case d.sparse:
		traits["norms"] = "true"
	}
	return traits
}

var attentionKinds = map[string]string{gemma3: "sliding-window", qwen35: "gated-delta", gptOSS: "sinks", deepseek2: "latent"}

func (d design) gemma() bool { return d.architecture == gemma3 }

// headNorms reports whether queries and keys have a norm in place of a bias.
func (d design) headNorms() bool { return d.gemma() || d.architecture == qwen35 }

// splitPairs reports whether RoPE pairs each dimension with the one half a head on, and not with its neighbour.
func (d design) splitPairs() bool { return d.headNorms() || d.architecture == gptOSS }
