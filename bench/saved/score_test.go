package saved

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestExcessTellsSurprisesFromCollapse(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for range 50 {
		var e excess
		sound, sum := 1+r.IntN(2000), 0.0
		for i := range sound {
			surprise := 3 * r.ExpFloat64()
			if i%200 == 100 {
				surprise = 3.4e38 // a probability that underflows
			}
			sum += min(surprise, utmost)
			if e.add(i, surprise); e.nats >= tooMuch {
				t.Fatalf("sound text gave %+v", e)
			}
		}
		if e.Tokens != sound || math.Abs(e.Surprise-sum/float64(sound)) > 1e-9 {
			t.Fatalf("%d tokens with %g nats gave %+v", sound, sum, e)
		}
		for i := sound; i < sound+20; i++ {
			e.add(i, 9+3*r.Float64())
		}
		if e.nats < tooMuch || e.start > sound || e.start < sound-20 {
			t.Fatalf("a collapse at %d gave %+v", sound, e)
		}
	}
}
