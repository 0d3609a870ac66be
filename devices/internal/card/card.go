// Package card holds what every probe reports, and the spellings they share.
package card

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Card is one probe's view of one GPU. An empty field is unknown.
type Card struct {
	Name, Vendor          string
	DeviceID              uint32 // the PCI device id: equal on cards of one model
	PCI                   string
	LikelyPCI             string // inferred, so it may not set two cards apart
	Arch, Driver, Runtime string
	MemoryBytes, GTTBytes int64
	PowerLimitW, MaxTempC float64
	VulkanDriver          string
	Software, Integrated  bool
}

// Absent is the error of a probe that has nothing to ask on this machine.
type Absent string

func (a Absent) Error() string { return string(a) }

// Reading is one look at a working GPU. A nil value is unknown.
type Reading struct {
	MemoryBytes, BusyPercent *float64
	PowerW, EnergyJ, TempC   *float64 // EnergyJ counts up from an arbitrary start
	CoreMHz, MemoryMHz       *float64
	Throttled                []string
	Processes                []int
}

// Report takes a reading of the GPU at a PCI address.
type Report func(pci string, r Reading)

// Reasons for throttling that several vendors share.
const (
	PowerLimit = "power limit"
	Thermal    = "thermal"
)

// MiB is the unit of memory in most tools.
const MiB = 1 << 20

var leadingNumber = regexp.MustCompile(`^\(?(\d+(?:\.\d+)?)`)

// Number reads "84.24 W" or "(500Mhz)" and multiplies it by scale. Every way
// that tools say "not available" gives nil.
func Number(text string, scale float64) *float64 {
	m := leadingNumber.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return nil
	}
	v, err := strconv.ParseFloat(m[1], 64)
	if err != nil || v*scale >= math.MaxInt64 { // drivers write all ones for "no sensor"
		return nil
	}
	return new(v * scale)
}

// OrZero suits the fields of Card, where zero means unknown.
func OrZero(v *float64) float64 {
	if v == nil {
		return 0
	}
	return *v
}

// Text returns a tool's value, or "" where it stands for "not available".
func Text(value string) string {
	value = strings.TrimSpace(value)
	if strings.HasPrefix(value, "N/A") || strings.HasPrefix(value, "[") || strings.HasPrefix(value, "Deprecated") {
		return ""
	}
	return value
}

// Hex reads an id such as "0x73df"; anything else gives 0.
func Hex(text string) uint32 {
	v, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"), 16, 32)
	if err != nil {
		return 0
	}
	return uint32(v)
}

// The suffix marks the virtual devices that llama.cpp can make of one CUDA card.
var pciAddress = regexp.MustCompile(`(?i)^(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})(?:\.([0-7]))?(?:-v\d+)?$`)

// ParsePCI respells a PCI address as 0000:0c:00.0, and gives "" for other text.
func ParsePCI(text string) string {
	m := pciAddress.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return ""
	}
	return PCI(Hex(m[1]), Hex(m[2]), Hex(m[3]), Hex(m[4]))
}

// PCI spells an address.
func PCI(domain, bus, device, function uint32) string {
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}
