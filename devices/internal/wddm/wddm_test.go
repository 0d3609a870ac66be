package wddm

import (
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func TestAdapters(t *testing.T) {
	var cards []card.Card
	for _, a := range []adapter{
		{`PCI\VEN_1002&DEV_1586&REV_C1\4&1`, "AMD Radeon(TM) 8060S Graphics", "32.0.1", "0000:c6:00.0", 96 << 30},
		{`PCI\VEN_10DE&DEV_2684\4&2`, "Microsoft Basic Display Adapter", "10.0.1", "", 0},
		{`PCI\VEN_1A03&DEV_2000\4&3`, "ASPEED Graphics Family", "9.0", "", 0},
		{`SWD\REMOTEDISPLAYENUM\1`, "Microsoft Remote Display Adapter", "10.0.1", "", 0},
	} {
		if c, ok := a.card(); ok {
			cards = append(cards, c)
		}
	}
	testkit.Equal(t, cards, []card.Card{
		{Name: "AMD Radeon(TM) 8060S Graphics", Vendor: "AMD", DeviceID: 0x1586, LikelyPCI: "0000:c6:00.0", Arch: "gfx1151", Driver: "32.0.1", MemoryBytes: 96 << 30, Integrated: true},
		{Vendor: "NVIDIA", DeviceID: 0x2684},
	})
}
