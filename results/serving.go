package results

import (
	"math"
	"slices"
)

// Serving is what a cell's users saw, by llamaqual's clock and as vLLM's benchmark defines it.
type Serving struct {
	Users int `json:"users"`
	// Throughput is all generated tokens over the whole of a round, prompts included. UserTG is each user's speed after their first token.
	Throughput *Samples `json:"throughput"`
	UserTG     *Samples `json:"user_tg,omitempty"`
	// TTFT is the time to the first token, and ITL every gap between two pieces of a reply.
	TTFT *Latency `json:"ttft_ms,omitempty"`
	ITL  *Latency `json:"itl_ms,omitempty"`
}

// A Latency is the median and the 95th percentile of some times.
type Latency struct {
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
}

// LatencyOf interpolates between neighbours, as NumPy does. It is nil for no times.
func LatencyOf(times []float64) *Latency {
	if len(times) == 0 {
		return nil
	}
	times = slices.Sorted(slices.Values(times))
	at := func(share float64) float64 {
		below, part := math.Modf(share * float64(len(times)-1))
		low := times[int(below)]
		return low + part*(times[min(int(below)+1, len(times)-1)]-low)
	}
	return &Latency{Median: at(0.5), P95: at(0.95)}
}

// Speculation is how a cell fared at guessing tokens ahead.
type Speculation struct {
	// TG is its speed on free text, for which so many tokens were Drafted and Accepted.
	TG       *Samples `json:"tg,omitempty"`
	Drafted  int      `json:"drafted"`
	Accepted int      `json:"accepted"`
	// These count the same for its timed recitals, whose text is the same on every build.
	RecitalDrafted  int `json:"recital_drafted"`
	RecitalAccepted int `json:"recital_accepted"`
}
