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
	if d := Compare(build, reference, false); *d.Gen < 1 {
		t.Errorf("the worst place is %g", *d.Gen)
	}
	// A place without odds before it must not move it.
	build.Gen[3].Top = nil
	if first, worst := FirstBeyond(build.InOrder(), reference.InOrder(), 0.5), FirstFar(build.InOrder(), reference.InOrder()); first != 16 || worst != 16 {
		t.Errorf("the outlier was found at %d and %d", first, worst)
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
