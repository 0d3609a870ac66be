//go:build long && linux

package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// place names a bit by what it is in its tensor's format.
func (b weightBit) place() string {
	switch inBlock := b.at % gguf.Q8Bytes; {
	case b.Type != "q8_0":
		return "outside the Q8_0 matrices"
	case inBlock < 2:
		return fmt.Sprintf("scale, byte %d", inBlock)
	}
	return fmt.Sprintf("value, bit %d", b.bit)
}

func TestLongFlippedBitsAreCaught(t *testing.T) {
	const trials = 150
	random, tried, caught, total := rand.New(rand.NewPCG(16, 0)), map[string]int{}, map[string]int{}, 0
	for n := 0; n < trials; {
		// Its phases last 6 s, so a bit has one whole cycle in which to show.
		s := startSoak(t, "2m", "128MiB")
		for began := time.Now(); n < trials && time.Since(began) < 80*time.Second; n++ {
			proc, model := s.ballastEngine()
			b := pickBit(t, model, "", random)
			undo := b.flip(t, proc)
			line := s.await(" after ", 17*time.Second)
			if tried[b.place()]++; strings.Contains(line, results.CorruptedMemory) {
				caught[b.place()], total = caught[b.place()]+1, total+1
			} else {
				t.Logf("missed in %s: %s %q", b.Name, b.place(), line)
				undo()
			}
		}
		s.interrupt()
	}
	for _, place := range slices.Sorted(maps.Keys(tried)) {
		t.Logf("%s: %d of %d", place, caught[place], tried[place])
	}
	if t.Logf("%d of %d", total, trials); total < trials*9/10 {
		t.Error("under 90% were caught")
	}
}

// These run one at a time, as other work would excuse a loss of speed.
func TestLongSoakFaultsShowWithinAMinute(t *testing.T) {
	for name, c := range map[string]struct {
		fault, text string
		code        int
	}{
		"token":   {"spam token=70 nth=2000", "a passing error", 1},
		"request": {"misread every=20", "a passing error", 1},
		"age":     {"misread uptime=30", "goes wrong with age", 1},
		"speed":   {"slow percent=100 uptime=30", "fell by", 1},
		"leak":    {"leak mib=8", "a leak", 0},
	} {
		t.Run(name+" on the CPU", func(t *testing.T) {
			r := soak(t, c.code, faulty(t, "bad", c.fault), "60s", "--memory", "256MiB")
			wantText(t, r.stdout, c.text)
			t.Log(r.stdout)
		})
		t.Run(name+" on one of two devices", func(t *testing.T) {
			length := "60s"
			if name == "token" {
				length = "5m" // In a minute, a software device makes too few to come to the wrong one.
			}
			r := soak(t, c.code, twoDevices(t, c.fault), length, "--memory", "32MiB")
			r.want(results.Pass, "", "two-Vulkan0")
			wantText(t, r.stdout, c.text)
			t.Log(r.stdout)
		})
	}
}

func wantNoAlarm(t *testing.T, r ran) {
	t.Helper()
	for _, c := range r.Cells {
		s := c.Soak
		if t.Logf("%s: busy %.3f, %d requests, %v", c.ID, s.Busy/s.Loaded, s.Requests, c.Notes); s.Leaks != nil || *s.Spread > 0 || s.OddCopies > 0 {
			t.Error(r.stdout)
		}
	}
}

func TestLongHealthySoaksRaiseNoAlarm(t *testing.T) {
	for i := range 20 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if i%2 == 1 {
				// Other work begins at some moment, and stays.
				other := exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprintf("sleep %d; while :; do :; done", 2*i))
				if err := other.Start(); err != nil {
					t.Fatal(err)
				}
			}
			plan, memory := strings.Replace(build(t, "cpu", "b9222"), `"-t", "1"`, "", 1), []string{"", "256MiB", "64MiB"}[i%3]
			if i%5 == 4 {
				plan, memory = twoDevices(t, "nan from=9000"), "32MiB"
			}
			wantNoAlarm(t, soak(t, 0, plan, "60s", "--memory", memory))
		})
	}
}

func TestLongAHalfHourSoakRaisesNoAlarm(t *testing.T) {
	wantNoAlarm(t, soak(t, 0, build(t, "cpu", "b9222"), "30m", "--memory", "256MiB"))
}
