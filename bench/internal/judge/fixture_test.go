package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A docket is all that the judge is given for one cell.
type docket struct {
	*evidence.Cell
	rules Rules
	peers Peers
}

func (d *docket) verdict() results.Verdict { return Cell(d.Cell, d.rules, d.peers).Verdict }

// copied goes through JSON, as stored evidence does.
func (d *docket) copied(t *testing.T) *docket {
	t.Helper()
	again := &docket{&evidence.Cell{}, d.rules, d.peers}
	if data, err := json.Marshal(d.Cell); err != nil || json.Unmarshal(data, again.Cell) != nil {
		t.Fatal("the evidence cannot be stored", err)
	}
	if b := d.peers.Baseline; b != nil {
		again.peers.Baseline = new(*b)
	}
	return again
}

const (
	answer = "the right words"
	places = 8
)

var rightTokens = []int{1, 2, 3, 4, 5, 6}

func reply(text string, tokens []int) engine.Reply {
	return engine.Reply{Text: text, Tokens: tokens, Generated: len(tokens)}
}

func recited(name string) *check.Exchange {
	return &check.Exchange{Name: name, Length: 511, Answer: answer, AnswerTokens: rightTokens, Known: len(rightTokens),
		Request: engine.Request{Tokens: []int{len(name)}, Odds: name == "ragged"}, Reply: new(reply(answer, rightTokens))}
}

func seen(name string) []check.Symptom {
	if name == "" {
		return nil
	}
	return []check.Symptom{{Check: name}}
}

// spoil has the reply go wrong at its third token, with the given symptom or as a mere slip.
func spoil(x *check.Exchange, symptom string) *check.Exchange {
	x.Reply, x.Symptoms = new(reply("the wrong words", []int{1, 2, 9, 9, 9, 9})), seen(symptom)
	return x
}

func opinion(symptom string, departure *check.Departure) *check.Opinion {
	return &check.Opinion{Reply: reply(answer, rightTokens), Symptoms: seen(symptom), Departure: departure, Followed: true}
}

var unlikely = &check.Departure{Index: 2, Gap: 9}

// trace has a runner-up that lies off by the given amount at every place.
func trace(off float64) *check.Trace {
	steps := slices.Repeat([]engine.Step{{Token: 1, Top: []engine.Odds{{Token: 1, LogProb: -0.01}, {Token: 2, LogProb: -5 - off}}}}, places)
	return &check.Trace{Prompt: steps[:3], Gen: steps[3:]}
}

func speeds(median float64) *results.Samples {
	return results.Summarize([]float64{median * 0.999, median, median * 1.001})
}

func launch(purpose evidence.Purpose, requests int, workloads ...string) *evidence.Launch {
	return &evidence.Launch{Purpose: purpose, Workloads: workloads, Loaded: true, Done: true, NGL: 9, Requests: requests,
		Placement: &evidence.Placement{Devices: 1, Offloaded: 9}}
}

func healthyEvidence() *evidence.Cell {
	e := &evidence.Cell{Measured: true, Worked: true, Trace: trace(0), Reference: &evidence.Reference{Name: "clean", Trace: trace(0)},
		Record:   results.Cell{Prompt: 512, Gen: 128, PP: speeds(1000), TG: speeds(100)},
		Launches: []*evidence.Launch{launch(evidence.Measuring, 4), launch(evidence.Working, 1, "chat"), launch(evidence.Working, 2, "concurrent")}}
	for i, name := range []string{"ragged", "timed 1", "timed 2", "timed 3", "chat", "concurrent", "concurrent"} {
		e.Exchanges = append(e.Exchanges, recited(name))
		e.Exchanges[i].Workload = i >= 4
	}
	e.Script = &evidence.Script{Request: e.Exchanges[0].Request, Answer: rightTokens, Batches: [][]int{{7, 7, 7}, {8, 8, 8}}}
	return e
}

// healthy returns a trained model's cell on a GPU, with workloads, a reference and a baseline.
func healthy() *docket {
	baseline := healthyEvidence()
	d := &docket{healthyEvidence(), Rules{WarmUp: true, Timed: true, Slower: 0.05, Limits: Limits{Warn: trainedWarn, Reject: trainedLimit, Noisy: true}},
		Peers{Workloads: []string{"chat", "concurrent"}, RecitesAt: []int{128, 512}, Baseline: &Baseline{Result: &baseline.Record}, Carrier: baseline}}
	d.Noise = new(0.1)
	return d.sliced(round(0.05))
}

// retested has the cell seem slow in pp, and then keep the given share of the baseline's speed in four rounds.
func (d *docket) retested(share float64) {
	d.Record.PP, d.Retest = speeds(500), &evidence.Retest{Against: "old", Speeds: []results.Retest{{Metric: "pp", Confidence: 0.975}}}
	for round := range 4 {
		s := &d.Retest.Speeds[0]
		s.Baseline, s.Build = append(s.Baseline, 1000), append(s.Build, share*(1000+float64(round)))
		d.Launches = append(d.Launches, launch(evidence.Retesting, 0))
	}
}

// exchangesOf returns where the exchanges of a launch begin and end.
func (d *docket) exchangesOf(launch int) (from, to int) {
	for _, l := range d.Launches[:launch] {
		from += l.Requests
	}
	return from, min(len(d.Exchanges), from+d.Launches[launch].Requests)
}

// fail has a launch end in its last request or, if it is not loaded, at its start.
func (d *docket) fail(launch int, kind engine.Kind, loaded bool) {
	l := d.Launches[launch]
	from, to := d.exchangesOf(launch)
	l.Done, l.Failure = false, &evidence.Failure{Kind: kind, Cause: fmt.Sprint("it failed: ", kind)}
	if l.Loaded = loaded; !loaded {
		d.Exchanges, l.Requests, l.Placement = slices.Delete(d.Exchanges, from, to), 0, nil
	} else if to > from {
		x := d.Exchanges[to-1]
		x.Reply, x.Symptoms, x.Opinion, l.Failure.Request = nil, nil, nil, x.Name
	}
	if l.Purpose == evidence.Retesting {
		d.Retest.FailedOn = "new"
	}
	if l.Purpose == evidence.Measuring && !loaded {
		d.Script, d.Trace, d.Reference = nil, nil, nil
	}
}
