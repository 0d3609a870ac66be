package nvidia

import (
	_ "embed"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

var (
	//go:embed testdata/query-gpu.csv
	wideQuery string
	//go:embed testdata/compute-apps-windows.csv
	windowsProcesses string
)

func TestColumnsAreFoundAmongTheirLookalikes(t *testing.T) {
	testkit.Equal(t, parseCards(wideQuery), []card.Card{
		{Name: "NVIDIA Kestrel 24", Vendor: "NVIDIA", DeviceID: 0x2a01, PCI: "0000:2b:00.0", Arch: "8.9", Driver: "590.12.01", MemoryBytes: 24000 << 20, PowerLimitW: 250},
		{Name: "NVIDIA Kestrel Mini", Vendor: "NVIDIA", DeviceID: 0x2a02, PCI: "0001:d4:00.0", Arch: "12.1", Driver: "590.12.01"},
	})
	readings := map[string]card.Reading{}
	for _, row := range rows(wideQuery) {
		pci, r := parseReading(row)
		readings[pci] = r
	}
	testkit.Equal(t, readings, map[string]card.Reading{
		"0000:2b:00.0": {
			MemoryBytes: new(9100.0 * card.MiB), BusyPercent: new(99.0), PowerW: new(248.75), TempC: new(71.0),
			CoreMHz: new(2415.0), MemoryMHz: new(9500.0), Throttled: []string{"power limit"},
		},
		"0001:d4:00.0": {BusyPercent: new(0.0), PowerW: new(4.2), TempC: new(35.0), CoreMHz: new(210.0)},
	})
}

func TestOnWindowsOnlyTheNameTellsAComputeProcess(t *testing.T) {
	var pids [][]int
	for _, row := range rows(windowsProcesses) {
		pci, r := parseProcess(row)
		testkit.Equal(t, pci, "0000:05:00.0")
		pids = append(pids, r.Processes)
	}
	testkit.Equal(t, pids, [][]int{nil, nil, nil, {400}})
}
