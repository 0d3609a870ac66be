package results

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestThinningKeepsTimeCountsAndPeaks(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 0))
	for range 50 {
		var spans []Span
		end, faults, hottest := 0.0, 0, 0.0
		for range 40 + random.IntN(300) {
			s := Span{Start: end, Seconds: 1 + random.Float64(), Faults: random.IntN(2), TG: 50 * float64(random.IntN(2)), Readings: Readings{TempC: new(100 * random.Float64())}}
			spans, end, faults, hottest = append(spans, s), s.End(), faults+s.Faults, max(hottest, *s.TempC)
		}
		thin, at, peak := Thin(spans, 32), 0.0, 0.0
		for _, s := range thin {
			if math.Abs(s.Start-at) > 1e-6 || s.TG != 0 && s.TG != 50 {
				t.Fatalf("after %v comes %+v", at, s)
			}
			at, faults, peak = s.End(), faults-s.Faults, max(peak, *s.TempC)
		}
		if len(thin) != 32 || math.Abs(at-end) > 1e-6 || faults != 0 || peak != hottest || thin[3].Seconds != spans[3].Seconds {
			t.Fatalf("%d spans end at %v of %v, and lack %d faults", len(thin), at, end, faults)
		}
	}
}
