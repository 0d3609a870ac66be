package nvidia

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func rows(text string) (list []map[string]string) {
	var t table
	for line := range strings.Lines(text) {
		if row := t.row(line); row != nil {
			list = append(list, row)
		}
	}
	return list
}

func TestRecordedQueries(t *testing.T) {
	for file, want := range map[string][]any{
		"query-gpu-linux-rtx4080s-595.csv":   {"NVIDIA GeForce RTX 4080 SUPER", "0000:01:00.0", "595.71.05", "8.9", 16376 << 20, 1474 << 20, 84.24, 46, 2805, nil},
		"query-gpu-windows-rtx2080s-610.csv": {"NVIDIA GeForce RTX 2080 SUPER", "0000:0c:00.0", "610.62", "7.5", 8192 << 20, 1366 << 20, 97.99, 44, 2040, nil},
	} {
		text := testkit.Recorded(t, "nvidia-smi/"+file)
		cards := parseCards(text)
		if len(cards) != 1 {
			t.Fatalf("%s: %d cards", file, len(cards))
		}
		c := cards[0]
		_, r := parseReading(rows(text)[0])
		testkit.Equal(t, []any{c.Name, c.PCI, c.Driver, c.Arch, c.MemoryBytes, r.MemoryBytes, r.PowerW, r.TempC, r.CoreMHz, r.Throttled}, want)
	}
}

func TestRecordedDesktopProgramsAreNoComputeProcesses(t *testing.T) {
	all := rows(testkit.Recorded(t, "nvidia-smi/compute-apps-windows-610.csv"))
	testkit.Equal(t, len(all), 21)
	for _, row := range all {
		_, r := parseProcess(row)
		testkit.Equal(t, row["used_gpu_memory"], "")
		testkit.Equal(t, len(r.Processes) == 1, strings.HasSuffix(row["process_name"], "ffmpeg.exe"))
	}
}

const twoCards = "pci.bus_id, pci.device_id, name, driver_version, memory.total [MiB], power.limit [W]\r\n" +
	"00000000:0A:00.0, 0x1B8010DE, GeForce GTX 1080, 470.1, 8192 MiB, 180.00 W\r\n" +
	"Unable to determine the device handle for GPU 0000:0B:00.0: Unknown Error\r\n" +
	"0000000F:01:00.0, 0x2E1210DE, NVIDIA GB10, 470.1, [N/A], [Not Supported]\r\n"

func TestAnOldDriverWithALostCard(t *testing.T) {
	testkit.StandIn(t, "nvidia-smi", `case "$1" in
*compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;;
-q) echo 'CUDA Version : Deprecated, see below'; echo 'CUDA UMD Version   : 11.4';;
*) printf %s '`+twoCards+`'; exit 15;;
esac`)
	cards, err := SMI(t.Context())
	testkit.Equal(t, cards, []card.Card{
		{Name: "GeForce GTX 1080", Vendor: "NVIDIA", DeviceID: 0x1b80, PCI: "0000:0a:00.0", Driver: "470.1", Runtime: "CUDA 11.4", MemoryBytes: 8 << 30, PowerLimitW: 180},
		{Name: "NVIDIA GB10", Vendor: "NVIDIA", DeviceID: 0x2e12, PCI: "000f:01:00.0", Driver: "470.1", Runtime: "CUDA 11.4"},
	})
	if err == nil || !strings.Contains(err.Error(), "0000:0B:00.0") {
		t.Errorf("the lost card is not named: %v", err)
	}
}

func TestDamageToOneLineSparesTheRest(t *testing.T) {
	header, body, _ := strings.Cut(twoCards, "\n")
	for _, damaged := range testkit.Damaged(body) {
		cards := parseCards(header + "\n" + damaged + "\n" + body)
		testkit.Equal(t, cards[len(cards)-2:], parseCards(twoCards))
	}
}

func TestOnlyReasonsThatCostSpeedAreThrottling(t *testing.T) {
	testkit.Equal(t, throttling(0x2|0x10|0x100|0x200|0x400), nil)
	testkit.Equal(t, throttling(0x1|0x4), nil)
	testkit.Equal(t, throttling(0x4|0x8|0x40|0x80), []string{"power limit", "hardware slowdown", "thermal", "power brake"})
}

func TestWatchingStartsEachQueryOnce(t *testing.T) {
	path := testkit.StandIn(t, "nvidia-smi", `echo "$3" >> "$0.calls"
while :; do case "$1" in
--query-gpu*) echo 'pci.bus_id, power.draw [W], clocks_throttle_reasons.active'
  echo '00000000:0A:00.0, 100.50 W, 0x0000000000000020'; echo '00000000:0B:00.0, 7 W, 0x0';;
*) echo 'gpu_bus_id, pid, used_gpu_memory [MiB], process_name'
  echo '00000000:0A:00.0, 7, 90 MiB, /bin/a, b'; printf '%s\n' '00000000:0A:00.0, 8, [N/A], C:\python\dwm.exe' '00000000:0A:00.0, 9, [N/A], C:\x\Ollama.exe';;
esac; sleep 0.02; done`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var mu sync.Mutex
	readings, pids := 0, map[int]bool{}
	watchSMI(ctx, []string{"0000:0a:00.0"}, func(_ string, r card.Reading) {
		mu.Lock()
		defer mu.Unlock()
		if r.PowerW != nil {
			readings++
			testkit.Equal(t, r, card.Reading{PowerW: new(100.5), Throttled: []string{"thermal"}})
		}
		for _, pid := range r.Processes {
			pids[pid] = true
		}
		if readings >= 3 && pids[9] {
			cancel()
		}
	})
	testkit.Equal(t, pids, map[int]bool{7: true, 9: true})
	calls, _ := os.ReadFile(path + ".calls")
	testkit.Equal(t, string(calls), "-lms\n-lms\n")
}

func FuzzSMI(f *testing.F) {
	f.Add(twoCards)
	f.Add("pci.bus_id, power.draw [W], memory.used [MiB], clocks_event_reasons.active\n00000000:0A:00.0, 61.5 W, 300 MiB, 0x0000000000000004\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range parseCards(text) {
			testkit.Equal(t, []any{c.PCI, c.MemoryBytes >= 0}, []any{card.ParsePCI(c.PCI), true})
		}
		for _, row := range rows(text) {
			_, reading := parseReading(row)
			_, process := parseProcess(row)
			testkit.Storable(t, reading, process)
		}
	})
}
