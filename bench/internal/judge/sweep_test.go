package judge

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/sweep"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

const sliceNoise = 0.06

// round has the same drift at every stop but those of far, whose batches have as many tokens.
func round(drift float64, far ...int) *evidence.Round {
	r := &evidence.Round{Launch: launch(evidence.Sweeping, 20), Reference: "clean"}
	for i := range 20 {
		r.Stops = append(r.Stops, &evidence.Stop{Mark: sweep.Mark{Length: 30 + i, Batch: max(1, i%2*i)},
			Odds: []engine.Odds{{Token: 1}}, Sound: true, Drift: new(drift), Noise: new(sliceNoise)})
	}
	for _, i := range far {
		r.Stops[i].Drift = new(2.0)
	}
	return r
}

func (d *docket) sliced(rounds ...*evidence.Round) *docket {
	d.Sweep, d.peers.Swept = &evidence.Sweep{Layers: 2, Rounds: rounds}, true
	return d
}

func (d *docket) after(drift float64) *docket {
	d.peers.Baseline.SameDevice, d.peers.Baseline.Result.Sweep = true, &results.Sweep{Numeric: &results.Numeric{PromptPath: drift}}
	return d
}

func TestWhatASweepComesTo(t *testing.T) {
	const warning = "drift is above"
	for name, test := range map[string]struct {
		arrange func(*docket)
		verdict results.Verdict
		text    string
	}{
		"a healthy backend":    {func(d *docket) { d.sliced(round(0.08)) }, results.Pass, ""},
		"twice the noise":      {func(d *docket) { d.sliced(round(0.12)) }, results.Pass, warning + " 0.105"},
		"six times the noise":  {func(d *docket) { d.sliced(round(0.36)) }, results.Drift, "own noise is 0.060, and pass the limit of 0.3 "},
		"a wide max_drift":     {func(d *docket) { d.sliced(round(0.36)).rules.Limits.MaxDrift = 0.5 }, results.Pass, warning},
		"a narrow max_drift":   {func(d *docket) { d.sliced(round(0.08)).rules.Limits.MaxDrift = 0.01 }, results.Pass, ""},
		"FP4 weights":          {func(d *docket) { d.sliced(round(0.9)).rules.Limits.FP4 = true }, results.Pass, warning},
		"FP4 on such a GPU":    {func(d *docket) { d.sliced(round(0.9)).rules.Limits.FP4, d.Sweep.FourBits = true, true }, results.Pass, ""},
		"a device like before": {func(d *docket) { d.sliced(round(0.12)).after(0.1) }, results.Pass, ""},
		"a quiet device":       {func(d *docket) { d.sliced(round(0.1)).after(0.01) }, results.Pass, warning},
		"last night's warning": {func(d *docket) { d.sliced(round(0.2)).after(0.2) }, results.Pass, warning},
		"another device":       {func(d *docket) { d.sliced(round(0.12)).after(0.1).peers.Baseline.SameDevice = false }, results.Pass, warning},
		"one place, once":      {func(d *docket) { d.sliced(round(0.05, 7)) }, results.Error, "another round"},
		"places by chance":     {func(d *docket) { d.sliced(round(0.05, 7, 9), round(0.05, 7), round(0.05, 9)) }, results.Pass, ""},
		"one place, thrice":    {func(d *docket) { d.sliced(round(0.05, 3, 7), round(0.05, 7), round(0.05, 7)) }, results.Drift, "after a batch of 7"},
		"no second opinion":    {func(d *docket) { d.sliced(round(0.05, 7), &evidence.Round{Launch: launch(evidence.Sweeping, 0)}) }, results.Pass, "may be chance"},
		"NaN":                  {func(d *docket) { d.sliced(round(0.05)).Sweep.Rounds[0].Stops[4].NaN = true }, results.Corrupt, "NaN"},
		"NaN on both sides": {func(d *docket) {
			stop := d.sliced(round(0.05)).Sweep.Rounds[0].Stops[4]
			stop.NaN, stop.TheirNaN = true, true
		}, results.Suspect, "model file"},
		"one place thrice, and one not compared again": {func(d *docket) {
			d.sliced(round(0.05, 3, 7), round(0.05, 7), round(0.05, 7)).Sweep.Rounds[1].Stops[3].Drift = nil
			d.Sweep.Rounds[2].Stops[3].Drift = nil
		}, results.Drift, "after a batch of 7"},
		"a reference that slips at a near tie": {func(d *docket) { d.sliced(round(2)).Reference.Trace.Wrong = true }, results.Drift, "slice"},
		"a reference that is far off":          {func(d *docket) { d.sliced(round(2)).Reference.Trace.Wrong, d.Trace = true, trace(4) }, results.Pass, "no slice was checked"},
		"no sweep":                             {func(d *docket) { d.Sweep = nil }, results.Error, "sweep has not run"},
		"no cut":                               {func(d *docket) { d.Sweep = &evidence.Sweep{Omitted: "too odd"} }, results.Pass, "no slice was checked: too odd"},
		"a crash": {func(d *docket) {
			l := d.sliced(round(0.05)).Sweep.Rounds[0].Launch
			l.Done, l.Failure = false, &evidence.Failure{Kind: engine.Crash, Cause: "it died"}
		}, results.Crash, "with a slice of the first 2 layers, it died"},
		"a slice that does not load": {func(d *docket) {
			d.sliced(&evidence.Round{Launch: &evidence.Launch{Failure: &evidence.Failure{Kind: engine.Crash, Cause: "it died"}}})
		}, results.Pass, "no slice was checked"},
		"a noisy whole model": {func(d *docket) { d.Trace, d.Noise = trace(1.2), new(0.2) }, results.Pass, warning + " 0.7"},
		"a quiet whole model": {func(d *docket) { d.Trace, d.Noise = trace(0.6), new(0.001) }, results.Drift, "the limit is 0.5"},
		"a wild whole model":  {func(d *docket) { d.Trace, d.Noise = trace(2.1), new(3.0) }, results.Drift, "the limit is 2"},
	} {
		d := healthy()
		test.arrange(d)
		c := Cell(d.Cell, d.rules, d.peers)
		said := strings.Join(append(c.Notes, results.Worst(c.Findings).Detail), "")
		if c.Verdict != test.verdict || !strings.Contains(said, test.text) || test.text == "" && said != "" {
			t.Errorf("%s: %s with %q, want %s with %q", name, c.Verdict, said, test.verdict, test.text)
		}
	}
}

func TestAFindingGoesOnlyToTheCellsThatReachIt(t *testing.T) {
	whole := healthy().sliced(round(0.05, 15), round(0.05, 15), round(0.05, 15)).Sweep
	for reach, want := range map[int]results.Verdict{44: results.Pass, 45: results.Drift} {
		d := healthy()
		if d.Sweep = whole.Within(reach); d.verdict() != want {
			t.Errorf("a cell that reaches %d is %s", reach, d.verdict())
		}
	}
}
