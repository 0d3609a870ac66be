package workload

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
)

// Each made-up server reads one prompt after another, and then gives every user a token at each step.
func TestServingFiguresAreThoseOfASteadyServer(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 0))
	for range 100 {
		users, gen, read, step := 2+random.IntN(15), 20+random.IntN(100), 100+900*random.Float64(), 1+20*random.Float64()
		var round []*check.Exchange
		for user := range users {
			sent := float64(user) * 10
			r := &engine.Reply{Sent: time.UnixMilli(int64(sent)), Read: 500, Generated: gen}
			for token := range gen {
				r.Arrivals = append(r.Arrivals, float64(users)*read+float64(token)*step-sent)
			}
			r.FirstTokenMS, round = r.Arrivals[0], append(round, &check.Exchange{Reply: r})
		}
		var all served
		all.add(round)
		s, n := all.sum(users), float64(users)
		pp, tg := totals(round)
		for name, pair := range map[string][2]float64{
			"pp": {pp, 500e3 / read}, "tg": {tg, 1000 * n / step}, "each": {s.UserTG.Median, 1000 / step}, "gap": {s.ITL.P95, step},
			"total": {s.Throughput.Median, 1000 * n * float64(gen) / (n*read + float64(gen-1)*step)},
			"first": {s.TTFT.Median, n*read - 5*(n-1)}, "late first": {s.TTFT.P95, n*read - 0.5*(n-1)},
		} {
			if math.Abs(pair[0]/pair[1]-1) > 1e-6 {
				t.Fatalf("%s of %d users is %v, want %v", name, users, pair[0], pair[1])
			}
		}
	}
}
