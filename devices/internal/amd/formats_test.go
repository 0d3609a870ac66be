package amd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func fixture(t *testing.T, name string) any {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return decode(string(data))
}

func TestAMDSMIFormats(t *testing.T) {
	testkit.Equal(t, parseList(fixture(t, "amd-smi-list.json")), map[string]string{"0": "0000:0b:00.0", "1": "0000:2d:00.0"})
	want := card.Card{Name: "AMD Heron Graphics", Vendor: "AMD", DeviceID: 0x7abc, PCI: "0000:2d:00.0", Arch: "gfx1200", Driver: "6.14.5", MemoryBytes: 16304 << 20, PowerLimitW: 180}
	testkit.Equal(t, parseStatic(fixture(t, "amd-smi-static.json")), []card.Card{want})
	// It says THROTTLED far below its power limit, which does not count.
	testkit.Equal(t, parseMetric(entries(fixture(t, "amd-smi-metric.json"))[0], want), card.Reading{
		MemoryBytes: new(5120.0 * card.MiB), BusyPercent: new(88.0), PowerW: new(121.0), TempC: new(58.0), CoreMHz: new(2810.0), MemoryMHz: new(1124.0),
	})
}

func TestROCmSMIWithTheOldSpellings(t *testing.T) {
	doc := fixture(t, "rocm-smi-5.json")
	testkit.Equal(t, parseCards(doc), []card.Card{
		{Name: "Heron 10 [Heron X / Heron XT]", Vendor: "AMD", DeviceID: 0x7a01, PCI: "0000:1a:00.0", Driver: "6.1.9", MemoryBytes: 8e9, GTTBytes: 32e9, PowerLimitW: 175},
		{Name: "Heron 11", Vendor: "AMD", DeviceID: 0x7a02, PCI: "0000:e1:00.0", Driver: "6.1.9"},
	})
	testkit.Equal(t, parseReading(cardEntries(doc)[0], card.Card{}), card.Reading{
		MemoryBytes: new(3e9), BusyPercent: new(73.0), PowerW: new(92.0), TempC: new(39.0), CoreMHz: new(1700.0), MemoryMHz: new(875.0),
	})
	testkit.Equal(t, parseReading(cardEntries(doc)[1], card.Card{}), card.Reading{TempC: new(66.0)})
}

func TestROCmSMIWithAMisspeltTargetAndNoAddress(t *testing.T) {
	doc := fixture(t, "rocm-smi-6.json")
	testkit.Equal(t, parseCards(doc), []card.Card{{Name: "Heron 20 [Heron Pro]", Vendor: "AMD", DeviceID: 0x7b10, Arch: "gfx1102", MemoryBytes: 20e9}})
	// A zero is a reading, and a missing clock is none.
	testkit.Equal(t, parseReading(cardEntries(doc)[0], card.Card{}), card.Reading{
		MemoryBytes: new(27e6), BusyPercent: new(0.0), PowerW: new(11.5), TempC: new(31.0), CoreMHz: new(0.0),
	})
}

func TestROCmSMIWithNoCards(t *testing.T) {
	doc := fixture(t, "rocm-smi-no-cards.json")
	testkit.Equal(t, []any{len(parseCards(doc)), driverVersion(doc)}, []any{0, "6.14.5"})
}
