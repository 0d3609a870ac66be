package amd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// ROCmSMI lists the GPUs that rocm-smi knows.
func ROCmSMI(ctx context.Context) ([]card.Card, error) {
	doc, err := query(ctx, "rocm-smi", "--showid", "--showproductname", "--showbus", "--showdriverversion",
		"--showmaxpower", "--showmeminfo", "vram", "gtt")
	if err != nil {
		return nil, err
	}
	cards, runtime := parseCards(doc), Runtime()
	for i := range cards {
		cards[i].Runtime = runtime
	}
	return cards, nil
}

// cardEntries returns the values of card0, card1, ... in that order.
func cardEntries(doc any) []any {
	object, _ := doc.(map[string]any)
	keys := slices.SortedFunc(maps.Keys(object), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	var list []any
	for _, key := range keys {
		if strings.HasPrefix(key, "card") {
			list = append(list, object[key])
		}
	}
	return list
}

// field reads the first of a key's spellings, which change between releases.
func field(gpu any, spellings ...string) string {
	for _, key := range spellings {
		if value := text(gpu, key); value != "" {
			return value
		}
	}
	return ""
}

func driverVersion(doc any) string { return text(doc, "system", "Driver version") }

func parseCards(doc any) []card.Card {
	var cards []card.Card
	for _, gpu := range cardEntries(doc) {
		number := func(key string) float64 { return card.OrZero(card.Number(text(gpu, key), 1)) }
		arch := mendTarget(text(gpu, "GFX Version"))
		cards = append(cards, card.Card{
			Name: field(gpu, "Card Series", "Card series", "Device Name"), Vendor: card.AMD,
			PCI: card.ParsePCI(text(gpu, "PCI Bus")), DeviceID: card.Hex(field(gpu, "Device ID", "GPU ID")),
			Arch: arch, Integrated: IsAPU(arch), Driver: driverVersion(doc),
			MemoryBytes: int64(number("VRAM Total Memory (B)")), GTTBytes: int64(number("GTT Total Memory (B)")),
			PowerLimitW: number("Max Graphics Package Power (W)"),
		})
	}
	return cards
}

func glanceROCmSMI(ctx context.Context, cards []card.Card, report card.Report) {
	// If it fails, there are no entries and the readings stay unknown.
	doc, _ := query(ctx, "rocm-smi", "--showbus", "--showtemp", "--showpower", "--showuse", "--showclocks", "--showmeminfo", "vram", "gtt")
	for _, gpu := range cardEntries(doc) {
		for _, c := range cards {
			if c.PCI == card.ParsePCI(text(gpu, "PCI Bus")) {
				report(c.PCI, parseReading(gpu, c))
			}
		}
	}
}

func parseReading(gpu any, c card.Card) card.Reading {
	number := func(spellings ...string) *float64 { return card.Number(field(gpu, spellings...), 1) }
	return card.Reading{
		MemoryBytes: MemoryInUse(number("VRAM Total Used Memory (B)"), number("GTT Total Used Memory (B)"), c.Integrated),
		BusyPercent: number("GPU use (%)"),
		PowerW:      number("Average Graphics Package Power (W)", "Current Socket Graphics Package Power (W)"),
		TempC:       number("Temperature (Sensor edge) (C)", "Temperature (Sensor junction) (C)"),
		CoreMHz:     number("sclk clock speed:"),
		MemoryMHz:   number("mclk clock speed:"),
	}
}
