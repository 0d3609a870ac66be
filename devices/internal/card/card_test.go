package card

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func TestEverySpellingOfAnAddressIsOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		d, b, s, f := random.Uint32N(1<<17), random.Uint32N(256), random.Uint32N(32), random.Uint32N(8)
		for _, format := range []string{"%04x:%02x:%02x.%x", "%08X:%02X:%02X.%X", " %x:%x:%x.%x\r\n", "%04x:%02x:%02x.%x-v1"} {
			testkit.Equal(t, ParsePCI(fmt.Sprintf(format, d, b, s, f)), PCI(d, b, s, f))
		}
	}
	for text, want := range map[string]string{"0C:00.0": "0000:0c:00.0", "unknown id": "", "": "", "[N/A]": ""} {
		testkit.Equal(t, ParsePCI(text), want)
	}
}

func TestMissingNumbersAreUnknown(t *testing.T) {
	for _, text := range []string{"", "N/A", "[N/A]", "[Not Supported]", "N/A (Secondary die)", "NaN", "18446744073709551615"} {
		testkit.Equal(t, Number(text, 1), nil)
	}
	testkit.Equal(t, Number("(0Mhz)", 1), new(0.0))
	testkit.Equal(t, Number(" 1.5 MiB", MiB), new(1.5*MiB))
}

func TestSameName(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"AMD Radeon(TM) 8060S Graphics", "Radeon 8060S Graphics (RADV STRIX_HALO)", true},
		{"Microsoft Direct3D12 (NVIDIA GeForce RTX 3070)", "GeForce RTX 3070", true},
		{"NVIDIA GeForce RTX 3070", "NVIDIA GeForce RTX 3070 Ti", false},
		{"llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe (LLVM 20.1.8, 256 bits)", false},
		{"", "", false},
	} {
		if SameName(c.a, c.b) != c.same {
			t.Errorf("SameName(%q, %q) is not %v", c.a, c.b, c.same)
		}
	}
}
