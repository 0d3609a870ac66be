// Package bandwidth relates generation speed to the memory's bandwidth. Generating a token
// reads the weights once, so their size times the speed cannot pass it.
package bandwidth

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// longestContext is how deep a token may lie before the cache, which is not counted, is a fair part of what is read.
const longestContext = 4096

// Share returns the share of the bandwidth that a cell's generation takes, or 0 if that is unknown.
func Share(run *results.Run, c *results.Cell) float64 {
	if c.TG == nil || !c.SpeedCounts() || c.Depth+c.Prompt > longestContext || !readsOncePerToken(c) {
		return 0
	}
	build := slices.IndexFunc(run.Builds, func(b results.Build) bool { return b.Name == c.Build })
	model := slices.IndexFunc(run.Models, func(m results.Model) bool { return m.Name == c.Model && m.Quant == c.Quant })
	if build < 0 || model < 0 {
		return 0
	}
	peak := run.Bandwidth
	if peak == 0 && onGPUAlone(c, run.Models[model]) {
		peak = ofStack(run.Builds[build].Stack)
	}
	if peak == 0 {
		return 0
	}
	return c.TG.Median * float64(tokenBytes(run.Models[model], run.Imported)) / peak
}

func setting(c *results.Cell, name string) string {
	if c.Engine == nil {
		return c.Settings[name]
	}
	return cmp.Or(c.Settings[name], c.Engine.Options[name])
}

// readsOncePerToken is false where one pass over the weights serves several tokens.
func readsOncePerToken(c *results.Cell) bool {
	return cmp.Or(c.Settings["users"], "1") == "1" && c.Speculation == nil && c.Soak == nil && cmp.Or(c.Settings["spec"], "none") == "none"
}

func onGPUAlone(c *results.Cell, m results.Model) bool {
	all := c.NGL < 0 || c.NGL >= 99 || m.Layers > 0 && c.NGL >= m.Layers
	return all && cmp.Or(setting(c, "override_tensor"), "none") == "none" && setting(c, "device") != "none"
}

var (
	// These architectures have no experts, unless the size in the type says so. Mixtral is a llama too.
	dense     = regexp.MustCompile(`^(?:llama|qwen|qwen2|qwen2vl|qwen3|qwen3vl|qwen35|gemma[234]?|phi[23]|mistral3|glm4|command-r|cohere2|olmo2?|granite|falcon|starcoder2?|smollm3|seed_oss|exaone4?) ([\d.]+)([BM])(?: |$)`)
	sizeUnits = map[string]float64{"B": 1e9, "M": 1e6}
)

// tokenBytes takes an imported model's whole size, if its type shows that every token reads all of it.
func tokenBytes(m results.Model, imported bool) int64 {
	found := dense.FindStringSubmatch(m.Type)
	if !imported || found == nil || strings.Contains(m.Type, "MoE") {
		return m.TokenBytes
	}
	size, _ := strconv.ParseFloat(found[1], 64)
	if float64(m.Params) > 1.5*size*sizeUnits[found[2]] {
		return 0
	}
	return m.Bytes
}
