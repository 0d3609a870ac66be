package history

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

// rejectionRate is the share of simulated nights of ten cells that are rejected, when the first few cells run at the given pace.
func rejectionRate(noise float64, nights, slowCells int, pace float64) float64 {
	const trials = 200
	rejected := 0
	for seed := range uint64(trials) {
		m := newMachine(seed, noise, 10)
		past, tonight := m.nights(nights), m.night(nights, 1)
		copy(tonight.Cells[:slowCells], m.night(nights, pace).Cells)
		if judged(past, tonight) {
			rejected++
		}
	}
	return float64(rejected) / trials
}

func TestFalseAlarmsAreRare(t *testing.T) {
	for _, c := range []struct {
		noise      float64
		nights     int
		pace, most float64
	}{
		{0.01, 1, 1, 0}, {0.02, 1, 1, 0.01}, {0.03, 1, 1, 0.05}, {0.03, 7, 1, 0.02}, {0.05, 7, 1, 0.15}, {0.05, 60, 1, 0.02},
		// A build just within the limit in every cell may fail on 5% of nights; 200 trials add up to 3% to that.
		{0.02, 1, 0.95, 0.08}, {0.02, 7, 0.95, 0.08}, {0.02, 60, 0.95, 0.08},
	} {
		rate := rejectionRate(c.noise, c.nights, 10, c.pace)
		if t.Logf("%+v: %.3f", c, rate); rate > c.most {
			t.Errorf("%+v: %.3f of the nights were rejected", c, rate)
		}
	}
}

func TestALossInOneCellIsCaught(t *testing.T) {
	for _, c := range []struct {
		noise  float64
		nights int
		pace   float64
	}{{0.01, 1, 0.82}, {0.01, 7, 0.88}, {0.01, 30, 0.9}, {0.03, 30, 0.8}} {
		rate := rejectionRate(c.noise, c.nights, 1, c.pace)
		if t.Logf("%+v: %.3f", c, rate); rate < 0.9 {
			t.Errorf("%+v: only %.3f of the nights were rejected", c, rate)
		}
	}
}

func TestCreepIsCaught(t *testing.T) {
	for _, c := range []struct {
		steady  int
		nightly float64
	}{{1, 0.98}, {30, 0.98}, {1, 0.997}} {
		worst := 0.0
		for seed := range uint64(20) {
			m := newMachine(seed, 0.01, 2)
			past, pace := m.nights(c.steady), c.nightly
			for tonight := m.night(len(past), pace); !judged(past, tonight) && pace > 0.5; tonight = m.night(len(past), pace) {
				past, pace = append(past, tonight), pace*c.nightly
			}
			worst = max(worst, 1-pace)
		}
		if t.Logf("%+v: caught by a loss of %.3f", c, worst); worst > 0.2 {
			t.Errorf("%+v: a loss of %.3f crept in", c, worst)
		}
	}
}

func TestALastingChangeBecomesTheStandard(t *testing.T) {
	for name, c := range map[string]struct {
		pace   float64
		accept func(*results.Run)
	}{
		"speed-up":    {1.5, func(*results.Run) {}},
		"no baseline": {0.7, func(r *results.Run) { r.BaselineRun = "" }},
		"wider limit": {0.7, func(r *results.Run) { r.Slower = 0.4 }},
		"waiver": {0.7, func(r *results.Run) {
			for _, metric := range metrics {
				r.Cells[0].Findings = append(r.Cells[0].Findings, results.Finding{Check: metric, Verdict: results.Slower, Waived: "accepted"})
			}
		}},
	} {
		m := newMachine(1, 0.01, 1)
		past, step := m.nights(20), m.night(20, c.pace)
		c.accept(step)
		for past = append(past, step); len(past) < 40; {
			tonight := m.night(len(past), c.pace)
			if judged(past, tonight) {
				t.Fatalf("%s: night %d: %v", name, len(past), tonight.Cells[0].Findings)
			}
			past = append(past, tonight)
		}
		if !judged(past, m.night(40, 0.8*c.pace)) {
			t.Errorf("%s: a loss from the new speed passed", name)
		}
	}
}

func TestOneLuckyNightSetsNoStandard(t *testing.T) {
	m := newMachine(1, 0.01, 1)
	if tonight := m.night(7, 1); judged(append(m.nights(6), m.night(6, 1.4)), tonight) {
		t.Error(tonight.Cells[0].Findings)
	}
}

func TestEachSpeedIsJudgedByItself(t *testing.T) {
	m := newMachine(1, 0, 1)
	past, tonight := m.nights(1), m.night(1, 1).Cells[0]
	tonight.Build, tonight.TG = "renamed", m.samples(25)
	findings, notes := JudgeSpeed(past, &tonight, 1, 0.05, 2)
	if len(findings) != 1 || findings[0].Check != "tg" || findings[0].Verdict != results.Slower || !strings.Contains(findings[0].Detail, "in the run night0") {
		t.Errorf("findings: %v", findings)
	}
	if !slices.Equal(notes, []string{"noise between nights could hide a loss of up to 10% in pp"}) {
		t.Errorf("notes: %q", notes)
	}
	past[0].Cells[0].Verdict = results.Corrupt
	if findings, _ := JudgeSpeed(past, &tonight, 1, 0.05, 2); findings != nil {
		t.Errorf("a failed cell's speed was the standard: %v", findings)
	}
}

func TestNoiseIsRecoveredDespiteAStep(t *testing.T) {
	m, logs := newMachine(3, 0.04, 1), []float64{}
	for i := range 400 {
		logs = append(logs, math.Log(m.samples(float64(1+i/200)).Median))
	}
	if got := nightlyNoise(logs, m.samples(1)).deviation; math.Abs(got-0.04) > 0.005 {
		t.Errorf("noise is %g, want 0.04", got)
	}
}

func TestNightsOfAnotherEditionSetNoStandard(t *testing.T) {
	m := newMachine(1, 0.01, 1)
	for edition, rejected := range []bool{true, false} {
		tonight := m.night(7, 0.5)
		if tonight.Cells[0].Recital = edition; judged(m.nights(7), tonight) != rejected {
			t.Errorf("in edition %d: %+v", edition, tonight.Cells[0].Findings)
		}
	}
}
