package amd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func TestRecordedAMDSMI(t *testing.T) {
	recorded := func(name string) any { return decode(testkit.Recorded(t, "amd-smi/"+name)) }
	testkit.Equal(t, parseList(recorded("list-3gpu-rocm721.json")), map[string]string{"0": "0000:03:00.0", "1": "0000:43:00.0", "2": "0000:47:00.0"})
	want := card.Card{Name: "AMD Radeon Graphics", Vendor: "AMD", DeviceID: 0x7551, PCI: "0000:47:00.0", Arch: "gfx1201", Driver: "6.16.13", MemoryBytes: 32624 << 20, PowerLimitW: 300}
	testkit.Equal(t, parseStatic(recorded("static-r9700-rocm721.json")), []card.Card{want})
	// It says THROTTLED, at two thirds of its power limit and full clocks.
	testkit.Equal(t, parseMetric(entries(recorded("metric-r9700-load-rocm721.json"))[0], want), card.Reading{
		MemoryBytes: new(1707.0 * card.MiB), BusyPercent: new(95.0), PowerW: new(206.0), TempC: new(72.0), CoreMHz: new(3397.0), MemoryMHz: new(1258.0),
	})
}

func TestRecordedROCmSMI(t *testing.T) {
	const navi22 = "Navi 22 [Radeon RX 6700/6700 XT / 6800M]"
	for file, want := range map[string][]any{
		"mi100-rocm602.json":    {4, "Arcturus GL-XL [Instinct MI100]", "0000:83:00.0", "", "6.3.6", 34342961152, 135138402304, 290, 6750208, 53, 36, 300, 0},
		"rx6700xt-rocm571.json": {1, navi22, "0000:07:00.0", "", "6.3.6", 12868124672, 16792432640, 211, 1564491776, 45, 6, 500, 0},
		"rx6700xt-rocm612.json": {1, navi22, "0000:07:00.0", "gfx1031", "6.3.6", 12868124672, 16792432640, 211, 1572745216, 45, 6, 0, 0},
		"rx7800xt-rocm624.json": {1, "Navi 32 [Radeon RX 7700 XT / 7800 XT]", "", "gfx1101", "", 17163091968, 0, 0, 11615076352, 45, 53, nil, 100},
	} {
		doc := decode(testkit.Recorded(t, "rocm-smi/"+file))
		cards := parseCards(doc)
		c := cards[0]
		r := parseReading(cardEntries(doc)[0], c)
		testkit.Equal(t, []any{len(cards), c.Name, c.PCI, c.Arch, c.Driver, c.MemoryBytes, c.GTTBytes, c.PowerLimitW, r.MemoryBytes, r.TempC, r.PowerW, r.CoreMHz, r.BusyPercent}, want)
	}
	doc := decode(testkit.Recorded(t, "rocm-smi/driver-only-rocm721.json"))
	testkit.Equal(t, []any{len(parseCards(doc)), driverVersion(doc)}, []any{0, "6.16.13"})
}

const staticGPU = `{"gpu": 0, "asic": {"market_name": "Radeon X", "target_graphics_version": "gfx1151"}, "bus": {"bdf": "0000:C6:00.0"},
 "limit": "N/A", "vram": {"size": 512}, "driver": {"version": {"value": "N/A"}}}`

func TestEveryShapeOfAMDSMI(t *testing.T) {
	t.Setenv("ROCM_PATH", t.TempDir())
	for _, shape := range []string{staticGPU, "[" + staticGPU + "]", "[warning] old Python\n{\"gpu_data\": [" + staticGPU + "]}\nbye"} {
		testkit.StandIn(t, "amd-smi", `if [ $1 = version ]; then echo '[{"rocm_version": "7.14.0"}]'; else echo '`+shape+`'; fi`)
		cards, err := SMI(t.Context())
		testkit.Equal(t, err == nil, true)
		testkit.Equal(t, cards, []card.Card{{Name: "Radeon X", Vendor: "AMD", PCI: "0000:c6:00.0", Arch: "gfx1151", Runtime: "ROCm 7.14.0", MemoryBytes: 512 << 20, Integrated: true}})
	}
	testkit.StandIn(t, "amd-smi", `echo '{"error": "no permission", "code": -4}'; exit 1`)
	_, err := SMI(t.Context())
	testkit.Equal(t, err.Error(), "no permission")
}

func TestDamagedJSONGivesNoWrongAddress(t *testing.T) {
	for _, text := range testkit.Damaged(staticGPU) {
		for _, c := range append(parseStatic(decode(text)), parseCards(decode(text))...) {
			testkit.Equal(t, c.PCI, card.ParsePCI(c.PCI))
		}
	}
}

func TestGlanceUsesWhicheverToolAnswers(t *testing.T) {
	apu := []card.Card{{PCI: "0000:c6:00.0", Integrated: true, PowerLimitW: 100}}
	glance := func() (got []card.Reading) {
		Glance(t.Context(), apu, func(_ string, r card.Reading) { got = append(got, r) })
		return got
	}
	testkit.StandIn(t, "amd-smi", `if [ $1 = list ]; then echo '[{"gpu": 0, "bdf": "0000:03:00.0"}, {"gpu": 1, "bdf": "0000:c6:00.0"}]'
else echo '[{"gpu": 1, "power": {"current_power": 99, "throttle_status": "THROTTLED"}}, {"gpu": 0}]'; fi`)
	testkit.Equal(t, glance(), []card.Reading{{PowerW: new(99.0), Throttled: []string{"power limit"}}})

	testkit.StandIn(t, "amd-smi", "exit 255")
	testkit.StandIn(t, "rocm-smi", `echo 'WARNING: low-power state'; echo; echo '{"card0": {"PCI Bus": "0000:C6:00.0",
 "Average Graphics Package Power (W)": "N/A (Secondary die)", "Current Socket Graphics Package Power (W)": "80.5",
 "VRAM Total Used Memory (B)": "100", "GTT Total Used Memory (B)": "5000"}}'`)
	testkit.Equal(t, glance(), []card.Reading{{MemoryBytes: new(5100.0), PowerW: new(80.5)}})
}

func TestTargets(t *testing.T) {
	testkit.Equal(t, []string{Target(110501), Target(90010), Target(0)}, []string{"gfx1151", "gfx90a", ""})
	for printed, want := range map[string]string{"gfx11001": "gfx1101", "gfx9010": "gfx90a", "gfx1030": "gfx1030", "gfx942": "gfx942"} {
		testkit.Equal(t, mendTarget(printed), want)
	}
}

func TestRuntime(t *testing.T) {
	root := filepath.Join(t.TempDir(), "rocm-6.2.4")
	t.Setenv("ROCM_PATH", root)
	testkit.Equal(t, Runtime(), "")
	if err := os.MkdirAll(filepath.Join(root, ".info"), 0o755); err != nil {
		t.Fatal(err)
	}
	testkit.Equal(t, Runtime(), "ROCm 6.2.4")
	if err := os.WriteFile(filepath.Join(root, ".info", "version"), []byte("7.2.1-43\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	testkit.Equal(t, Runtime(), "ROCm 7.2.1")
}

func FuzzTools(f *testing.F) {
	f.Add(staticGPU)
	f.Add(`{"card0": {"PCI Bus": "0000:07:00.0", "GFX Version": "gfx1031", "VRAM Total Memory (B)": "1024", "sclk clock speed:": "(500Mhz)"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		doc := decode(text)
		for _, c := range append(parseStatic(doc), parseCards(doc)...) {
			testkit.Equal(t, []any{c.PCI, c.MemoryBytes >= 0}, []any{card.ParsePCI(c.PCI), true})
			for _, gpu := range append(entries(doc), cardEntries(doc)...) {
				testkit.Storable(t, c, parseMetric(gpu, c), parseReading(gpu, c))
			}
		}
	})
}
