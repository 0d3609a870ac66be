package endurance

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
)

func TestOnlyAnswersThatKeepChangingAreASpread(t *testing.T) {
	for written, want := range map[string]float64{
		"aaa aaa": 0, "aba aaa": 0, "baa aaa": 0, "abb abb": 0, "aab abb": 0, // one error, or one flipped bit
		"aaaaaa abaaba": 1, // an answer that depends on the request before it
		"abc aaa":       1, "aab aba": 1, "aca aba": 2,
	} {
		var answers [][]*check.Exchange
		for letters := range strings.FieldsSeq(written) {
			var to []*check.Exchange
			for _, letter := range letters {
				to = append(to, &check.Exchange{Reply: &engine.Reply{Steps: []engine.Step{{Top: []engine.Odds{{LogProb: float64('a' - letter)}}}}}})
			}
			answers = append(answers, to)
		}
		if got := Spread(answers); got != want {
			t.Errorf("%s has a spread of %v, want %v", written, got, want)
		}
	}
}
