package triage

import "testing"

func TestBothFormsOfAVersionStateTheirNumber(t *testing.T) {
	for version, want := range map[string]int{"9222 (3c585b3)": 9222, "1.1.0-dev (build 10470, commit 3c585b3)": 10470, "1.1.0": 0, "": 0} {
		if got := StatedNumber(version); got != want {
			t.Errorf("%q gave %d", version, got)
		}
	}
}
