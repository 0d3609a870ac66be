package sysfs

import (
	"encoding/binary"
	"testing"
	"testing/fstest"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

// put adds files to a folder, given as name, text, name, text...
func put(root fstest.MapFS, dir string, files ...string) {
	for i := 0; i < len(files); i += 2 {
		root[dir+"/"+files[i]] = &fstest.MapFile{Data: []byte(files[i+1] + "\n")}
	}
}

func plug(root fstest.MapFS, pci, class, vendor, device, driver string, more ...string) {
	put(root, pciDevices+"/"+pci, append(more, "class", class, "vendor", vendor, "device", device, "uevent", "DRIVER="+driver)...)
}

const (
	apuAt  = "0000:c6:00.0"
	apuDir = pciDevices + "/" + apuAt
)

func machine() fstest.MapFS {
	root := fstest.MapFS{}
	plug(root, apuAt, "0x038000", "0x1002", "0x1586", "amdgpu", "revision", "0xc1",
		"mem_info_vram_total", "536870912", "mem_info_gtt_total", "128000000000", "mem_info_vram_used", "100", "mem_info_gtt_used", "9000",
		"gpu_busy_percent", "97", "pp_dpm_mclk", "0: 400Mhz\n1: 1000Mhz *")
	put(root, apuDir+"/hwmon/hwmon4", "name", "amdgpu", "power1_input", "100000000", "power1_cap", "200000000", "temp1_input", "61000", "temp1_crit", "100000", "freq1_input", "2900000000")
	put(root, kfd, "topology/nodes/0/properties", "simd_count 0\nlocation_id 0", "topology/nodes/1/gpu_id", "77",
		"topology/nodes/1/properties", "simd_count 80\ngfx_target_version 110501\nlocation_id 50688\ndomain 0",
		"proc/41/queues/0/gpuid", "77", "proc/41/queues/1/gpuid", "77", "proc/42/queues/0/gpuid", "78", "proc/43/vram_77", "0")
	put(root, "usr/share/libdrm", "amdgpu.ids", "# ids\n1.0.0\n1586,\tC2,\tAnother\n1586,\tC1,\tRadeon 8060S")
	put(root, "proc", "sys/kernel/osrelease", "6.18.0", "driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t NVIDIA L4\nIRQ: 9")
	put(root, "sys/module/nvidia", "version", "580.1")
	plug(root, "0000:01:00.0", "0x030200", "0x10de", "0x27b8", "nvidia")
	plug(root, "0000:02:00.0", "0x030000", "0x10de", "0x2684", "")
	plug(root, "0000:02:00.1", "0x040300", "0x10de", "0x22ba", "snd_hda_intel")
	plug(root, "0000:03:00.0", "0x030000", "0x10de", "0x2684", "vfio-pci")
	plug(root, "0000:04:00.0", "0x030000", "0x1a03", "0x2000", "ast")
	plug(root, "0000:05:00.0", "0x030000", "0x1002", "0x515e", "radeon")
	plug(root, "0000:06:00.0", "0x030000", "0x1234", "0x1111", "bochs-drm")
	plug(root, "0000:07:00.0", "0x120000", "0x8086", "0x7d1d", "intel_vpu")
	return root
}

func TestOnlyGPUsAreListed(t *testing.T) {
	t.Setenv("ROCM_PATH", t.TempDir())
	cards, _ := Cards(machine())
	testkit.Equal(t, cards, []card.Card{
		{Name: "NVIDIA L4", Vendor: "NVIDIA", DeviceID: 0x27b8, PCI: "0000:01:00.0", Driver: "580.1"},
		{Vendor: "NVIDIA", DeviceID: 0x2684, PCI: "0000:02:00.0"},
		{Name: "Radeon 8060S", Vendor: "AMD", DeviceID: 0x1586, PCI: apuAt, Arch: "gfx1151", Driver: "6.18.0", MemoryBytes: 512 << 20, GTTBytes: 128e9, PowerLimitW: 200, MaxTempC: 100, Integrated: true},
	})
}

func TestRecordedKFDNodes(t *testing.T) {
	root := fstest.MapFS{}
	put(root, kfd+"/topology/nodes", "0/properties", testkit.Recorded(t, "kfd/mi210-node0.properties"), "2/properties", testkit.Recorded(t, "kfd/mi210-node2.properties"))
	if nodes := kfdNodes(folder{root, "."}); len(nodes) != 1 || nodes["0000:63:00.0"].target != "gfx90a" {
		t.Errorf("got %v", nodes)
	}
}

func TestSensors(t *testing.T) {
	root := machine()
	if _, ok := Open(root, card.Card{PCI: "0000:01:00.0"}); ok {
		t.Error("a card with no sensor files opened")
	}
	s, _ := Open(root, card.Card{PCI: apuAt, Integrated: true})
	testkit.Equal(t, s.Read(), card.Reading{MemoryBytes: new(9100.0), BusyPercent: new(97.0), PowerW: new(100.0), TempC: new(61.0), CoreMHz: new(2900.0), MemoryMHz: new(1000.0), Processes: []int{41}})
	put(root, apuDir, "power/runtime_status", "suspended")
	testkit.Equal(t, s.Read(), card.Reading{})
}

func metrics(root fstest.MapFS, size int, format, revision byte) []byte {
	table := make([]byte, size)
	table[2], table[3] = format, revision
	root[apuDir+"/gpu_metrics"] = &fstest.MapFile{Data: table}
	return table
}

func TestStatusBitsCountWhenASensorAgrees(t *testing.T) {
	for _, c := range []struct {
		bits           uint64
		power, hotspot string
		want           []string
	}{
		{1 | 1<<36, "100000000", "80000", nil},
		{1 | 1<<36, "199000000", "108000", []string{"power limit", "thermal"}},
		{1 << 34, "199000000", "80000", []string{"thermal"}},
		{^uint64(0), "199000000", "108000", nil},
	} {
		root := machine()
		binary.LittleEndian.PutUint64(metrics(root, 120, 1, 3)[112:], c.bits)
		put(root, apuDir+"/hwmon/hwmon4", "power1_input", c.power, "temp2_input", c.hotspot, "temp2_crit", "110000")
		s, _ := Open(root, card.Card{PCI: apuAt})
		testkit.Equal(t, s.Read().Throttled, c.want)
	}
}

func TestAnAPUIsThrottledWhileItsCountersRise(t *testing.T) {
	root := machine()
	table := metrics(root, 264, 3, 0)
	table[232], table[248] = 9, 9
	s, _ := Open(root, card.Card{PCI: apuAt})
	testkit.Equal(t, s.Read().Throttled, nil)
	table[248]++
	testkit.Equal(t, s.Read().Throttled, []string{"thermal"})
	metrics(root, 100, 3, 0)
	testkit.Equal(t, s.Read().Throttled, nil)
}
