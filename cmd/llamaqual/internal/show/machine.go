package show

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/results/report"
)

// Machine prints the GPUs, what each probe had to say, and a build's names for them.
func Machine(w io.Writer, m *bench.Machine) error {
	p := page{w: w}
	p.line("%s, %d cores, %s RAM; %s, kernel %s", m.Host.CPU, m.Host.Cores, Size(m.Host.MemoryBytes), m.Host.OS, m.Host.Kernel)
	var gpus, probes, named [][]string
	for _, g := range m.Devices {
		gpus = append(gpus, []string{g.Name, kind(g), g.PCI, g.Arch, memory(g), g.Driver, g.Runtime, strings.Join(g.VulkanDrivers, "; ")})
	}
	p.table(report.Records, "No GPU was found.", []string{"device", "kind", "PCI", "arch", "memory", "driver", "runtime", "Vulkan"}, gpus)
	for _, probe := range m.Probes {
		probes = append(probes, []string{probe.Name, probe.Status, probe.Detail})
	}
	p.table(report.Table, "", []string{"source", "status", "detail"}, probes)
	if m.BuildDevices != nil {
		for _, d := range m.BuildDevices {
			gpu, _ := m.Find(d.Description, d.PCI)
			if d.Software {
				gpu.Name = "a software device"
			}
			named = append(named, []string{d.Name, d.Description, d.PCI, cmp.Or(gpu.Name, "unknown")})
		}
		p.table(report.Table, "The build lists no GPU.", []string{"build's name", "description", "PCI", "is"}, named)
	}
	return p.flush()
}

// table adds a table, or the given line if there are no rows.
func (p *page) table(layOut func(io.Writer, []string, [][]string) string, ifEmpty string, header []string, rows [][]string) {
	if p.line(""); len(rows) == 0 {
		p.line("%s", ifEmpty)
	} else {
		p.WriteString(layOut(p.w, header, rows) + "\n")
	}
}

func kind(g devices.GPU) string {
	switch {
	case g.Software:
		return "software"
	case g.Integrated:
		return "integrated"
	}
	return "GPU"
}

func memory(g devices.GPU) string {
	switch {
	case g.MemoryBytes == 0:
		return ""
	case g.Integrated && g.GTTBytes > 0:
		return fmt.Sprintf("%s VRAM + %s GTT", Size(g.MemoryBytes), Size(g.GTTBytes))
	}
	return Size(g.MemoryBytes)
}

// Size writes a number of bytes for people.
func Size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
