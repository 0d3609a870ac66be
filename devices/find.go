package devices

import (
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Find returns the GPU that an engine's device stands for: the one at that PCI
// address, in any spelling, or else the only one that goes by that description.
func (inv Inventory) Find(description, pci string) (GPU, bool) {
	pci = card.ParsePCI(pci)
	var named []GPU
	for _, g := range inv.Devices {
		if pci != "" && g.PCI == pci {
			return g, true
		}
		elsewhere := pci != "" && g.PCI != ""
		if !elsewhere && g.goesBy(description) {
			named = append(named, g)
		}
	}
	if len(named) != 1 {
		return GPU{}, false
	}
	return named[0], true
}

// Named returns all the GPUs that go by a description.
func (inv Inventory) Named(description string) []GPU {
	return slices.DeleteFunc(slices.Clone(inv.Devices), func(g GPU) bool { return !g.goesBy(description) })
}

func (g GPU) goesBy(description string) bool {
	same := func(name string) bool { return card.SameName(name, description) }
	return same(g.Name) || slices.ContainsFunc(g.OtherNames, same)
}

// IsSoftware reports whether a device of this description renders on the CPU.
func IsSoftware(description string) bool { return card.IsSoftware(description) }

// HardwareFor returns the hardware GPUs that a llama.cpp backend, such as
// "CUDA", "ROCm", "Vulkan", "SYCL" or "Metal", could drive.
func (inv Inventory) HardwareFor(backend string) []GPU {
	var gpus []GPU
	for _, g := range inv.Devices {
		if !g.Software && drives(backend, g.Vendor) {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

func drives(backend, vendor string) bool {
	switch strings.ToLower(backend) {
	case "cuda":
		return vendor == card.NVIDIA
	case "rocm", "hip":
		return vendor == card.AMD
	case "sycl":
		return vendor == card.Intel
	case "metal", "mtl":
		return vendor == card.Apple
	case "opencl": // llama.cpp's OpenCL backend turns down all other GPUs
		return vendor == card.Qualcomm || vendor == card.Intel
	case "vulkan":
		return true
	}
	return false
}
