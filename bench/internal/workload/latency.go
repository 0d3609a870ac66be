package workload

import (
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/results"
)

// served holds what the users of all rounds saw, by llamaqual's clock. Times are in milliseconds.
type served struct {
	firstTokens, gaps, paces, throughputs []float64
}

// arrivals returns when each reply's pieces came, from the moment that the round's first request was sent.
func arrivals(round []*check.Exchange) (times [][]float64) {
	start := slices.MinFunc(round, func(a, b *check.Exchange) int { return a.Reply.Sent.Compare(b.Reply.Sent) }).Reply.Sent
	for _, x := range round {
		sent, own := x.Reply.Sent.Sub(start).Seconds()*1000, slices.Clone(x.Reply.Arrivals)
		if own == nil {
			own = []float64{x.Reply.FirstTokenMS} // All its tokens were half characters or unprintable.
		}
		for i := range own {
			own[i] += sent
		}
		times = append(times, own)
	}
	return times
}

func (s *served) add(round []*check.Exchange) {
	tokens, end := 0, 0.0
	for i, times := range arrivals(round) {
		r, last := round[i].Reply, times[len(times)-1]
		s.firstTokens, tokens, end = append(s.firstTokens, r.FirstTokenMS), tokens+r.Generated, max(end, last)
		for j := range times[1:] {
			s.gaps = append(s.gaps, times[j+1]-times[j])
		}
		if last > times[0] {
			s.paces = append(s.paces, 1000*float64(r.Generated-1)/(last-times[0]))
		}
	}
	if end > 0 {
		s.throughputs = append(s.throughputs, 1000*float64(tokens)/end)
	}
}

// totals returns the speeds of all users together: of their prompts up to the last one's first token, and of generation from then on.
func totals(round []*check.Exchange) (pp, tg float64) {
	all := arrivals(round)
	var read, end, prompts, tokens float64
	for i, times := range all {
		read, end, prompts = max(read, times[0]), max(end, times[len(times)-1]), prompts+float64(round[i].Reply.Read)
	}
	for i, times := range all {
		// A piece may hold several tokens.
		later := slices.DeleteFunc(slices.Clone(times[1:]), func(t float64) bool { return t <= read })
		tokens += float64(len(later)) * float64(round[i].Reply.Generated) / float64(len(times))
	}
	if end > read {
		tg = 1000 * tokens / (end - read)
	}
	return 1000 * prompts / read, tg
}

func (s *served) sum(users int) *results.Serving {
	if s.throughputs == nil {
		return nil
	}
	return &results.Serving{Users: users, Throughput: results.Summarize(s.throughputs), UserTG: results.Summarize(s.paces),
		TTFT: results.LatencyOf(s.firstTokens), ITL: results.LatencyOf(s.gaps)}
}
