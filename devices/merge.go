package devices

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// sighting is one probe's view of one card.
type sighting struct {
	card.Card
	probe int
}

// row gathers the sightings of one card.
type row []sighting

// merge makes one GPU of each card, given each probe's list. Sightings with an
// address go first, so that the rest have every card to choose from.
func merge(found [][]card.Card) []GPU {
	var all []sighting
	for probe, cards := range found {
		for _, c := range cards {
			all = append(all, sighting{c, probe})
		}
	}
	slices.SortStableFunc(all, func(a, b sighting) int { return a.doubt() - b.doubt() })
	var rows []row
	for _, s := range all {
		if i := place(rows, s); i >= 0 {
			rows[i] = append(rows[i], s)
		} else {
			rows = append(rows, row{s})
		}
	}
	gpus := make([]GPU, len(rows))
	for i, r := range rows {
		gpus[i] = r.gpu()
	}
	slices.SortStableFunc(gpus, func(a, b GPU) int { return strings.Compare(a.sortKey(), b.sortKey()) })
	return gpus
}

// sortKey puts cards in bus order, then those with no address, then software.
func (g GPU) sortKey() string { return fmt.Sprint(g.Software, g.PCI == "", g.PCI) }

func (s sighting) doubt() int {
	switch {
	case s.PCI != "":
		return 0
	case s.LikelyPCI != "":
		return 1
	}
	return 2
}

func (s sighting) address() string { return cmp.Or(s.PCI, s.LikelyPCI) }

// place finds the row that a sighting belongs to, or gives -1.
func place(rows []row, s sighting) int {
	if s.PCI != "" {
		return slices.IndexFunc(rows, func(r row) bool { return r[0].PCI == s.PCI })
	}
	if s.LikelyPCI != "" {
		there := func(r row) bool { return r[0].address() == s.LikelyPCI && r[0].Vendor == s.Vendor && !r.hasSourceOf(s) }
		if i := slices.IndexFunc(rows, there); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(rows, func(r row) bool { return !r.hasSourceOf(s) && r.sameModel(s) })
}

// hasSourceOf is what keeps identical cards apart: a probe, or a Vulkan driver,
// lists each card once.
func (r row) hasSourceOf(s sighting) bool {
	return slices.ContainsFunc(r, func(o sighting) bool { return o.probe == s.probe && o.VulkanDriver == s.VulkanDriver })
}

func (r row) sameModel(s sighting) bool {
	if s.Software || r[0].Software || r[0].Vendor != s.Vendor {
		return false
	}
	for _, o := range r {
		if o.DeviceID != 0 && s.DeviceID != 0 {
			return o.DeviceID == s.DeviceID
		}
	}
	return slices.ContainsFunc(r, func(o sighting) bool { return card.SameName(o.Name, s.Name) })
}

// gpu takes each fact from the first probe that knows it.
func (r row) gpu() GPU {
	g := GPU{PCI: r[0].address(), Vendor: r[0].Vendor, Software: r[0].Software}
	slices.SortStableFunc(r, func(a, b sighting) int { return a.probe - b.probe })
	var names []string
	var deviceID uint32
	for _, s := range r {
		g.Arch, g.Driver, g.Runtime = cmp.Or(g.Arch, s.Arch), cmp.Or(g.Driver, s.Driver), cmp.Or(g.Runtime, s.Runtime)
		g.MemoryBytes, g.GTTBytes = cmp.Or(g.MemoryBytes, s.MemoryBytes), cmp.Or(g.GTTBytes, s.GTTBytes)
		g.PowerLimitW, g.Integrated = cmp.Or(g.PowerLimitW, s.PowerLimitW), g.Integrated || s.Integrated
		g.VulkanDrivers, names = appendNew(g.VulkanDrivers, s.VulkanDriver), appendNew(names, s.Name)
		deviceID, g.MaxTempC = cmp.Or(deviceID, s.DeviceID), cmp.Or(g.MaxTempC, s.MaxTempC)
	}
	slices.Sort(g.VulkanDrivers)
	slices.SortStableFunc(names, func(a, b string) int { return card.Vagueness(a) - card.Vagueness(b) })
	switch {
	case len(names) > 0:
		g.Name, g.OtherNames = names[0], append(g.OtherNames, names[1:]...)
	case deviceID != 0:
		g.Name = fmt.Sprintf("%s GPU %04x", g.Vendor, deviceID)
	default:
		g.Name = g.Vendor + " GPU"
	}
	return g
}

// appendNew adds the values that are neither empty nor in the list already.
func appendNew[T comparable](list []T, values ...T) []T {
	var empty T
	for _, v := range values {
		if v != empty && !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}
