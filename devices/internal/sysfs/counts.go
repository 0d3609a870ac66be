package sysfs

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Counts reads a card's counters of errors, and those of the ports above it, where an error on its link may count alone.
func Counts(root fs.FS, pci string) card.Counts {
	counts, chain := card.Counts{}, portsOf(root, pci)
	for _, port := range chain {
		counts.Add(card.BusCorrected, card.Number(port.value("aer_dev_correctable", "TOTAL_ERR_COR"), 1))
		counts.Add(card.BusUncorrected, card.Number(port.value("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"), 1))
		counts.Add(card.BusUncorrected, card.Number(port.value("aer_dev_fatal", "TOTAL_ERR_FATAL"), 1))
	}
	dev := chain[0]
	if dev.text("power/runtime_status") == "suspended" { // the driver's own files would wake it
		return counts
	}
	counts.Add(card.Replays, dev.number("pcie_replay_count", 1))
	ras := dev.sub("ras")
	for _, block := range ras.children() {
		if strings.HasSuffix(block.name(), "_err_count") {
			counts.Add(card.MemoryUncorrected, card.Number(ras.value(block.name(), "ue:"), 1))
			counts.Add(card.MemoryCorrected, card.Number(ras.value(block.name(), "ce:"), 1))
		}
	}
	if pages, err := fs.ReadFile(root, path.Join(ras.path, "gpu_vram_bad_pages")); err == nil {
		counts[card.Retired] = int64(strings.Count(string(pages), "\n"))
	}
	return counts
}

// HostCounts reads the counters of the machine's own memory, which has them only with ECC.
func HostCounts(root fs.FS) card.Counts {
	counts := card.Counts{}
	for _, controller := range (folder{root, "sys/devices/system/edac/mc"}).children() {
		counts.Add(card.MemoryCorrected, controller.number("ce_count", 1))
		counts.Add(card.MemoryUncorrected, controller.number("ue_count", 1))
	}
	return counts
}

// portsOf returns a device, and then the bridges and ports above it.
func portsOf(root fs.FS, pci string) []folder {
	chain := []folder{{root, path.Join(pciDevices, pci)}}
	target, _ := fs.ReadLink(root, chain[0].path) // Without it, only the device is read.
	for dir := path.Dir(path.Join(pciDevices, target)); target != "" && card.ParsePCI(path.Base(dir)) != ""; dir = path.Dir(dir) {
		chain = append(chain, folder{root, dir})
	}
	return chain
}

// radeonVendor is that of AMD's cards. Its processors' ports have another.
const radeonVendor = "0x1002"

// transferRates are those of the PCIe generations, in GT/s.
var transferRates = []float64{2.5, 5, 8, 16, 32, 64}

// ReadLink returns the card's link to its slot.
func ReadLink(root fs.FS, pci string) card.Link {
	chain := portsOf(root, pci)
	// A Radeon sits behind a switch of its own, and reports the link to that.
	for len(chain) > 2 && chain[1].text("vendor") == radeonVendor {
		chain = chain[1:]
	}
	width := func(f folder, name string) int { return int(card.OrZero(f.number(name+"_link_width", 1))) }
	generation := func(f folder, name string) int {
		return 1 + slices.Index(transferRates, card.OrZero(f.number(name+"_link_speed", 1)))
	}
	dev, slot := chain[0], chain[min(1, len(chain)-1)]
	most := func(read func(folder, string) int) int {
		return min(read(dev, "max"), cmp.Or(read(slot, "max"), read(dev, "max")))
	}
	// The kernel gives a width of 255 or 63 where there is no real link.
	if l := (card.Link{Width: width(dev, "current"), Generation: generation(dev, "current"), MaxWidth: most(width), MaxGeneration: most(generation)}); max(l.Width, l.MaxWidth) <= 32 {
		return l
	}
	return card.Link{}
}
