package sysfs

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"path"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/amd"
	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Sensors reads one working card.
type Sensors struct {
	top, dev, hwmon folder
	node            kfdNode
	integrated      bool
	residency       []uint32 // an APU's throttle counters at the reading before
}

// Open finds a card's sensors, and reports whether it has any.
func Open(root fs.FS, c card.Card) (*Sensors, bool) {
	top := folder{root, "."}
	dev := top.sub(pciDevices, c.PCI)
	s := &Sensors{top: top, dev: dev, hwmon: hwmon(dev), node: kfdNodes(top)[c.PCI], integrated: c.Integrated}
	return s, s.hwmon.text("name") != "" || dev.text("mem_info_vram_total") != ""
}

func hwmon(dev folder) folder {
	if chips := dev.sub("hwmon").children(); len(chips) > 0 {
		return chips[0]
	}
	return dev.sub("hwmon")
}

// Read takes one reading.
func (s *Sensors) Read() card.Reading {
	if s.dev.text("power/runtime_status") == "suspended" { // reading would wake it
		return card.Reading{}
	}
	r := card.Reading{
		MemoryBytes: amd.MemoryInUse(s.dev.number("mem_info_vram_used", 1), s.dev.number("mem_info_gtt_used", 1), s.integrated),
		BusyPercent: s.dev.number("gpu_busy_percent", 1),
		PowerW:      cmp.Or(s.hwmon.number("power1_average", 1e-6), s.hwmon.number("power1_input", 1e-6)),
		EnergyJ:     s.hwmon.number("energy1_input", 1e-6),
		TempC:       cmp.Or(s.hwmon.number("temp1_input", 1e-3), s.hwmon.number("temp2_input", 1e-3)),
		CoreMHz:     s.clock("freq1_input", "pp_dpm_sclk"),
		MemoryMHz:   s.clock("freq2_input", "pp_dpm_mclk"),
		Processes:   s.node.processes(s.top),
	}
	r.Throttled = s.throttling(r.PowerW)
	return r
}

// clock falls back on the table of levels, whose current line reads "1: 2100Mhz *".
func (s *Sensors) clock(sensor, levels string) *float64 {
	if mhz := s.hwmon.number(sensor, 1e-6); mhz != nil {
		return mhz
	}
	for line := range strings.Lines(s.dev.text(levels)) {
		if _, speed, _ := strings.Cut(line, ":"); strings.Contains(speed, "*") {
			return card.Number(speed, 1)
		}
	}
	return nil
}

// throttling reads amdgpu's binary gpu_metrics, whose bytes 2 and 3 are its version.
func (s *Sensors) throttling(powerW *float64) []string {
	table, _ := fs.ReadFile(s.dev.root, path.Join(s.dev.path, "gpu_metrics"))
	switch {
	case len(table) >= 120 && table[2] == 1 && table[3] == 3:
		return s.statusReasons(binary.LittleEndian.Uint64(table[112:]), powerW)
	case len(table) >= 256 && table[2] == 3 && table[3] == 0:
		return s.residencyReasons(table[228:256])
	}
	return nil
}

// statusReasons reads a discrete card's status bits. The power and hotspot bits
// are often set on a card at full speed, so they count only if a sensor agrees.
func (s *Sensors) statusReasons(bits uint64, powerW *float64) []string {
	const power, hotspot, temperature = 0xffff, 1 << 36, 0xffff << 32
	if bits == ^uint64(0) { // the firmware does not fill the field
		return nil
	}
	var reasons []string
	if bits&power != 0 && amd.NearLimit(powerW, card.OrZero(s.hwmon.number("power1_cap", 1e-6))) {
		reasons = append(reasons, card.PowerLimit)
	}
	now, limit := s.hwmon.number("temp2_input", 1e-3), s.hwmon.number("temp2_crit", 1e-3)
	hot := now != nil && limit != nil && *now >= *limit-5
	if bits&temperature&^hotspot != 0 || bits&hotspot != 0 && hot {
		reasons = append(reasons, card.Thermal)
	}
	return reasons
}

// residencyReasons names the counters of an APU that rose since the last reading:
// PROCHOT, three power limits, and the temperatures of the CPU cores, GPU and SoC.
func (s *Sensors) residencyReasons(counters []byte) []string {
	names := []string{card.Thermal, card.PowerLimit, card.PowerLimit, card.PowerLimit, "", card.Thermal, card.Thermal}
	var reasons []string
	before := s.residency
	s.residency = make([]uint32, len(names))
	for i, name := range names {
		s.residency[i] = binary.LittleEndian.Uint32(counters[4*i:])
		if before != nil && name != "" && s.residency[i] > before[i] {
			reasons = append(reasons, name)
		}
	}
	return reasons
}
