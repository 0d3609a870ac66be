package judge

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A change alters a docket at a place that the dice choose.
type change func(*docket, *rand.Rand)

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

func onExchange(alter func(*check.Exchange, *rand.Rand)) change {
	return func(d *docket, dice *rand.Rand) {
		if len(d.Exchanges) > 0 {
			if x := pick(dice, d.Exchanges...); x.Reply != nil {
				alter(x, dice)
			}
		}
	}
}

func onLaunch(alter func(*docket, int, *rand.Rand)) change {
	return func(d *docket, dice *rand.Rand) {
		if len(d.Launches) > 0 {
			alter(d, dice.IntN(len(d.Launches)), dice)
		}
	}
}

func onSweep(alter func(*evidence.Sweep, *rand.Rand)) change {
	return func(d *docket, dice *rand.Rand) {
		if d.Sweep != nil && len(d.Sweep.Rounds) > 0 {
			alter(d.Sweep, dice)
		}
	}
}

// quirks are what a healthy build shows too.
var quirks = map[string]change{
	"a weak model": onExchange(func(x *check.Exchange, dice *rand.Rand) {
		spoil(x, pick(dice, "", miss, loop)).Opinion = opinion(pick(dice, "", miss, loop), nil)
	}),
	"a model that loops": func(d *docket, _ *rand.Rand) {
		for _, x := range d.Exchanges[:3] {
			spoil(x, loop).Opinion = opinion(loop, nil)
		}
	},
	"a noisy moment": func(d *docket, _ *rand.Rand) {
		if d.Retest == nil && d.peers.Baseline != nil {
			d.retested(1)
		}
	},
	"no numbers": func(d *docket, _ *rand.Rand) { d.Reference, d.Uncompared = nil, "no time" },
	"no baseline": func(d *docket, _ *rand.Rand) {
		if d.Retest == nil {
			d.peers.Baseline = nil
		}
	},
}

// harms make the build's own evidence worse.
var harms = map[string]change{
	"a failure": onLaunch(func(d *docket, i int, dice *rand.Rand) {
		if d.Launches[i].Failure == nil {
			d.fail(i, pick(dice, engine.Crash, engine.Hang, engine.OutOfMemory, engine.Declined, engine.BadReply), true)
		}
	}),
	"a fallback": onLaunch(func(d *docket, i int, _ *rand.Rand) {
		d.Launches[i].Placement = &evidence.Placement{Shortfall: "all is on the CPU"}
	}),
	"a bad reply": onExchange(func(x *check.Exchange, dice *rand.Rand) {
		spoil(x, pick(dice, miss, loop, soup, spam, nan)).Opinion = pick(dice, nil, opinion("", unlikely), opinion(miss, unlikely), opinion(loop, unlikely))
	}),
	"a garbled word": onExchange(func(x *check.Exchange, _ *rand.Rand) {
		if len(x.Symptoms) == 0 {
			spoil(x, "").Opinion = opinion("", unlikely)
		}
	}),
	"more drift": func(d *docket, _ *rand.Rand) {
		if d.Trace != nil {
			d.Trace = trace(-d.Trace.Gen[0].Top[1].LogProb - 5 + 0.7)
		}
	},
	"a slice that drifts": onSweep(func(s *evidence.Sweep, _ *rand.Rand) { s.Rounds[0] = round(3) }),
	"a narrow fault": onSweep(func(s *evidence.Sweep, _ *rand.Rand) {
		if *s.Rounds[0].Stops[0].Drift < 1 {
			s.Rounds = []*evidence.Round{round(0.05, 5), round(0.05, 5), round(0.05, 5)}
		}
	}),
	"less speed": func(d *docket, _ *rand.Rand) {
		if d.Record.PP = speeds(d.Record.PP.Median * 0.8); d.Retest != nil {
			for i := range d.Retest.Speeds[0].Build {
				d.Retest.Speeds[0].Build[i] *= 0.8
			}
		}
	},
	"no samples": func(d *docket, _ *rand.Rand) { d.Dropped, d.Record.TG = "it read too few tokens", nil },
}

// losses take evidence away.
var losses = map[string]change{
	"an exchange": func(d *docket, dice *rand.Rand) {
		if n := len(d.Exchanges); n > 0 {
			i := dice.IntN(n)
			d.Exchanges = slices.Delete(d.Exchanges, i, i+1)
		}
	},
	"a reply":    onExchange(func(x *check.Exchange, _ *rand.Rand) { x.Reply, x.Symptoms = nil, nil }),
	"an opinion": onExchange(func(x *check.Exchange, _ *rand.Rand) { x.Opinion = nil }),
	"the leading along": onExchange(func(x *check.Exchange, _ *rand.Rand) {
		if x.Opinion != nil {
			x.Opinion.Departure, x.Opinion.Followed = nil, false
		}
	}),
	"a launch": onLaunch(func(d *docket, i int, _ *rand.Rand) {
		if from, to := d.exchangesOf(i); from <= to {
			d.Exchanges = slices.Delete(d.Exchanges, from, to)
		}
		d.Launches = slices.Delete(d.Launches, i, i+1)
	}),
	"a failure":   onLaunch(func(d *docket, i int, _ *rand.Rand) { d.Launches[i].Failure = nil }),
	"a placement": onLaunch(func(d *docket, i int, _ *rand.Rand) { d.Launches[i].Placement = nil }),
	"the script":  func(d *docket, _ *rand.Rand) { d.Script = nil },
	"the trace":   func(d *docket, _ *rand.Rand) { d.Trace = nil },
	"the generation path": func(d *docket, _ *rand.Rand) {
		if d.Trace != nil {
			d.Trace.Gen = nil
		}
	},
	"the reference's trace": func(d *docket, _ *rand.Rand) { d.Reference = nil },
	"the noise":             func(d *docket, _ *rand.Rand) { d.Noise = nil },
	"the sweep":             func(d *docket, _ *rand.Rand) { d.Sweep = nil },
	"a round of the sweep":  onSweep(func(s *evidence.Sweep, _ *rand.Rand) { s.Rounds = s.Rounds[:len(s.Rounds)-1] }),
	"a stop": onSweep(func(s *evidence.Sweep, dice *rand.Rand) {
		r, i := pick(dice, s.Rounds...), dice.IntN(10)
		r.Stops = slices.Delete(r.Stops, i, i+1)
	}),
	"the samples":        func(d *docket, _ *rand.Rand) { d.Record.PP = nil },
	"why there are none": func(d *docket, _ *rand.Rand) { d.Dropped = "" },
	"the retest":         func(d *docket, _ *rand.Rand) { d.Retest = nil },
	"a round": func(d *docket, _ *rand.Rand) {
		if d.Retest != nil && len(d.Retest.Speeds[0].Build) > 0 {
			s := &d.Retest.Speeds[0]
			s.Build, s.Baseline = s.Build[1:], s.Baseline[1:]
		}
	},
	"the baseline's cell": func(d *docket, _ *rand.Rand) {
		if b := d.peers.Baseline; b != nil {
			b.Result, d.peers.Carrier = new(Cell(&evidence.Cell{}, d.rules, Peers{})), nil
		}
	},
	"that it was measured": func(d *docket, _ *rand.Rand) { d.Measured = false },
}

// apply makes up to n of the changes, and returns their names.
func apply(d *docket, dice *rand.Rand, changes map[string]change, n int) (names []string) {
	for range n {
		name := pick(dice, slices.Sorted(maps.Keys(changes))...)
		changes[name](d, dice)
		names = append(names, name)
	}
	return names
}

// eachCell calls test with some thousands of cells, and fails unless every verdict was among them.
func eachCell(t *testing.T, test func(d *docket, dice *rand.Rand, story []string)) {
	t.Helper()
	dice, counts := rand.New(rand.NewPCG(13, 2)), map[results.Verdict]int{}
	for range 1500 {
		d := healthy()
		story := slices.Concat(apply(d, dice, quirks, dice.IntN(5)), apply(d, dice, harms, dice.IntN(3)))
		counts[d.verdict()]++
		test(d, dice, story)
	}
	if len(counts) < 10 {
		t.Errorf("the cells lack some verdict: %v", counts)
	}
}

func neverMends(t *testing.T, changes map[string]change) {
	t.Helper()
	eachCell(t, func(d *docket, dice *rand.Rand, story []string) {
		before := d.verdict()
		for tries := 0; tries < 5 && before != results.Pass; tries++ {
			altered := d.copied(t)
			if made := apply(altered, dice, changes, 1+dice.IntN(3)); altered.verdict() == results.Pass {
				t.Fatalf("a cell with %q is %s, and passes after %q", story, before, made)
			}
		}
	})
}

func TestTakingEvidenceAwayNeverGivesAPass(t *testing.T) { neverMends(t, losses) }

func TestWorseEvidenceNeverGivesAPass(t *testing.T) { neverMends(t, harms) }

func TestJudgingChangesNothingAndSurvivesStoring(t *testing.T) {
	eachCell(t, func(d *docket, _ *rand.Rand, story []string) {
		before, _ := json.Marshal(d.Cell)
		stored, result := d.copied(t), Cell(d.Cell, d.rules, d.peers)
		if after, _ := json.Marshal(d.Cell); string(after) != string(before) {
			t.Fatalf("judging changed the evidence of a cell with %q", story)
		}
		if stored.Reopen(); stored.verdict() != result.Verdict && d.Uncompared == "" {
			t.Fatalf("a cell with %q is %s, and %s once it is resumed", story, result.Verdict, stored.verdict())
		}
	})
}
