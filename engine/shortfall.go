package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// heldShare allows for tensors that a backend cannot take, or that the engine leaves unread.
const heldShare = 0.8

// logStep is the 0.01 MiB to which the log rounds a buffer. Norms alone can be less.
const logStep = 1 << 20 / 100

// Shortfall says how the placement falls short of what the settings asked for, or returns "", as it does for an unknown one.
func (s *Server) Shortfall() string {
	if s.Placement == nil {
		return ""
	}
	return s.Placement.shortfall(s.settings, s.engine.layout(s.settings))
}

func (p *Placement) shortfall(s Settings, due layout) string {
	asked, counted := min(s.NGL, s.Model.Layers+1), p.Layers > 0
	if counted {
		asked = min(asked, p.Layers)
	}
	switch held := p.gpuBytes(); {
	case asked == 0:
		return ""
	case held == 0 && (!due.moves || due.bytes > logStep || p.Offloaded == 0):
		return fmt.Sprintf("%d layers were asked for on the GPU, and all weights are in system memory", asked)
	case counted && p.Offloaded < asked:
		return fmt.Sprintf("%d layers were asked for on the GPU, and %d went there", asked, p.Offloaded)
	case len(p.Devices) > 0 && len(p.Devices) < splitOver(s):
		return fmt.Sprintf("tensor_split = %s is for %d GPUs, and the engine opened %d", s.Options["tensor_split"], splitOver(s), len(p.Devices))
	case float64(held+logStep) < heldShare*float64(due.bytes):
		return fmt.Sprintf("the %d layers asked for hold %.1f MiB, and only %.1f MiB is on the GPU", asked, float64(due.bytes)/(1<<20), float64(held)/(1<<20))
	}
	return ""
}

// splitOver returns the number of GPUs that the tensor split needs. The engine ignores the shares of those that are missing.
func splitOver(s Settings) (gpus int) {
	for i, share := range strings.Split(s.Options["tensor_split"], ",") {
		if n, _ := strconv.ParseFloat(share, 64); n > 0 && s.Options["split_mode"] != "none" {
			gpus = i + 1
		}
	}
	return gpus
}

// Attention returns "gpu" or "cpu" for where the offloaded layers' attention runs, or "" if that is unknown or was the user's choice.
// Flash attention that a backend has no kernel for goes to the CPU in silence, and only shows as two more splits for each layer.
func (s *Server) Attention() string {
	due := s.engine.layout(s.settings)
	if s.Placement == nil || s.engine.dialect.batchSplits && (due.moves || s.settings.NGL <= s.settings.Model.Layers) {
		return ""
	}
	return s.Placement.attention(s.settings, due)
}

func (p *Placement) attention(s Settings, due layout) string {
	if p.Splits == 0 || due.attending == 0 || p.gpuBytes() == 0 || s.Options["no_kv_offload"] == "on" {
		return ""
	}
	// The CPU looks up the embeddings, and each GPU then takes its layers. Those of a tensor split work as one.
	stretches := max(1, len(p.Holders()))
	if slices.ContainsFunc(slices.Collect(maps.Keys(p.Buffers)), isShared) {
		stretches = 1
	}
	switch trips := (p.Splits - 1 - stretches) / 2; {
	case s.Options["split_mode"] == "graph" || s.Options["split_mode"] == "attn":
		return "" // These go from one GPU to the next within each layer.
	case trips < due.attending:
		return "gpu"
	case trips >= due.attending+due.trips && p.FlashAttn == "on":
		return "cpu"
	case trips == due.trips:
		return "gpu"
	}
	return ""
}
