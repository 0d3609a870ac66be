// Package sysfs reads GPUs from the Linux kernel's files, with no vendor tool.
// Each function takes the root of the file system.
package sysfs

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/amd"
	"github.com/llamaqual/llamaqual/devices/internal/card"
)

const pciDevices = "sys/bus/pci/devices"

// folder reads small files, any of which may be missing.
type folder struct {
	root fs.FS
	path string
}

func (f folder) sub(name ...string) folder {
	return folder{f.root, path.Join(f.path, path.Join(name...))}
}

func (f folder) text(name string) string {
	data, _ := fs.ReadFile(f.root, path.Join(f.path, name))
	return strings.TrimSpace(string(data))
}

func (f folder) number(name string, scale float64) *float64 { return card.Number(f.text(name), scale) }

// value finds the line of a file that starts with key, and returns the rest of it.
func (f folder) value(name, key string) string {
	for line := range strings.Lines(f.text(name)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

func (f folder) children() []folder {
	entries, _ := fs.ReadDir(f.root, f.path)
	var list []folder
	for _, entry := range entries {
		list = append(list, f.sub(entry.Name()))
	}
	return list
}

func (f folder) name() string { return path.Base(f.path) }

// Cards lists the GPUs on the PCI bus, those whose driver did not load included.
func Cards(root fs.FS) ([]card.Card, error) {
	if _, err := fs.Stat(root, pciDevices); err != nil {
		return nil, card.Absent("there is no /" + pciDevices)
	}
	top := folder{root, "."}
	nodes := kfdNodes(top)
	var cards []card.Card
	for _, dev := range top.sub(pciDevices).children() {
		vendor, id := card.Hex(dev.text("vendor")), card.Hex(dev.text("device"))
		driver := dev.value("uevent", "DRIVER=")
		// Instinct cards are in the accelerator class, which they share with NPUs.
		display := strings.HasPrefix(dev.text("class"), "0x03") || driver == "amdgpu"
		givenToGuest := driver == "vfio-pci" || driver == "pci-stub"
		if !display || givenToGuest || !card.IsGPU(vendor, id) {
			continue
		}
		c := card.Card{Vendor: card.Vendor(vendor), DeviceID: id, PCI: card.ParsePCI(dev.name())}
		if driver != "" { // a module of the kernel's own tree has no version but the kernel's
			c.Driver = cmp.Or(top.sub("sys/module", driver).text("version"), top.text("proc/sys/kernel/osrelease"))
		}
		switch c.Vendor {
		case card.AMD:
			describeAMD(&c, top, dev, nodes[c.PCI])
		case card.NVIDIA:
			c.Name = top.sub("proc/driver/nvidia/gpus", c.PCI).value("information", "Model:")
		case card.Intel:
			c.Integrated = c.PCI == "0000:00:02.0" // the fixed place of its processors' graphics
		}
		cards = append(cards, c)
	}
	return cards, nil
}

func describeAMD(c *card.Card, top, dev folder, node kfdNode) {
	c.Name = cmp.Or(marketingName(top, c.DeviceID, card.Hex(dev.text("revision"))), dev.text("product_name"))
	c.Arch, c.Integrated, c.Runtime = node.target, amd.IsAPU(node.target), amd.Runtime()
	c.MemoryBytes = int64(card.OrZero(dev.number("mem_info_vram_total", 1)))
	c.GTTBytes = int64(card.OrZero(dev.number("mem_info_gtt_total", 1)))
	c.PowerLimitW = card.OrZero(hwmon(dev).number("power1_cap", 1e-6))
	c.MaxTempC = card.OrZero(hwmon(dev).number("temp1_crit", 1e-3))
}

func marketingName(top folder, device, revision uint32) string {
	for _, list := range []string{"opt/amdgpu/share/libdrm/amdgpu.ids", "usr/share/libdrm/amdgpu.ids"} {
		for line := range strings.Lines(top.text(list)) {
			if f := strings.SplitN(line, ",", 3); len(f) == 3 && card.Hex(f[0]) == device && card.Hex(f[1]) == revision {
				return strings.TrimSpace(f[2])
			}
		}
	}
	return ""
}
