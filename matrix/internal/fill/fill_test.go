package fill

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const gib = 1 << 30

func planned(t *testing.T, amount string, rooms map[string]Room) (int64, map[string]int, error) {
	t.Helper()
	a, err := Parse(amount)
	if err != nil {
		t.Fatal(err)
	}
	return Plan(a, rooms, 64*gib, 8)
}

func TestAnyCardsAreFilledWellAndNeverOverfilled(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 0))
	for range 300 {
		rooms, kinds := map[string]Room{}, 1+random.IntN(2)
		for i := range kinds {
			rooms[fmt.Sprint(i)] = Room{Name: fmt.Sprint("CUDA", i), Free: 8*gib + random.Int64N(88*gib)}
		}
		size, copies, err := planned(t, "", rooms)
		for name, r := range rooms {
			taken, weights := int64(copies[name])*r.cost(size)+r.cost(0), float64(copies[name])*float64(size)/float64(r.Free)
			if err != nil || size > largestFile || float64(taken) > 0.9*float64(r.Free) || weights < []float64{0.66, 0.55}[kinds-1] {
				t.Fatalf("%+v: %d copies of %d are %.2f of it, %v", rooms, copies[name], size, weights, err)
			}
		}
	}
}

func TestDevicesThatUseTheHostsMemoryShareOneBudget(t *testing.T) {
	soft := func(name string) Room { return Room{Name: name, Free: 64 * gib, Shared: true, Software: true} }
	apu := Room{Name: "ROCm0", Free: 120 * gib, Shared: true}
	for _, c := range []struct {
		amount    string
		rooms     map[string]Room
		low, high int64
	}{
		{"", map[string]Room{"a": soft("CPU")}, 4*gib - mib, 4 * gib},
		{"", map[string]Room{"a": apu}, 26 * gib, 32 * gib},
		{"", map[string]Room{"a": apu, "b": soft("CPU")}, 12 * gib, 18 * gib},
		{"", map[string]Room{"a": {Name: "Vulkan0", Free: 110 * gib, Own: 96 * gib, Shared: true}}, 84 * gib, 99 * gib},
		{"90%", map[string]Room{"a": apu}, 48 * gib, 58 * gib},
		{" 256 mib", map[string]Room{"a": soft("Vulkan0"), "b": soft("Vulkan1")}, 256 * mib, 256 * mib},
		{"4GiB", map[string]Room{"a": {Name: "CUDA0", Free: 8 * gib}, "b": {Name: "GPUOpenCL"}}, 8*gib - mib, 8 * gib},
	} {
		size, copies, err := planned(t, c.amount, c.rooms)
		if total := size * int64(copies["a"]+copies["b"]); err != nil || total < c.low || total > c.high {
			t.Errorf("%q on %+v: %v copies of %d MiB, %v", c.amount, c.rooms, copies, size/mib, err)
		}
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	for amount, want := range map[string]string{"8GiB": "does not fit: CUDA0 has room for 6.7 GiB", "5%": "too little memory"} {
		if _, _, err := planned(t, amount, map[string]Room{"a": {Name: "CUDA0", Free: 8 * gib}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", amount, err)
		}
	}
	for _, amount := range []string{"90", "0%", "NaN%", "-1GiB", "lots", "9EiB"} {
		if _, err := Parse(amount); err == nil {
			t.Errorf("%q was taken", amount)
		}
	}
}
