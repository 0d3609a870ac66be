package flavour

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func nvidia(arch, cuda string) GPU { return GPU{Vendor: "NVIDIA", Arch: arch, Runtime: "CUDA " + cuda} }

func amd(arch, runtime string) GPU { return GPU{Vendor: "AMD", Arch: arch, Runtime: runtime} }

func offersOf(names string) (offers []Offer) {
	for name := range strings.FieldsSeq(names) {
		offers = append(offers, Offer{Flavour: name})
	}
	return offers
}

const (
	upstream = "cpu vulkan cuda-12.8 cuda-13.3 rocm-7.2 sycl-fp16 openvino-2026.4"
	lemonade = "rocm-gfx103x rocm-gfx110x rocm-gfx1150 rocm-gfx1151 rocm-gfx90a"
)

var onBoard = GPU{Vendor: "AMD", Arch: "gfx1036", Integrated: true}

func TestChoose(t *testing.T) {
	for _, test := range []struct {
		offers, asked string
		gpus          []GPU
		want, why     string
	}{
		{upstream, "", nil, "cpu", "no hardware GPU"},
		{upstream, "", []GPU{onBoard, nvidia("8.9", "13.4")}, "cuda-13.3", "NVIDIA GPU (8.9, CUDA 13.4)"},
		{upstream, "", []GPU{nvidia("8.9", "13.0")}, "cuda-12.8", ""},
		{upstream, "", []GPU{nvidia("6.1", "13.4")}, "cuda-12.8", ""},
		{upstream, "", []GPU{nvidia("8.9", "13.4"), nvidia("6.1", "13.4")}, "cuda-12.8", ""},
		{upstream, "", []GPU{nvidia("8.6", "12.2")}, "cuda-12.8", "driver is older"},
		{upstream, "", []GPU{nvidia("8.6", "11.8")}, "vulkan", ""},
		{upstream, "", []GPU{{Vendor: "NVIDIA", Driver: "570.86.10"}}, "cuda-12.8", ""},
		{upstream, "", []GPU{{Vendor: "NVIDIA", Driver: "6.8.0-45-generic"}}, "vulkan", ""},
		{"cpu cuda-12.4 cuda-13.3", "", []GPU{nvidia("12.0", "13.0")}, "cuda-13.3", "driver is older"},
		{"cpu cuda-12 cuda-13", "", []GPU{nvidia("12.0", "12.9")}, "cuda-12", ""},
		{"cpu vulkan", "", []GPU{nvidia("8.9", "13.0")}, "vulkan", ""},
		{"cpu rocm-7.2", "", []GPU{nvidia("8.9", "13.0")}, "cpu", "no other suits"},
		{upstream, "", []GPU{amd("gfx1100", "ROCm 7.1.1")}, "rocm-7.2", ""},
		{upstream, "", []GPU{amd("gfx1100", "ROCm 6.4")}, "vulkan", ""},
		{"cpu rocm-7.2", "", []GPU{amd("", "")}, "rocm-7.2", ""},
		{upstream, "", []GPU{{Vendor: "Intel"}}, "vulkan", "Intel GPU"},
		{"metal kleidiai", "", nil, "metal", "Mac"},
		{lemonade, "", []GPU{onBoard, amd("gfx1101", "")}, "rocm-gfx110x", "gfx1101"},
		{lemonade, "rocm", []GPU{amd("gfx1151", "")}, "rocm-gfx1151", ""},
		{lemonade, "", []GPU{amd("gfx1010", "")}, "", "known to suit the AMD GPU (gfx1010); name one of rocm-gfx103x,"},
		{lemonade, "rocm", nil, "", "known to suit"},
		{lemonade, "GFX1100", nil, "rocm-gfx110x", "as asked"},
		{upstream, "cuda", nil, "cuda-12.8", "as asked"},
		{upstream, "cuda13", []GPU{nvidia("8.9", "12.8")}, "cuda-13.3", "as asked"},
		{upstream, "cpu", []GPU{nvidia("8.9", "13.4")}, "cpu", "as asked"},
		{upstream, "hip", nil, "rocm-7.2", ""},
		{upstream, "cuda-1", nil, "", `no flavour "cuda-1"; name one of cpu, cuda-12.8`},
	} {
		offers, got := offersOf(test.offers), ""
		i, why := Choose(offers, test.asked, test.gpus)
		if i >= 0 {
			got = offers[i].Flavour
		} else {
			why = Lacking(offers, test.asked, test.gpus)
		}
		if got != test.want || !strings.Contains(why, test.why) {
			t.Errorf("%+v: got %q, %s", test, got, why)
		}
	}
}

func TestABundledROCmServesOnlyItsTargets(t *testing.T) {
	offers := []Offer{{Flavour: "cpu"}, {Flavour: "rocm-7.2", Targets: []string{"gfx1100"}}}
	for arch, want := range map[string]int{"gfx1100": 1, "gfx900": 0, "": 1} {
		if got, _ := Choose(offers, "", []GPU{amd(arch, "ROCm 7.2")}); got != want {
			t.Errorf("%q gets %s", arch, offers[got].Flavour)
		}
	}
}

func TestTheChoiceHoldsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 2))
	all := []GPU{onBoard, nvidia("6.1", "13.4"), nvidia("12.0", "13.0"), nvidia("8.6", "11.8"), amd("gfx1100", "ROCm 7.2"), {Vendor: "Intel"}}
	for range 500 {
		offers := offersOf(upstream)
		gpus := slices.DeleteFunc(slices.Clone(all), func(GPU) bool { return random.IntN(3) > 0 })
		i, _ := Choose(offers, "", gpus)
		first := offers[i].Flavour
		random.Shuffle(len(offers), func(a, b int) { offers[a], offers[b] = offers[b], offers[a] })
		slices.Reverse(gpus)
		again, _ := Choose(offers, "", gpus)
		named, _ := Choose(offers, first, gpus)
		if offers[again].Flavour != first || named != again || (first == "cpu") != (len(gpus) == 0) {
			t.Fatalf("%+v gets %s, and then %s", gpus, first, offers[again].Flavour)
		}
	}
}

func TestPlain(t *testing.T) {
	for written, want := range map[string]string{
		"cuda_v12": "cuda-12", "CUDA-cu12.4": "cuda-12.4", "rocm_v7_2": "rocm-7.2", "hip-radeon": "rocm-radeon", "-cuda12-": "cuda-12", "rocm-gfx110X": "rocm-gfx110x",
	} {
		if got := Plain(written); got != want || Plain(got) != got {
			t.Errorf("%s gives %s", written, got)
		}
	}
}
