package judge

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/results"
)

// soaked returns a healthy soak of ten minutes, whose speeds and memory wobble.
func soaked(random *rand.Rand) *docket {
	s := &results.Soak{Planned: 600, Seconds: 600, Done: true, Passes: 100, Requests: 1200, Spread: new(0.0)}
	for start := 0.0; start < 600; start += 5 {
		s.Spans = append(s.Spans, results.Span{Start: start, Seconds: 5, Requests: 10, PP: 900 + 200*random.Float64(), TG: 90 + 20*random.Float64(),
			HostBytes: 1<<30 + random.Int64N(64<<20), HostFree: 8 << 30, DeviceBytes: 20 << 30, DeviceFree: 1 << 30})
	}
	return &docket{Cell: &evidence.Cell{Record: results.Cell{Soak: s}, Measured: true, Launches: []*evidence.Launch{{Purpose: evidence.Measuring, Loaded: true, Done: true}}},
		rules: Rules{Answer: Exact, Cores: 8}}
}

// between changes the spans that start in a stretch of time.
func between(from, to float64, change func(*results.Span)) func(*docket) {
	return func(d *docket) {
		for i := range d.Record.Soak.Spans {
			if s := &d.Record.Soak.Spans[i]; s.Start >= from && s.Start < to {
				change(s)
			}
		}
	}
}

func TestASoaksEvidenceGivesItsVerdict(t *testing.T) {
	halve := func(s *results.Span) { s.TG /= 2 }
	onGPU := func(change func(*docket)) func(*docket) {
		return func(d *docket) { d.rules.Cores, d.rules.OnGPU = 16, true; change(d) }
	}
	faults := func(all ...results.SoakFault) func(*docket) { return func(d *docket) { d.Record.Soak.Faults = all } }
	for name, c := range map[string]struct {
		change  func(*docket)
		verdict results.Verdict
		text    string
	}{
		"healthy":             {func(*docket) {}, results.Pass, ""},
		"a small loss":        {between(100, 600, func(s *results.Span) { s.TG *= 0.85 }), results.Pass, ""},
		"a brief loss":        {between(100, 200, halve), results.Pass, ""},
		"a loss at the end":   {between(570, 600, halve), results.Pass, ""},
		"a lasting loss":      {between(400, 600, halve), results.Slower, "after 6m40s and for 3m20s; no throttling"},
		"a long loss, healed": {between(100, 450, halve), results.Slower, "tg (generation) fell"},
		"heat":                {between(90, 600, func(s *results.Span) { s.PP, s.Throttled = s.PP/2, []string{"thermal"} }), results.Slower, "throttled (thermal)"},
		"other work":          {between(400, 600, func(s *results.Span) { s.TG, s.OtherLoad = s.TG/2, 1 }), results.Pass, "other programs kept 1.0"},
		"steady other work": {func(d *docket) {
			between(0, 600, func(s *results.Span) { s.OtherLoad = 1 })(d)
			between(400, 600, halve)(d)
		}, results.Slower, "fell"},
		"a machine that was full all along": {func(d *docket) {
			between(0, 600, func(s *results.Span) { s.OtherLoad = 5 })(d)
			between(400, 600, halve)(d)
		}, results.Pass, "other programs kept 5.0"},
		"another software device": {func(d *docket) {
			d.Record.Soak.Beside = 1
			between(400, 600, func(s *results.Span) { s.TG = 65 })(d)
		}, results.Pass, "shared the processor"},
		"work beside a GPU": {onGPU(between(400, 600, func(s *results.Span) { s.TG, s.OtherLoad = s.TG/2, 2 })), results.Slower, "fell"},
		"work on the GPU":   {onGPU(between(400, 600, func(s *results.Span) { s.TG, s.OtherProcesses = s.TG/2, 1 })), results.Pass, "another process used the GPU"},
		"a loss that each rest cures": {between(100, 600, func(s *results.Span) {
			if int(s.Start)%45 != 0 {
				halve(s)
			}
		}), results.Slower, "fell"},
		"a container on a busy host": {onGPU(func(d *docket) {
			between(0, 600, func(s *results.Span) { s.OtherLoad = 14 })(d)
			between(400, 600, func(s *results.Span) { s.TG, s.OtherLoad = s.TG*0.65, 14.5 })(d)
		}), results.Slower, "fell"},
		"heat beside an idle process": {onGPU(func(d *docket) {
			between(0, 600, func(s *results.Span) { s.OtherProcesses = 1 })(d)
			between(400, 600, func(s *results.Span) { s.TG, s.Throttled = s.TG/2, []string{"thermal"} })(d)
		}), results.Slower, "thermal"},
		"an outvoted copy":          {func(d *docket) { d.Record.Soak.Copies, d.Record.Soak.OddCopies = 3, 1 }, results.Corrupt, "than the other 2"},
		"two copies apart":          {func(d *docket) { d.Record.Soak.Copies, d.Record.Soak.OddCopies = 2, 1 }, results.Suspect, "a stuck bit"},
		"a trained model's garbage": {func(d *docket) { d.rules.Answer, d.Record.Soak.Spread = Likely, new(20.0) }, results.Drift, "no rounding explains"},
		"one step in memory":        {between(300, 600, func(s *results.Span) { s.DeviceBytes += 1 << 30 }), results.Pass, ""},
		"a leak": {between(0, 600, func(s *results.Span) { s.DeviceBytes += int64(s.Start) << 21 }), results.Pass,
			"device memory keeps growing, by 1.0 MiB a request or 7.0 GiB an hour, and at that rate runs out in 8m32s"},
		"another's memory": {between(100, 600, func(s *results.Span) { s.DeviceBytes, s.OtherProcesses = s.DeviceBytes+int64(s.Start)<<21, 1 }), results.Pass, ""},
		"cut short":        {func(d *docket) { d.Record.Soak.Done, d.Record.Soak.Seconds = false, 60 }, results.Error, "ended after 1m0s of its 10m0s"},
		"never repeated":   {func(d *docket) { d.Record.Soak.Passes = 0 }, results.Error, "none of its answers"},
		"a hot fault":      {faults(results.SoakFault{Seconds: 90, Readings: results.Readings{TempC: new(84.0), PowerW: new(310.0)}}), results.Corrupt, "after 1m30s (84 °C, 310 W)"},
		"after idling":     {faults(results.SoakFault{AfterIdle: true}, results.SoakFault{AfterIdle: true}), results.Corrupt, "right after an idle spell"},
		"with age":         {faults(results.SoakFault{Again: true, Age: 31}, results.SoakFault{Again: true, Age: 33}), results.Corrupt, "goes wrong with age"},
		"cut off in doubt": {faults(results.SoakFault{Unsettled: true, Token: 3}), results.Corrupt, "before more could be learnt"},
		"a counter": {func(d *docket) {
			d.Record.Health = []results.Health{{Name: "Kestrel", Rise: map[string]int64{"memory_uncorrected": 1}}}
		}, results.Hardware, "could not be corrected"},
	} {
		for seed := range uint64(20) {
			d := soaked(rand.New(rand.NewPCG(seed, 16)))
			c.change(d)
			got := Cell(d.copied(t).Cell, d.rules, d.peers)
			said := strings.TrimSpace(results.Worst(got.Findings).Detail + " " + strings.Join(got.Notes, " "))
			if got.Verdict != c.verdict || !strings.Contains(said, c.text) || c.text == "" && said != "" {
				t.Fatalf("%s, seed %d: %s: %s", name, seed, got.Verdict, said)
			}
		}
	}
}
