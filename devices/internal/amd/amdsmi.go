package amd

import (
	"cmp"
	"context"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// SMI lists the GPUs that amd-smi knows.
func SMI(ctx context.Context) ([]card.Card, error) {
	doc, err := query(ctx, "amd-smi", "static")
	if err != nil {
		return nil, err
	}
	cards, runtime := parseStatic(doc), Runtime()
	if runtime == "" && len(cards) > 0 {
		version, _ := query(ctx, "amd-smi", "version") // if it fails, the version stays unknown
		for _, entry := range entries(version) {
			runtime = runtimeOf(text(entry, "rocm_version"))
		}
	}
	for i := range cards {
		cards[i].Runtime = runtime
	}
	return cards, nil
}

// entries accepts the three shapes that amd-smi has had: a bare object, an
// array, and an array under "gpu_data".
func entries(doc any) []any {
	if wrapped := at(doc, "gpu_data"); wrapped != nil {
		doc = wrapped
	}
	if list, ok := doc.([]any); ok {
		return list
	}
	return []any{doc}
}

func parseStatic(doc any) []card.Card {
	var cards []card.Card
	for _, gpu := range entries(doc) {
		if text(gpu, "gpu") == "" {
			continue
		}
		arch := mendTarget(text(gpu, "asic", "target_graphics_version"))
		limit := cmp.Or(text(gpu, "limit", "ppt0", "socket_power_limit"), text(gpu, "limit", "socket_power"))
		cards = append(cards, card.Card{
			Name: text(gpu, "asic", "market_name"), Vendor: card.AMD, Arch: arch, Integrated: IsAPU(arch),
			PCI: card.ParsePCI(text(gpu, "bus", "bdf")), DeviceID: card.Hex(text(gpu, "asic", "device_id")),
			Driver:      text(gpu, "driver", "version"),
			MemoryBytes: int64(card.OrZero(card.Number(text(gpu, "vram", "size"), card.MiB))),
			PowerLimitW: card.OrZero(card.Number(limit, 1)),
		})
	}
	return cards
}

func glanceAMDSMI(ctx context.Context, cards []card.Card, report card.Report) error {
	list, err := query(ctx, "amd-smi", "list")
	if err != nil {
		return err
	}
	metrics, err := query(ctx, "amd-smi", "metric")
	if err != nil {
		return err
	}
	addresses := parseList(list)
	for _, gpu := range entries(metrics) {
		for _, c := range cards {
			if c.PCI == addresses[text(gpu, "gpu")] {
				report(c.PCI, parseMetric(gpu, c))
			}
		}
	}
	return nil
}

// parseList maps amd-smi's GPU numbers to PCI addresses.
func parseList(doc any) map[string]string {
	addresses := map[string]string{}
	for _, gpu := range entries(doc) {
		addresses[text(gpu, "gpu")] = card.ParsePCI(text(gpu, "bdf"))
	}
	return addresses
}

func parseMetric(gpu any, c card.Card) card.Reading {
	number := func(scale float64, path ...string) *float64 { return card.Number(text(gpu, path...), scale) }
	r := card.Reading{
		MemoryBytes: MemoryInUse(number(card.MiB, "mem_usage", "used_vram"), number(card.MiB, "mem_usage", "used_gtt"), c.Integrated),
		BusyPercent: number(1, "usage", "gfx_activity"),
		PowerW:      cmp.Or(number(1, "power", "socket_power"), number(1, "power", "average_socket_power"), number(1, "power", "current_power")),
		TempC:       cmp.Or(number(1, "temperature", "edge"), number(1, "temperature", "hotspot")),
		CoreMHz:     number(1, "clock", "gfx_0", "clk"),
		MemoryMHz:   number(1, "clock", "mem_0", "clk"),
	}
	if text(gpu, "power", "throttle_status") == "THROTTLED" && NearLimit(r.PowerW, c.PowerLimitW) {
		r.Throttled = []string{card.PowerLimit}
	}
	return r
}
