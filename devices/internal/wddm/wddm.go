// Package wddm reads GPUs of any vendor from Windows itself.
package wddm

import (
	"regexp"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// adapter is a display adapter as the device manager and its registry key describe it.
type adapter struct {
	instanceID, name, driver, pci string
	memoryBytes                   int64
}

var pciIDs = regexp.MustCompile(`(?i)^PCI\\VEN_([0-9A-F]{4})&DEV_([0-9A-F]{4})`)

// card reports false for remote desktops, virtual screens and console chips.
func (a adapter) card() (card.Card, bool) {
	m := pciIDs.FindStringSubmatch(a.instanceID)
	if m == nil || !card.IsGPU(card.Hex(m[1]), card.Hex(m[2])) {
		return card.Card{}, false
	}
	// Windows does not give the PCI domain, so the address is not certain.
	c := card.Card{Vendor: card.Vendor(card.Hex(m[1])), DeviceID: card.Hex(m[2]), LikelyPCI: a.pci}
	if !card.IsSoftware(a.name) { // a card without its driver runs as Microsoft's basic adapter
		c.Name, c.Driver, c.MemoryBytes = a.name, a.driver, a.memoryBytes
	}
	const strixHalo = 0x1586
	if c.Vendor == card.AMD && c.DeviceID == strixHalo {
		c.Arch, c.Integrated = "gfx1151", true
	}
	return c, true
}
