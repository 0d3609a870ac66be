package bandwidth

import (
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// peaks are the makers' figures in GB/s. A name that is sold with several memories, such as the RTX 3060 or 3080, is left out.
var peaks = map[string]float64{
	"rtx 3070": 448, "rtx 3080 ti": 912, "rtx 3090": 936, "rtx 3090 ti": 1008,
	"rtx 4060": 272, "rtx 4060 ti": 288, "rtx 4070 super": 504, "rtx 4070 ti": 504, "rtx 4070 ti super": 672,
	"rtx 4080": 717, "rtx 4080 super": 736, "rtx 4090": 1008,
	"rtx 5060 ti": 448, "rtx 5070": 672, "rtx 5070 ti": 896, "rtx 5080": 960, "rtx 5090": 1792,
	"rtx a6000": 768, "rtx 6000 ada generation": 960, "l4": 300, "l40s": 864, "t4": 320, "p40": 346, "gb10": 273,
	"a100-sxm4-40gb": 1555, "a100-sxm4-80gb": 2039, "a100 80gb pcie": 1935, "h100 pcie": 2000, "h100 80gb hbm3": 3350, "h200": 4800,
	"rx 6800": 512, "rx 6800 xt": 512, "rx 6900 xt": 512, "rx 7600": 288, "rx 7800 xt": 624,
	"rx 7900 gre": 576, "rx 7900 xt": 800, "rx 7900 xtx": 960, "rx 9070": 640, "rx 9070 xt": 640, "ai pro r9700": 640,
	"8060s": 256, "mi300x": 5300, "arc b580": 456,
	"m1 pro": 200, "m1 max": 400, "m1 ultra": 800, "m2 pro": 200, "m2 max": 400, "m2 ultra": 800, "m3 pro": 150, "m4": 120, "m4 pro": 273,
}

// trimmings are the words in which drivers differ.
var trimmings = regexp.MustCompile(`\([^()]*\)|\b(?:nvidia|geforce|tesla|amd|radeon|instinct|intel|apple|graphics)\b`)

// ofStack returns bytes a second, or 0 unless the stack has one GPU of a known name.
func ofStack(s results.Stack) float64 {
	if len(s.Devices) != 1 || s.Device == "none" {
		return 0
	}
	name := trimmings.ReplaceAllString(strings.ToLower(s.Devices[0].Description), " ")
	return 1e9 * peaks[strings.Join(strings.Fields(name), " ")]
}
