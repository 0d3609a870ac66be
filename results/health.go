package results

import "slices"

// Health is what the counters of errors of one GPU, or of the machine's memory, said over a span of time.
type Health struct {
	Name    string  `json:"name"`
	PCI     string  `json:"pci,omitempty"`
	Seconds float64 `json:"seconds"`
	// Before has each counter that could be read at the start, and Rise those that rose.
	Before map[string]int64 `json:"before,omitempty"`
	Rise   map[string]int64 `json:"rise,omitempty"`
	Xids   []int            `json:"xids,omitempty"`
	// The best PCIe link that was seen, and the most that card and slot allow.
	Width         int `json:"link_width,omitempty"`
	Generation    int `json:"link_generation,omitempty"`
	MaxWidth      int `json:"max_link_width,omitempty"`
	MaxGeneration int `json:"max_link_generation,omitempty"`
}

// Extend adds the span that followed.
func (h *Health) Extend(next Health) {
	h.Seconds += next.Seconds
	for counter, n := range next.Rise {
		if h.Rise == nil {
			h.Rise = map[string]int64{}
		}
		h.Rise[counter] += n
	}
	h.Xids = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Xids, next.Xids))))
	h.Width, h.Generation = max(h.Width, next.Width), max(h.Generation, next.Generation)
	h.MaxWidth, h.MaxGeneration = max(h.MaxWidth, next.MaxWidth), max(h.MaxGeneration, next.MaxGeneration)
}
