package endurance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/llamaqual/llamaqual/results"
)

// These rules find what goes wrong slowly.

const (
	// decayLimit is the share of speed whose lasting loss rejects.
	decayLimit = 0.25
	// The speed of a soak's start is that of its first quarter, or of its first half minute.
	startSeconds = 30
	// A loss has lasted if it goes on for longLoss seconds, or else to the end, for a fifth of the soak and at least briefLoss.
	longLoss, briefLoss = 300, 8
	lossSpans           = 3

	// busyCores of other work can cost a processor much of its speed, as each of its threads waits for the slowest.
	busyCores = 0.15
	// unevenLoss is as much as a little steady work explains, by falling now on one core and now on another.
	unevenLoss = 0.4

	// leastLeak is far above what an allocator's pools add to a process that repeats its requests.
	leastLeak = 16 << 20
)

func (h *Ruling) weighDecay(s *results.Soak) {
	for _, x := range s.Spans {
		for _, reason := range x.Throttled {
			if unusual(reason) {
				h.note("the GPU was throttled (%s)", reason)
			}
		}
	}
	for _, metric := range []string{"pp", "tg"} {
		spans := slices.DeleteFunc(slices.Clone(s.Spans), func(x results.Span) bool { return x.Speed(metric) == 0 })
		speed := func(x results.Span) float64 { return x.Speed(metric) }
		n := 2
		for n < len(spans) && spans[n].End() <= min(startSeconds, s.Planned/4) {
			n++
		}
		if len(spans) < n+lossSpans {
			if s.Done {
				h.note("too few requests were made to tell whether the speed lasts; soak for longer, or with less --memory")
			}
			continue
		}
		start := middle(spans[:n], speed)
		for _, slow := range slowRuns(spans[n:], s.Planned, func(x results.Span) bool { return speed(x) < (1-decayLimit)*start }) {
			loss := 1 - middle(slow, speed)/start
			text := fmt.Sprintf("%s fell by %.0f%%, from %.4g to %.4g tokens a second, after %s and for %s", results.SpeedName(metric), 100*loss,
				start, middle(slow, speed), Clock(slow[0].Start), Clock(slow[len(slow)-1].End()-slow[0].Start))
			if other := h.otherWork(spans[:n], slow, loss); other != "" {
				h.note("%s, while %s", text, other)
			} else {
				h.find(results.Slower, "decay", "%s%s", text, throttling(slow))
				break
			}
		}
	}
}

// middle returns the lower median.
func middle(spans []results.Span, of func(results.Span) float64) float64 {
	values := make([]float64, len(spans))
	for i, x := range spans {
		values[i] = of(x)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// slowRuns returns the runs of slow spans that lasted. Each span goes by most of the five around it, as a hot card is quick again after each rest.
func slowRuns(spans []results.Span, planned float64, slow func(results.Span) bool) (runs [][]results.Span) {
	mostlySlow := func(i int) bool {
		around := spans[max(0, i-2):min(len(spans), i+3)]
		return 2*len(slices.DeleteFunc(slices.Clone(around), slow)) < len(around)
	}
	for from, to := 0, 0; from < len(spans); from = to + 1 {
		for to = from; to < len(spans) && mostlySlow(to); {
			to++
		}
		if to-from >= lossSpans {
			if lasted := spans[to-1].End() - spans[from].Start; lasted >= longLoss || to == len(spans) && lasted >= max(briefLoss, planned/5) {
				runs = append(runs, spans[from:to])
			}
		}
	}
	return runs
}

// otherWork says what else ran on the device and explains a loss, or returns "".
func (h *Ruling) otherWork(start, slow []results.Span, loss float64) string {
	load, processes := func(x results.Span) float64 { return x.OtherLoad }, func(x results.Span) float64 { return float64(x.OtherProcesses) }
	then, now, cores := middle(start, load), middle(slow, load), float64(h.Cores)
	hot := slices.ContainsFunc(slow, func(x results.Span) bool { return slices.ContainsFunc(x.Throttled, unusual) })
	switch sharers := middle(slow, processes); {
	case sharers > middle(start, processes), sharers > 0 && !hot:
		return "another process used the GPU"
	case h.OnGPU && (now < 0.75*cores || now < then+cores/4):
		return "" // A GPU needs only one core that is free. A container also sees the steady load of its whole host.
	case now >= then+busyCores, now >= cores/4, now >= busyCores && loss < unevenLoss:
		// On a machine that is full, more programs take our share without raising its load.
		return fmt.Sprintf("other programs kept %.1f of the processors busy", now)
	case h.Soak.Beside > 0 && !h.OnGPU && loss < unevenLoss:
		return "it shared the processor with the other devices"
	}
	return ""
}

// unusual reports whether a reason for throttling is worth telling. Most cards run at their power limit.
func unusual(reason string) bool { return reason != "power limit" }

func throttling(spans []results.Span) string {
	var reasons []string
	for _, x := range spans {
		reasons = append(reasons, x.Throttled...)
	}
	if reasons == nil {
		return "; no throttling was reported"
	}
	return "; the GPU was throttled (" + strings.Join(slices.Compact(slices.Sorted(slices.Values(reasons))), ", ") + ")"
}

func (h *Ruling) weighLeaks(s *results.Soak) {
	// A reload starts an engine's memory afresh, and so does the soak's own start.
	spans := s.Spans
	for i, x := range s.Spans {
		if x.Reloads > 0 {
			spans = s.Spans[i+1:]
		}
	}
	if len(spans) == 0 {
		return
	}
	last := spans[len(spans)-1]
	h.weighLeak(s, "host", last.HostFree, spans, func(x results.Span) int64 { return x.HostBytes })
	if !slices.ContainsFunc(spans, func(x results.Span) bool { return x.OtherProcesses != last.OtherProcesses }) {
		h.weighLeak(s, "device", last.DeviceFree, spans, func(x results.Span) int64 { return x.DeviceBytes })
	}
}

// weighLeak cuts the time into five parts, and leaves out the first. The least in use must rise from each of the others to the next.
func (h *Ruling) weighLeak(s *results.Soak, memory string, free int64, spans []results.Span, used func(results.Span) int64) {
	const parts = 5
	from, length := spans[0].Start, (spans[len(spans)-1].End()-spans[0].Start)/parts
	var least []results.Span
	for part := 1.0; part < parts; part++ {
		within := slices.DeleteFunc(slices.Clone(spans), func(x results.Span) bool {
			return used(x) == 0 || x.End() <= from+part*length || x.End() > from+(part+1)*length+1e-6
		})
		if len(within) == 0 {
			return
		}
		least = append(least, slices.MinFunc(within, func(a, b results.Span) int { return cmp.Compare(used(a), used(b)) }))
	}
	first, last := least[0], least[len(least)-1]
	grown, requests := float64(used(last)-used(first)), 0
	for i := range least[1:] {
		if grown < leastLeak || float64(used(least[i+1])-used(least[i])) < grown/50 {
			return
		}
	}
	for _, x := range spans {
		if x.Start > first.Start && x.Start <= last.Start {
			requests += x.Requests
		}
	}
	rate := grown / (last.End() - first.End())
	leak := results.Leak{Memory: memory, BytesAnHour: rate * 3600, BytesARequest: grown / float64(max(1, requests)), SecondsToLimit: float64(free) / rate}
	text := fmt.Sprintf("a leak: %s memory keeps growing, by %s a request or %s an hour", memory, humanize.IBytes(uint64(leak.BytesARequest)), humanize.IBytes(uint64(leak.BytesAnHour)))
	if s.Leaks = append(s.Leaks, leak); free > 0 {
		text += ", and at that rate runs out in " + Clock(leak.SecondsToLimit)
	}
	h.note("%s", text)
}
