package check

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// step returns the top ten of the logits, as the engine would.
func step(logits []float64) engine.Step {
	var total float64
	for _, l := range logits {
		total += math.Exp(l)
	}
	var top []engine.Odds
	for token, l := range logits {
		top = append(top, engine.Odds{Token: token, LogProb: l - math.Log(total)})
	}
	slices.SortFunc(top, func(a, b engine.Odds) int { return cmp.Compare(b.LogProb, a.LogProb) })
	return engine.Step{Token: top[0].Token, Top: top[:10]}
}

// traces returns a confident reference and a build that has noise of the given size at each place.
func traces(random *rand.Rand, sigma func(place int) float64) (build, reference Trace) {
	for place := range 52 {
		logits, noisy := make([]float64, 50), make([]float64, 50)
		for i := range logits {
			if logits[i] = 2 * random.NormFloat64(); i == 0 {
				logits[i] = 15
			}
			noisy[i] = logits[i] + sigma(place)*random.NormFloat64()
		}
		if place < 5 {
			build.Prompt, reference.Prompt = append(build.Prompt, step(noisy)), append(reference.Prompt, step(logits))
		} else {
			build.Gen, reference.Gen = append(build.Gen, step(noisy)), append(reference.Gen, step(logits))
		}
	}
	return build, reference
}

func TestDriftMeasuresNoiseUnderAConfidentAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 100 {
		sigma := random.Float64()
		build, reference := traces(random, func(int) float64 { return sigma })
		if d := Compare(build, reference, true); *d.Gen < 0.5*sigma || *d.Gen > 1.6*sigma || d.Places != 52 {
			t.Fatalf("noise of %.2f gave %.2f", sigma, *d.Gen)
		}
		if d := Compare(reference, reference, false); d.Prompt != 0 || *d.Gen != 0 {
			t.Fatalf("a trace differs from itself: %+v", d)
		}
	}
}

func TestOnlyTheRobustFigureIgnoresAnOutlier(t *testing.T) {
	build, reference := traces(rand.New(rand.NewPCG(9, 10)), func(place int) float64 { return map[bool]float64{true: 4, false: 0.01}[place == 20] })
	if d := Compare(build, reference, true); *d.Gen > 0.05 {
		t.Errorf("the robust figure is %g", *d.Gen)
	}
	if d := Compare(build, reference, false); *d.Gen < 1 || d.First != 17 {
		t.Errorf("the worst place is %g, at %d", *d.Gen, d.First)
	}
}

func TestDriftAtTheEdges(t *testing.T) {
	one := func(top ...engine.Odds) Trace { return Trace{Prompt: []engine.Step{{Top: top}}} }
	reference := one(engine.Odds{Token: 1, LogProb: -0.1}, engine.Odds{Token: 2, LogProb: -3})
	if d := Compare(one(engine.Odds{Token: 8, LogProb: 0}, engine.Odds{Token: 9, LogProb: -3.4e38}), reference, false); d.Prompt != maxDistance {
		t.Errorf("no token in common gave %g", d.Prompt)
	}
	if Compare(one(), reference, false) != nil || Compare(reference, reference, true) != nil {
		t.Error("too few places must give no figure")
	}
}

func TestBlame(t *testing.T) {
	seen := func(check string) []Symptom { return []Symptom{{Check: check}} }
	const none, missed = results.Verdict(""), results.Verdict("missed by both")
	spam, loop, miss := seen(results.CheckReservedTokens), seen("loop"), seen(KnownAnswer)
	for name, test := range map[string]struct {
		x    Exchange
		want results.Verdict
	}{
		"the probe needs no reference":   {Exchange{Symptoms: miss, Exact: true}, results.Corrupt},
		"spam, unasked":                  {Exchange{Symptoms: spam}, results.Corrupt},
		"a loop, unasked":                {Exchange{Symptoms: loop}, results.Error},
		"invalid bytes, unasked":         {Exchange{Symptoms: seen(results.CheckInvalidBytes)}, results.Error},
		"spam on both":                   {Exchange{Symptoms: spam, Opinion: &Opinion{Symptoms: spam}}, results.Suspect},
		"spam against a loop":            {Exchange{Symptoms: spam, Opinion: &Opinion{Symptoms: loop}}, results.Corrupt},
		"a loop on both":                 {Exchange{Symptoms: loop, Opinion: &Opinion{Symptoms: loop, Departure: &Departure{}}}, results.Suspect},
		"a miss on both":                 {Exchange{Symptoms: miss, Opinion: &Opinion{Symptoms: miss, Departure: &Departure{}}}, missed},
		"the user's case missed on both": {Exchange{Symptoms: miss, Own: true, Opinion: &Opinion{Symptoms: miss}}, results.Suspect},
		"an unlikely token":              {Exchange{Symptoms: miss, Opinion: &Opinion{Departure: &Departure{Gap: 9}}}, results.Corrupt},
		"a loop that cannot be followed": {Exchange{Symptoms: loop, Opinion: &Opinion{Reply: engine.Reply{Tokens: []int{2}}}}, results.Error},
		"a new miss on both":             {Exchange{Symptoms: miss, Opinion: &Opinion{Symptoms: miss, RightBefore: true}}, results.Suspect},
		"a loop after a near tie":        {Exchange{Symptoms: loop, Opinion: &Opinion{Followed: true}}, none},
	} {
		test.x.Reply = &engine.Reply{Tokens: []int{1}}
		ruling, got := Rule(&test.x, "no time"), none
		if ruling.Finding != nil {
			got = ruling.Finding.Verdict
		} else if ruling.Missed {
			got = missed
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestNearTiesAreNoDeparture(t *testing.T) {
	s := step([]float64{10, 9, 5, 4, 3, 2, 1, 0, -1, -2, -3})
	for token, departs := range map[int]bool{0: false, 1: false, 2: true, 10: true} {
		if got := Depart(0, s, token) != nil; got != departs {
			t.Errorf("token %d departs: %v", token, got)
		}
	}
}

func TestSymptoms(t *testing.T) {
	model := &gguf.Model{Tokens: []string{"word", "<|im_start|>", "<unused7>"}, TokenTypes: []int32{gguf.TokenNormal, gguf.TokenControl, gguf.TokenNormal}}
	const answer = "amber otters polished lanterns beside orchards, timid kings threw onions across rivers, lazy owls hid pearls under bridges"
	tokens := func(words, id, n int) []int { return append(make([]int, words), slices.Repeat([]int{id}, n)...) }
	for name, test := range map[string]struct {
		reply engine.Reply
		want  string
	}{
		"right":                       {engine.Reply{Text: answer + " and more", Tokens: tokens(40, 0, 0)}, ""},
		"a slip":                      {engine.Reply{Text: strings.Replace(answer, "timid", "tiny", 1), Tokens: tokens(40, 0, 0)}, ""},
		"new turns past the answer":   {engine.Reply{Text: answer, Tokens: tokens(20, 1, 20)}, ""},
		"placeholders past it":        {engine.Reply{Text: answer, Tokens: tokens(20, 2, 20)}, results.CheckReservedTokens},
		"controls that print nothing": {engine.Reply{Text: "amber", Tokens: tokens(1, 1, 39)}, results.CheckReservedTokens},
		"fluent and off topic":        {engine.Reply{Text: strings.Repeat(" ", 9) + "The clerk went down to the station and found the gate open.", Tokens: tokens(40, 0, 0)}, KnownAnswer},
	} {
		x := &Exchange{Answer: answer, Known: 20, Request: engine.Request{Generate: 40}}
		got := ""
		if symptoms := Symptoms(x, test.reply, model); len(symptoms) > 0 {
			got = symptoms[0].Check
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
