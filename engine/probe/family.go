package probe

import (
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
	experts        int  // an even number, of which each token uses half
	slidingWindow  int  // makes it a gemma3, whose sixth layer is the first to see everything
	sparse         bool // leaves the circuit's weights mostly zero, which the projector relies on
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
	{name: "probe-swa256", layers: 6, heads: 2, kvHeads: 2, headSize: 256, feedForward: 256, slidingWindow: 64},
	{name: "probe-moe", layers: 3, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256, experts: 4},
	{name: "probe-deep", layers: 8, heads: 4, kvHeads: 4, headSize: 64, feedForward: 256},
}

// Names lists the members of the family, with the plain "probe" first.
func Names() []string {
	var names []string
	for _, d := range family {
		names = append(names, d.name)
	}
	return names
}

func member(name string) (design, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return design{}, fmt.Errorf("no built-in model is named %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	return family[i], nil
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

// Traits returns what sets a member apart, or nil for an unknown name. The keys
// are "head size", "attention" ("multi-head", "grouped-query" or
// "sliding-window"), "experts" ("0" for none) and "layers".
func Traits(name string) map[string]string {
	d, err := member(name)
	if err != nil {
		return nil
	}
	kind := "multi-head"
	switch {
	case d.gemma():
		kind = "sliding-window"
	case d.kvHeads < d.heads:
		kind = "grouped-query"
	}
	return map[string]string{
		"head size": strconv.Itoa(d.headSize),
		"attention": kind,
		"experts":   strconv.Itoa(d.experts),
		"layers":    strconv.Itoa(d.layers),
	}
}

func (d design) gemma() bool { return d.slidingWindow > 0 }

func (d design) architecture() string {
	if d.gemma() {
		return "gemma3"
	}
	return "llama"
}
