package vulkan

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

var (
	//go:embed testdata/full.txt
	fullText string
	//go:embed testdata/summary.txt
	summaryText string
)

func TestFullTextAndSummary(t *testing.T) {
	const radv, llvmpipe = "Mesa 25.1.2 - a nightly package", "Mesa 25.1.2 (LLVM 19.1.0)"
	for text, want := range map[string][]card.Card{
		fullText: {{Name: "Kestrel 8", Vendor: "NVIDIA", DeviceID: 0x2a08, PCI: "0001:2b:10.2", Driver: "450.81.7", VulkanDriver: "NVIDIA 450.81.7", MemoryBytes: 8 << 30}},
		summaryText: {
			{Name: "Heron Graphics (RADV HERON)", Vendor: "AMD", DeviceID: 0x15aa, LikelyPCI: "0000:e3:00.0", Driver: radv, VulkanDriver: "radv " + radv, Integrated: true},
			// Only AMD's UUIDs hold an address, whatever this one looks like.
			{Name: "NVIDIA Kestrel 24", Vendor: "NVIDIA", DeviceID: 0x2a01, Driver: "590.12", VulkanDriver: "NVIDIA 590.12"},
			{Name: "llvmpipe (LLVM 19.1.0, 128 bits)", Vendor: "Mesa", Driver: llvmpipe, VulkanDriver: "llvmpipe " + llvmpipe, Software: true},
		},
	} {
		testkit.Equal(t, parse(text), want)
		testkit.Equal(t, parse(strings.NewReplacer("\n", "\r\n", "\t", "    ").Replace(text)), want)
	}
}
