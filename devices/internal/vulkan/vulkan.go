// Package vulkan reads GPUs of any vendor through vulkaninfo.
package vulkan

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/tool"
)

// Cards lists each device once for every driver that offers it.
func Cards(ctx context.Context) ([]card.Card, error) {
	info, err := tool.Find("vulkaninfo")
	if err != nil {
		return nil, err
	}
	var out tool.Output
	if runtime.GOOS == "windows" { // printing the full text there waits for the console to close
		out, err = throughFile(ctx, info)
	} else {
		out, err = info.Run(ctx)
	}
	// The summary has no memory size or address, but asks far less of a faulty driver.
	if err != nil || len(blocks(out.Stdout)) == 0 {
		if out, err = info.Run(ctx, "--summary"); err == nil && len(blocks(out.Stdout)) == 0 {
			err = out.Complaint()
		}
	}
	return parse(out.Stdout), err
}

func throughFile(ctx context.Context, info tool.Tool) (tool.Output, error) {
	dir, err := os.MkdirTemp("", "llamaqual-vulkaninfo")
	if err != nil {
		return tool.Output{}, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "vulkaninfo.txt")
	out, err := info.Run(ctx, "--text", "-o", file)
	if err != nil {
		return out, err
	}
	text, err := os.ReadFile(file)
	return tool.Output{Stdout: string(text)}, err
}

// block is one "GPUn:" section. Keys repeat in it; the first value is kept.
type block struct {
	values    map[string]string
	localHeap int64 // the largest heap on the device
}

var blockStart = regexp.MustCompile(`^GPU\d+:$`)

func blocks(text string) []*block {
	var list []*block
	var heapSize int64
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if blockStart.MatchString(line) {
			list = append(list, &block{values: map[string]string{}})
		}
		if len(list) == 0 {
			continue
		}
		b := list[len(list)-1]
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case key == "size":
			heapSize = int64(card.OrZero(card.Number(value, 1)))
		case strings.HasSuffix(key, "MEMORY_HEAP_DEVICE_LOCAL_BIT"):
			b.localHeap = max(b.localHeap, heapSize)
		case b.values[key] == "":
			b.values[key] = value
		}
	}
	return list
}

func parse(text string) []card.Card {
	var cards []card.Card
	seen := map[[4]string]bool{}
	for _, b := range blocks(text) {
		c, v := b.card(), b.values
		if c.Name == "" || !c.Software && virtual(card.Hex(v["vendorID"])) {
			continue
		}
		// A driver whose manifest is installed twice lists its devices twice.
		id := [4]string{v["deviceUUID"], v["deviceLUID"], c.PCI, c.VulkanDriver}
		if id[0] == "" || !seen[id] {
			cards = append(cards, c)
		}
		seen[id] = true
	}
	return cards
}

// virtual reports whether a vendor's adapters exist only in hypervisors:
// VMware, Red Hat (virtio and QXL), VirtualBox and Microsoft.
func virtual(vendor uint32) bool {
	return vendor == 0x15ad || vendor == 0x1af4 || vendor == 0x1b36 || vendor == 0x80ee || vendor == 0x1414
}

// AMD's drivers make the UUID from the PCI bus, device and function.
var amdUUID = regexp.MustCompile(`^00000000-([0-9a-f]{2})00-0000-([01][0-9a-f])00-00000([0-7])000000$`)

func (b *block) card() card.Card {
	v := b.values
	c := card.Card{
		Name: v["deviceName"], Vendor: card.Vendor(card.Hex(v["vendorID"])), DeviceID: card.Hex(v["deviceID"]),
		Software:   strings.HasSuffix(v["deviceType"], "_CPU") || card.IsSoftware(v["deviceName"]),
		Integrated: strings.HasSuffix(v["deviceType"], "_INTEGRATED_GPU"),
	}
	c.Driver = cmp.Or(v["driverInfo"], driverVersion(v["driverVersion"], c.Vendor))
	c.VulkanDriver = strings.TrimSpace(v["driverName"] + " " + c.Driver)
	if c.Software { // its heap is only a share of the host's memory
		return c
	}
	c.MemoryBytes = b.localHeap
	if v["pciBus"] != "" {
		part := func(key string) uint32 { return uint32(card.OrZero(card.Number(v[key], 1))) }
		c.PCI = card.PCI(part("pciDomain"), part("pciBus"), part("pciDevice"), part("pciFunction"))
	} else if m := amdUUID.FindStringSubmatch(v["deviceUUID"]); m != nil && c.Vendor == card.AMD && m[1] != "00" {
		c.LikelyPCI = card.PCI(0, card.Hex(m[1]), card.Hex(m[2]), card.Hex(m[3]))
	}
	return c
}

// driverVersion decodes the packed number that old releases of vulkaninfo print.
func driverVersion(text, vendor string) string {
	version, _, _ := strings.Cut(text, " ")
	packed := card.Number(version, 1)
	if packed == nil || strings.Contains(version, ".") {
		return version
	}
	n := uint32(*packed)
	switch {
	case vendor == card.NVIDIA:
		return fmt.Sprintf("%d.%d.%d", n>>22, n>>14&0xff, n>>6&0xff)
	case vendor == card.Intel && runtime.GOOS == "windows":
		return fmt.Sprintf("%d.%d", n>>14, n&0x3fff)
	}
	return fmt.Sprintf("%d.%d.%d", n>>22, n>>12&0x3ff, n&0xfff)
}
