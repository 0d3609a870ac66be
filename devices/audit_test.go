package devices

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/llamaqual/llamaqual/devices/internal/kmsg"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

const (
	rootPort   = "sys/devices/pci0000:00/0000:00:01.1"
	upstream   = rootPort + "/0000:01:00.0"
	downstream = upstream + "/0000:02:00.0"
	radeonAt   = "0000:03:00.0"
	radeonDir  = downstream + "/" + radeonAt
	controller = "sys/devices/system/edac/mc/mc0"
)

// radeonTree is a card behind its own switch, in a slot that gives it four of sixteen lanes.
func radeonTree(t *testing.T) (root string, write func(path, text string)) {
	t.Helper()
	tree := fstest.MapFS{"sys/bus/pci/devices/" + radeonAt: {Mode: fs.ModeSymlink, Data: []byte("../../../../" + radeonDir)}}
	for path, text := range map[string]string{
		rootPort + "/vendor": "0x1022", rootPort + "/max_link_width": "16", rootPort + "/max_link_speed": "8.0 GT/s PCIe",
		rootPort + "/aer_dev_correctable": "RxErr 7\nTOTAL_ERR_COR 7", radeonDir + "/aer_dev_correctable": "TOTAL_ERR_COR 1",
		upstream + "/vendor": "0x1002", upstream + "/current_link_width": "4", upstream + "/current_link_speed": "8.0 GT/s PCIe",
		upstream + "/max_link_width": "16", upstream + "/max_link_speed": "16.0 GT/s PCIe", downstream + "/vendor": "0x1002",
		radeonDir + "/vendor": "0x1002", radeonDir + "/current_link_width": "16", radeonDir + "/pcie_replay_count": "50",
		radeonDir + "/ras/umc_err_count": "ue: 0\nce: 2", radeonDir + "/ras/gfx_err_count": "ue: 0\nce: 1", controller + "/ue_count": "0",
	} {
		tree[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	root = t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Skip("this system takes no such names or links: ", err)
	}
	return root, func(path, text string) {
		if err := os.WriteFile(filepath.Join(root, path), []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnAuditTellsWhatRoseAndLeavesOutWhatIsUnknown(t *testing.T) {
	root, write := radeonTree(t)
	gpus := []GPU{{Name: "Radeon", Vendor: "AMD", PCI: radeonAt}, {Name: "llvmpipe", Software: true}, {Name: "mute", PCI: "0000:09:00.0"}}
	a := startAudit(os.DirFS(root), gpus)
	defer a.Close()
	write(rootPort+"/aer_dev_correctable", "TOTAL_ERR_COR 10")
	write(rootPort+"/aer_dev_fatal", "TOTAL_ERR_FATAL 4") // It was unknown before.
	write(radeonDir+"/pcie_replay_count", "3")            // It was reset.
	write(radeonDir+"/ras/umc_err_count", "ue: 1\nce: 2")
	write(controller+"/ue_count", "2")
	for _, record := range []string{"3,901,77,-;amdgpu 0000:03:00.0: amdgpu: ring comp_1.1.0 timeout, signaled seq=5", "6,902,78,-;amdgpu 0000:03:00.0: amdgpu: ring gfx_0.0.0 uses VM inv eng 0",
		"4,903,79,-;NVRM: Xid (PCI:0000:03:00): 79, pid=1", "4,904,80,-;NVRM: Xid (PCI:0000:03:00): 79, pid=1", "4,905,81,-;NVRM: Xid (PCI:0000:44:00): 48, pid=1"} {
		if event, ok := kmsg.Parse(record); ok {
			a.hear(event.PCI, event.Xid)
		}
	}
	a.watchLinks()
	seen := a.Take(gpus)
	for i := range seen {
		seen[i].Seconds = 0
	}
	type counts = map[string]int64
	testkit.Equal(t, seen, []Health{
		{Name: HostMemory, Before: counts{MemoryUncorrected: 0}, Rise: counts{MemoryUncorrected: 2}},
		{Name: "Radeon", PCI: radeonAt, Before: counts{BusCorrected: 8, Replays: 50, MemoryCorrected: 3, MemoryUncorrected: 0},
			Rise: counts{BusCorrected: 3, MemoryUncorrected: 1, Resets: 1}, Xids: []int{79}, Width: 4, Generation: 3, MaxWidth: 16, MaxGeneration: 3},
	})
	if again := a.Take(gpus); again[0].Rise != nil || again[1].Rise != nil || again[1].Xids != nil || again[1].Before[BusUncorrected] != 4 {
		t.Errorf("the next span is not new: %+v", again)
	}
	if other := a.Take(nil); len(other) != 1 {
		t.Errorf("a GPU that was not in use is reported: %+v", other)
	}
}
