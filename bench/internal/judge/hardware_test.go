package judge

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

func TestWhatTheCountersComeTo(t *testing.T) {
	type counts = map[string]int64
	for _, test := range []struct {
		seen    results.Health
		verdict results.Verdict
		text    string
	}{
		{results.Health{Before: counts{devices.MemoryUncorrected: 0, devices.BusCorrected: 90}, Width: 16, MaxWidth: 16, Seconds: 60}, results.Pass, ""},
		{results.Health{Rise: counts{devices.MemoryUncorrected: 1}}, results.Hardware, "RTX at 0000:01:00.0 had errors of memory that could not"},
		{results.Health{Rise: counts{devices.BusUncorrected: 1}}, results.Hardware, "PCIe errors"},
		{results.Health{Rise: counts{devices.Lost: 1}}, results.Hardware, "lost"},
		{results.Health{Before: counts{devices.RetireFailed: 1}}, results.Hardware, "could not take out of use"},
		{results.Health{Xids: []int{13, 79}}, results.Hardware, "Xid 79"},
		{results.Health{Xids: []int{13}}, results.Pass, "Xid 13, and no request failed"},
		{results.Health{Xids: []int{63}}, results.Pass, "Xid 63"},
		{results.Health{Rise: counts{devices.Resets: 1}}, results.Pass, "was reset"},
		{results.Health{Rise: counts{devices.MemoryCorrected: 5}}, results.Pass, "were corrected"},
		{results.Health{Before: counts{devices.MemoryUncorrected: 2}}, results.Pass, "before"},
		{results.Health{Rise: counts{devices.Replays: 8}, Seconds: 1}, results.Pass, ""},
		{results.Health{Rise: counts{devices.Replays: 20}, Seconds: 180}, results.Pass, ""},
		{results.Health{Rise: counts{devices.Replays: 20}, Seconds: 60}, results.Pass, "packets"},
		{results.Health{Width: 4, Generation: 4, MaxWidth: 16, MaxGeneration: 4, Seconds: 60}, results.Pass, "ran at PCIe 4 x4, where card and slot allow PCIe 4 x16"},
		{results.Health{Width: 16, Generation: 1, MaxWidth: 16, MaxGeneration: 4, Seconds: 1}, results.Pass, ""},
	} {
		d := healthy()
		test.seen.Name, test.seen.PCI = "RTX", "0000:01:00.0"
		d.Launches[1].Health = []results.Health{test.seen}
		c := Cell(d.Cell, d.rules, d.peers)
		said := strings.Join(append(c.Notes, results.Worst(c.Findings).Detail), "")
		if c.Verdict != test.verdict || !strings.Contains(said, test.text) || test.text == "" && said != "" {
			t.Errorf("%+v is %s with %q, want %s with %q", test.seen, c.Verdict, said, test.verdict, test.text)
		}
	}
}

func TestAnXidBesideACrashLeavesTheCauseOpen(t *testing.T) {
	d := healthy()
	d.fail(0, engine.Crash, true)
	d.Launches[0].Health = []results.Health{{Name: "RTX", Xids: []int{31}}}
	if c := Cell(d.Cell, d.rules, d.peers); c.Verdict != results.Crash || !strings.Contains(strings.Join(c.Notes, ""), "Xid 31 while this cell failed") {
		t.Errorf("%s: %v", c.Verdict, c.Notes)
	}
}
