package devices

import (
	"math/rand/v2"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func workstation() Inventory {
	return Inventory{Devices: merge([][]card.Card{
		{{Name: "NVIDIA L4", Vendor: "NVIDIA", PCI: "0000:02:00.0", Driver: "580.1"}, {Name: "NVIDIA L4", Vendor: "NVIDIA", PCI: "0000:01:00.0", Driver: "580.1"}},
		{{Name: "AMD Radeon Graphics", Vendor: "AMD", DeviceID: 0x1586, PCI: "0000:c6:00.0", Arch: "gfx1151", MemoryBytes: 512, GTTBytes: 9000, Driver: "6.18"}},
		{
			{Name: "llvmpipe (LLVM 15)", Vendor: "Mesa", Software: true},
			{Name: "Radeon 8060S (RADV)", Vendor: "AMD", DeviceID: 0x1586, LikelyPCI: "0000:c6:00.0", VulkanDriver: "radv 26", Driver: "26", MemoryBytes: 6000, Integrated: true},
			{Name: "Radeon 8060S (RADV)", Vendor: "AMD", DeviceID: 0x1586, LikelyPCI: "0000:55:00.0", VulkanDriver: "AMDVLK 2025"},
			{Name: "L4", Vendor: "NVIDIA", VulkanDriver: "NVIDIA 580.1"},
			{Name: "L4", Vendor: "NVIDIA", VulkanDriver: "NVIDIA 580.1"},
			{Name: "Arc B580", Vendor: "Intel"},
		},
	})}
}

func TestOneRowForEachCard(t *testing.T) {
	l4 := func(pci string) GPU {
		return GPU{Name: "NVIDIA L4", Vendor: "NVIDIA", PCI: pci, Driver: "580.1", VulkanDrivers: []string{"NVIDIA 580.1"}, OtherNames: []string{"L4"}}
	}
	testkit.Equal(t, workstation().Devices, []GPU{
		l4("0000:01:00.0"), l4("0000:02:00.0"),
		{
			Name: "Radeon 8060S (RADV)", Vendor: "AMD", PCI: "0000:c6:00.0", Arch: "gfx1151", MemoryBytes: 512, GTTBytes: 9000, Driver: "6.18",
			VulkanDrivers: []string{"AMDVLK 2025", "radv 26"}, OtherNames: []string{"AMD Radeon Graphics"}, Integrated: true,
		},
		{Name: "Arc B580", Vendor: "Intel"},
		{Name: "llvmpipe (LLVM 15)", Vendor: "Mesa", Software: true},
	})
}

func TestAnyProbesInAnyOrderCountTheCardsRight(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		models := make([]uint32, 1+random.IntN(6))
		for i := range models {
			models[i] = 1 + random.Uint32N(2)
		}
		found := make([][]card.Card, 1+random.IntN(4))
		for probe := range found {
			style := random.IntN(3)
			for _, i := range random.Perm(len(models)) {
				c := card.Card{Name: "AMD Radeon Graphics", Vendor: "AMD", DeviceID: models[i]}
				switch pci := card.PCI(0, uint32(i), 0, 0); style {
				case 0:
					c.PCI = pci
				case 1:
					c.LikelyPCI = pci
				}
				found[probe] = append(found[probe], c)
			}
		}
		if got := merge(found); len(got) != len(models) {
			t.Fatalf("%d rows for %d cards: %+v", len(got), len(models), found)
		}
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct{ description, pci, want string }{
		{"anything", "00000000:02:00.0", "NVIDIA L4 0000:02:00.0"},
		{"NVIDIA L4", "", ""},
		{"AMD Radeon Graphics", "unknown id", "Radeon 8060S (RADV) 0000:c6:00.0"},
		{"AMD Radeon Graphics", "0000:09:00.0", ""},
		{"Intel(R) Arc(TM) B580", "0000:09:00.0", "Arc B580 "},
		{"llvmpipe (LLVM 15)", "", "llvmpipe (LLVM 15) "},
		{"llvmpipe (LLVM 20)", "", ""},
	} {
		got := ""
		if g, ok := workstation().Find(c.description, c.pci); ok {
			got = g.Name + " " + g.PCI
		}
		testkit.Equal(t, got, c.want)
	}
}

func TestHardwareFor(t *testing.T) {
	got := map[string]int{}
	want := map[string]int{"CUDA": 2, "ROCm": 1, "Vulkan": 4, "SYCL": 1, "Metal": 0, "BLAS": 0, "RPC": 0}
	for backend := range want {
		got[backend] = len(workstation().HardwareFor(backend))
	}
	testkit.Equal(t, got, want)
}

func TestIsSoftware(t *testing.T) {
	for name, want := range map[string]bool{
		"SwiftShader Device (Subzero)": true, "Microsoft Direct3D12 (Microsoft Basic Render Driver)": true, "llvmpipe (LLVM 15.0.6, 256 bits)": true,
		"Microsoft Direct3D12 (NVIDIA RTX A6000)": false, "AMD Radeon RX 6800 (radeonsi, navi21, LLVM 15.0.6)": false,
	} {
		if IsSoftware(name) != want {
			t.Errorf("IsSoftware(%q) is not %v", name, want)
		}
	}
}
