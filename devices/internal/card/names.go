package card

import (
	"regexp"
	"slices"
	"strings"
)

// Makers of GPUs.
const (
	NVIDIA   = "NVIDIA"
	AMD      = "AMD"
	Intel    = "Intel"
	Apple    = "Apple"
	Qualcomm = "Qualcomm"
)

var vendors = map[uint32]string{
	0x10de: NVIDIA, 0x1002: AMD, 0x8086: Intel, 0x106b: Apple, 0x5143: Qualcomm, 0x17cb: Qualcomm, 0x4d4f4351: Qualcomm,
	0x13b5: "Arm", 0x1010: "Imagination", 0x14e4: "Broadcom", 0x1ed5: "Moore Threads", 0x10005: "Mesa",
}

// Vendor names the maker with this PCI or Vulkan id, or gives "".
func Vendor(id uint32) string { return vendors[id] }

// IsGPU reports whether a PCI display adapter can compute. The console chips of
// servers (ASPEED, Matrox, old ATI parts) and the adapters of hypervisors cannot.
func IsGPU(vendor, device uint32) bool {
	const es1000, rageXL = 0x515e, 0x4752
	if Vendor(vendor) == AMD {
		return device != es1000 && device != rageXL
	}
	return Vendor(vendor) != ""
}

var software = regexp.MustCompile(`(?i)llvmpipe|lavapipe|softpipe|swiftshader|microsoft basic (render|display)|software (rasterizer|renderer|adapter)`)

// IsSoftware reports whether a device of this name renders on the CPU.
func IsSoftware(name string) bool { return software.MatchString(name) }

var (
	wrapped   = regexp.MustCompile(`^(?:Microsoft Direct3D12|Virtio-GPU Venus) \((.*)\)$`)
	bracketed = regexp.MustCompile(`\([^()]*\)`)
)

// SameName reports whether two drivers' names are for one model of GPU, as
// "AMD Radeon(TM) 8060S Graphics" and "Radeon 8060S Graphics (RADV STRIX_HALO)" are.
func SameName(a, b string) bool {
	if IsSoftware(a) || IsSoftware(b) {
		// Here the brackets hold the version, which is all that sets two apart.
		return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
	}
	words := modelWords(a)
	return len(words) > 0 && slices.Equal(words, modelWords(b))
}

func modelWords(name string) []string {
	name = wrapped.ReplaceAllString(strings.TrimSpace(name), "$1")
	words := strings.Fields(strings.ToLower(bracketed.ReplaceAllString(name, " ")))
	return slices.DeleteFunc(words, func(w string) bool { return w == "amd" || w == "nvidia" || w == "intel" })
}

// Vagueness ranks names for display: 0 for a model's name, 1 for a PCI database
// entry that may cover several models, 2 for a name that fits any card.
func Vagueness(name string) int {
	switch {
	case strings.HasPrefix(name, "0x"), SameName(name, "Radeon Graphics"):
		return 2
	case strings.Contains(name, "["):
		return 1
	}
	return 0
}
