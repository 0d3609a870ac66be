package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

const (
	spam, nan, loop, soup, miss = results.CheckReservedTokens, results.CheckNaN, "loop", "symbol-soup", check.KnownAnswer
	// The launches of a healthy cell that has been retested.
	own, chat, concurrent, retest = 0, 1, 2, 3
)

func TestAHealthyCellPassesWithoutAWord(t *testing.T) {
	d := healthy()
	if r := Cell(d.Cell, d.rules, d.peers); r.Verdict != results.Pass || r.Notes != nil || r.Numeric == nil {
		t.Errorf("%+v", r)
	}
}

func TestEachFailureInEachLaunch(t *testing.T) {
	for kind, want := range map[engine.Kind]results.Verdict{
		engine.Crash: results.Crash, engine.Hang: results.Hang, engine.BadReply: results.Error, engine.BadArguments: results.Error,
		engine.OutOfMemory: results.Skipped, engine.Declined: results.Skipped,
	} {
		for _, launch := range []int{own, chat, concurrent, retest} {
			for _, loaded := range []bool{false, true} {
				d := healthy()
				d.retested(1)
				d.fail(launch, kind, loaded)
				findings := Cell(d.Cell, d.rules, d.peers).Findings
				if f := results.Worst(findings); f.Verdict != want || f.BaselineRan != (want == results.Skipped && (launch == chat || launch == concurrent)) {
					t.Errorf("%s in launch %d, loaded %v: %+v", kind, launch, loaded, findings)
				}
			}
		}
	}
}

func TestPlacementInEachLaunch(t *testing.T) {
	for _, launch := range []int{own, chat, concurrent, retest} {
		for placement, want := range map[*evidence.Placement]results.Verdict{
			nil: results.Error, {Offloaded: 9, Shortfall: "no GPU was opened"}: results.Fallback, {Devices: 1, Offloaded: 9, Software: "llvmpipe"}: results.Fallback,
		} {
			d := healthy()
			d.retested(1)
			if d.rules.AnyQuant, d.Launches[launch].Placement = true, placement; d.verdict() != want {
				t.Errorf("%+v in launch %d is %s", placement, launch, d.verdict())
			}
		}
	}
}

func TestBlame(t *testing.T) {
	onARightToken := &check.Departure{Index: 1, Gap: 9}
	for name, test := range map[string]struct {
		symptom string
		opinion *check.Opinion
		more    func(*check.Exchange)
		want    results.Verdict
	}{
		"the probe needs no reference":         {miss, nil, func(x *check.Exchange) { x.Exact = true }, results.Corrupt},
		"spam, unasked":                        {spam, nil, nil, results.Corrupt},
		"a loop, unasked":                      {loop, nil, nil, results.Error},
		"invalid bytes, unasked":               {results.CheckInvalidBytes, nil, nil, results.Error},
		"spam on both":                         {spam, opinion(spam, nil), nil, results.Suspect},
		"spam against a loop":                  {spam, opinion(loop, unlikely), nil, results.Corrupt},
		"NaN with the same tokens":             {nan, opinion("", nil), nil, results.Corrupt},
		"a miss against spam":                  {miss, opinion(spam, unlikely), nil, results.Suspect},
		"one loop on both":                     {loop, opinion(loop, nil), nil, results.Pass},
		"two loops that lie far apart":         {loop, opinion(loop, unlikely), nil, results.Suspect},
		"soup on both":                         {soup, opinion(soup, nil), nil, results.Suspect},
		"soup against a loop":                  {soup, opinion(loop, unlikely), nil, results.Corrupt},
		"a miss on both":                       {miss, opinion(miss, nil), nil, results.Pass},
		"a miss on both, with unlikely tokens": {miss, opinion(miss, unlikely), nil, results.Corrupt},
		"a miss on both, not followed":         {miss, &check.Opinion{Symptoms: seen(miss)}, nil, results.Error},
		"a reference that errs first":          {miss, opinion(miss, onARightToken), nil, results.Pass},
		"the user's case missed on both":       {miss, opinion(miss, nil), func(x *check.Exchange) { x.Own = true }, results.Suspect},
		"the user's case loops on both":        {loop, opinion(loop, nil), func(x *check.Exchange) { x.Own = true }, results.Suspect},
		"an unlikely token":                    {miss, opinion("", unlikely), nil, results.Corrupt},
		"a loop after a near tie":              {loop, opinion("", nil), nil, results.Pass},
		"a loop that cannot be followed":       {loop, &check.Opinion{Reply: reply("", rightTokens)}, func(x *check.Exchange) { x.Reply.Generated++ }, results.Error},
		"a miss that cannot be followed":       {miss, &check.Opinion{Symptoms: seen(miss)}, func(x *check.Exchange) { x.Reply.Generated++ }, results.Error},
		"a new miss on both":                   {miss, &check.Opinion{Symptoms: seen(miss), Followed: true, RightBefore: true}, nil, results.Suspect},
		"a trusted reply that it disowns":      {miss, &check.Opinion{Symptoms: seen(miss), Followed: true, Disowned: unlikely}, nil, results.Corrupt},
		"a slip at a near tie":                 {"", opinion("", nil), nil, results.Pass},
		"a slip into an unlikely token":        {"", opinion(miss, unlikely), nil, results.Corrupt},
		"a slip against a broken reference":    {"", opinion(soup, unlikely), nil, results.Pass},
		"a slip that waits for the reference":  {"", nil, nil, results.Error},
		"a slip past the budget":               {"", nil, func(x *check.Exchange) { x.Unasked = "no time" }, results.Pass},
	} {
		d := healthy()
		x := spoil(d.Exchanges[1], test.symptom)
		if x.Opinion = test.opinion; test.more != nil {
			test.more(x)
		}
		if got := d.verdict(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAWeakModelAndABrokenFile(t *testing.T) {
	for name, test := range map[string]struct {
		symptom   string
		exchanges []int
		recitesAt []int
		want      results.Verdict
	}{
		"it loops in the workloads":              {loop, []int{4, 5, 6}, nil, results.Pass},
		"it loops in half its recitals":          {loop, []int{1, 2}, nil, results.Pass},
		"it loops in most":                       {loop, []int{1, 2, 3}, nil, results.Suspect},
		"it misses all but one":                  {miss, []int{0, 1, 2}, []int{128}, results.Pass},
		"it recites only at shorter":             {miss, []int{0, 1, 2, 3}, []int{128}, results.Suspect},
		"it never recites, but its numbers hold": {miss, []int{0, 1, 2, 3}, nil, results.Pass},
	} {
		d := healthy()
		for _, i := range test.exchanges {
			spoil(d.Exchanges[i], test.symptom).Opinion = opinion(test.symptom, nil)
		}
		if d.peers.RecitesAt = test.recitesAt; d.verdict() != test.want {
			t.Errorf("%s: got %s, want %s", name, d.verdict(), test.want)
		}
		if d.Reference, d.Exempt = nil, "it is its own reference"; !Recites(d.Cell) && d.verdict() == results.Pass {
			t.Errorf("%s: it passes with nothing to judge it by", name)
		}
	}
}

func TestLoopsDoNotHideThatNothingCanJudgeACell(t *testing.T) {
	for loops, want := range []results.Verdict{results.Error, results.Error, results.Error, results.Error, results.Suspect} {
		d := healthy()
		for i, x := range recitals(d.Cell) {
			symptom := map[bool]string{true: loop, false: miss}[i < loops]
			spoil(x, symptom).Opinion = opinion(symptom, nil)
		}
		if d.Reference, d.Exempt, d.peers.RecitesAt = nil, "it is its own reference", nil; d.verdict() != want {
			t.Errorf("with %d loops in 4 recitals it is %s", loops, d.verdict())
		}
	}
}

func TestNearTiesAreNoDeparture(t *testing.T) {
	step := engine.Step{Top: []engine.Odds{{Token: 0, LogProb: -0.4}, {Token: 1, LogProb: -1.4}, {Token: 2, LogProb: -5.4}}}
	for token, departs := range map[int]bool{0: false, 1: false, 2: true, 10: true} {
		if got := Depart(0, step, token) != nil; got != departs {
			t.Errorf("token %d departs: %v", token, got)
		}
	}
}

func TestRetests(t *testing.T) {
	for share, want := range map[float64]results.Verdict{1: results.Pass, 0.96: results.Pass, 0.9: results.Slower} {
		d := healthy()
		if d.Record.PP = speeds(500); d.verdict() != results.Error || !slices.Equal(SeemsSlower(d.Cell, d.rules, d.peers), []string{"pp"}) {
			t.Errorf("before its retest, the cell is %s", d.verdict())
		}
		if d.retested(share); d.verdict() != want || SeemsSlower(d.Cell, d.rules, d.peers) != nil {
			t.Errorf("at %g of the speed, the cell is %s", share, d.verdict())
		}
	}
}

func TestAWaiverAcceptsNoCheckThatIsStillToCome(t *testing.T) {
	d := healthy()
	d.rules.Waivers, d.Reference = []matrix.Waiver{{Reason: "anything goes"}}, nil
	if findings := Cell(d.Cell, d.rules, d.peers).Findings; results.Standing(findings) != results.Error {
		t.Errorf("%+v", findings)
	}
}

func TestTheFirstReleasesEvidenceGivesItsFindings(t *testing.T) {
	const dir = "../../../results/testdata/format1"
	run, err := results.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, stored := range run.Cells {
		e, err := evidence.Read(dir, stored.ID)
		if err != nil {
			t.Fatal(err)
		}
		rules := Rules{WarmUp: true, Timed: true, Slower: run.Slower}
		if strings.HasPrefix(stored.ID, "noisy/") {
			rules.Waivers = []matrix.Waiver{{Reason: "known"}}
		}
		if got := Cell(e, rules, Peers{}); !slices.Equal(got.Findings, stored.Findings) {
			t.Errorf("%s:\n got %+v\nwant %+v", stored.ID, got.Findings, stored.Findings)
		}
	}
}

func TestFourBitActivationsWidenTheLimitOnlyWhereTheyMayBe(t *testing.T) {
	for _, test := range []struct {
		quant        string
		ours, theirs bool
		off          float64
		want         results.Verdict
	}{
		{"MXFP4_MOE", true, false, 0.5, results.Pass}, {"MXFP4_MOE", false, true, 0.5, results.Pass}, {"MXFP4_MOE", true, true, 1.2, results.Drift},
		{"MXFP4_MOE", false, false, 0.5, results.Drift}, {"Q4_0", true, false, 0.5, results.Drift},
	} {
		d := healthy()
		d.rules.Limits = limits(matrix.Cell{Build: &matrix.Build{}, File: &matrix.ModelFile{Builtin: "probe-moe", Quant: test.quant}}, Exact, 0)
		d.Trace = trace(test.off)
		if d.Trace.FourBits, d.Reference.Trace.FourBits = test.ours, test.theirs; d.verdict() != test.want {
			t.Errorf("%+v: got %s", test, d.verdict())
		}
	}
}
