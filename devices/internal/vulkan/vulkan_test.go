package vulkan

import (
	"runtime"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
	"github.com/llamaqual/llamaqual/devices/internal/tool"
)

func TestRecordedOutput(t *testing.T) {
	const mesa, adrenalin = "Mesa 26.0.6 - kisak-mesa PPA", "23.40.02 (AMD proprietary shader compiler)"
	for file, want := range map[string][]card.Card{
		"full-nvidia-gtx950-2020.txt": {
			{Name: "GeForce GTX 950", Vendor: "NVIDIA", DeviceID: 0x1402, PCI: "0000:01:00.0", Driver: "440.66.14", VulkanDriver: "NVIDIA 440.66.14", MemoryBytes: 2147483648},
		},
		"summary-strix-halo-radv.txt": {
			{Name: "Radeon 8060S Graphics (RADV STRIX_HALO)", Vendor: "AMD", DeviceID: 0x1586, LikelyPCI: "0000:c6:00.0", Driver: mesa, VulkanDriver: "radv " + mesa, Integrated: true},
			{Name: "llvmpipe (LLVM 20.1.8, 256 bits)", Vendor: "Mesa", Driver: mesa + " (LLVM 20.1.8)", VulkanDriver: "llvmpipe " + mesa + " (LLVM 20.1.8)", Software: true},
		},
		"summary-windows-amd-nvidia.txt": {
			{Name: "AMD Radeon(TM) Graphics", Vendor: "AMD", DeviceID: 0x164e, LikelyPCI: "0000:0c:00.0", Driver: adrenalin, VulkanDriver: "AMD proprietary driver " + adrenalin, Integrated: true},
			{Name: "NVIDIA GeForce RTX 3070", Vendor: "NVIDIA", DeviceID: 0x2488, Driver: "581.57", VulkanDriver: "NVIDIA 581.57"},
		},
	} {
		text := testkit.Recorded(t, "vulkaninfo/"+file)
		testkit.Equal(t, parse(text), want)
		testkit.Equal(t, parse(strings.ReplaceAll(text, "\n", "\r\n")), want)
	}
}

func device(vendor, uuid string) string {
	return "GPU0:\n driverVersion = 1846576000 (0x6e108380)\n vendorID = " + vendor + "\n deviceName = Card\n deviceUUID = " + uuid + `
 memoryHeaps[0]:
  size = 4096 (0x1000)
  MEMORY_HEAP_DEVICE_LOCAL_BIT
 memoryHeaps[1]:
  size = 9999 (0x270f)
  None
`
}

func TestTwinsStayButRepeatsAndVirtualAdaptersGo(t *testing.T) {
	want := card.Card{Name: "Card", Vendor: "NVIDIA", Driver: "440.66.14", VulkanDriver: "440.66.14", MemoryBytes: 4096}
	testkit.Equal(t, parse(device("0x10de", "a")+device("0x10de", "b")+device("0x10de", "a")+device("0x15ad", "c")), []card.Card{want, want})
}

func TestADamagedDeviceSparesTheNext(t *testing.T) {
	next := device("0x1002", "z")
	for _, damaged := range testkit.Damaged(device("0x10de", "a")) {
		cards := parse(damaged + "\n" + next)
		testkit.Equal(t, cards[len(cards)-1:], parse(next))
	}
}

func TestTheSummaryStandsInWhenTheFullTextCrashes(t *testing.T) {
	testkit.StandIn(t, "vulkaninfo", `[ "$1" = --summary ] || exit 139; echo '`+device("0x8086", "a")+`'`)
	if cards, err := Cards(t.Context()); err != nil || len(cards) != 1 {
		t.Errorf("got %v, %v", cards, err)
	}
}

func TestTheRealToolWritesTheSameToAFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Mesa's software driver")
	}
	want, err := Cards(t.Context())
	if err != nil {
		t.Fatalf("install vulkan-tools and mesa-vulkan-drivers: %v", err)
	}
	info, _ := tool.Find("vulkaninfo")
	out, err := throughFile(t.Context(), info)
	if err != nil {
		t.Fatal(err)
	}
	testkit.Equal(t, parse(out.Stdout), want)

	t.Setenv("VK_DRIVER_FILES", t.TempDir())
	if _, err := Cards(t.Context()); err == nil || !strings.Contains(strings.ToLower(err.Error()), "driver") {
		t.Errorf("with no driver: %v", err)
	}
}

func FuzzInfo(f *testing.F) {
	f.Add(device("0x10de", "a") + device("0x1002", "b"))
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range parse(text) {
			testkit.Equal(t, []any{c.PCI, c.MemoryBytes >= 0}, []any{card.ParsePCI(c.PCI), true})
		}
	})
}
