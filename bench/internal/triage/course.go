package triage

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/results"
)

// A step is one line of inquiry, with the number of tries that it usually takes.
type step struct {
	run   func(context.Context)
	tries int
}

// course returns the steps, the most telling first.
func (q *Inquiry) course() []step {
	likely, _, _ := q.Setup.toggles()
	onGPU, others := min(1, len(q.Setup.GPUs)), len(q.Setup.Others)
	var (
		reproduce = step{reproducer{q}.reproduce, processes}
		cpu       = step{reproducer{q}.controlCPU, onGPU}
		lengths   = step{narrower{q}.narrowLength, 12}
		present   = step{q.present, 2}
		bisect    = step{bisector{q}.bisectBuilds, 2 * bits.Len(uint(len(q.Builds)))}
		builds    = step{reproducer{q}.controlBuilds, others}
		cure      = step{curer{q}.findCure, len(likely)/2 + 3}
		rare      = step{curer{q}.tryUnlikely, 1}
		toggles   = step{curer{q}.tryLikely, len(likely) / 2}
	)
	switch q.Fault.Finding.Verdict {
	case results.Suspect:
		// The reference fails too, so a backend's switches are beside the point.
		return []step{reproduce, lengths, present, bisect, builds, cpu}
	case results.Slower:
		return []step{{reproducer{q}.retest, 1}, present, cure, bisect, toggles, rare, {curer{q}.presentCure, 1}}
	}
	return []step{
		reproduce, cpu, cure, lengths, {curer{q}.recheckCure, 1}, present, bisect,
		{locator{q}.findKernel, 2 + 20*onGPU}, rare, {witnessing{q}.confirm, 3}, {curer{q}.presentCure, 1}, {locator{q}.findBatches, 3 * onGPU},
		toggles, builds, {narrower{q}.narrowLayers, 3 * onGPU}, {curer{q}.priceCures, 4}, {locator{q}.testOps, 0},
	}
}

// follow takes the steps until one leaves nothing to go on with.
func (q *Inquiry) follow(ctx context.Context, steps []step) {
	for i, s := range steps {
		if q.err != nil || q.ended || i > 0 && q.Fault.Status != results.Reproduced {
			return
		}
		q.pace.now, q.pace.later = s.tries, 0
		for _, later := range steps[i+1:] {
			q.pace.later += later.tries
		}
		s.run(ctx)
		q.save()
	}
}

// A pace tells how long the experiments will take yet.
type pace struct {
	// now and later are the tries that this step and the others are expected to take.
	now, later int
	seconds    []float64
}

func (p *pace) tried(took time.Duration) {
	p.now, p.seconds = p.now-1, append(p.seconds, took.Seconds())
}

// left goes by the median, since a driver's first try at anything can take minutes. It is 0 while unknown.
// A step that has overrun its tries is taken to need as many again.
func (p *pace) left() time.Duration {
	usual, err := stats.Median(p.seconds)
	if err != nil {
		return 0
	}
	return time.Duration(usual * float64(max(1, p.now, -p.now)+p.later) * float64(time.Second))
}

func (q *Inquiry) say(format string, args ...any) {
	q.Say(q.pace.left(), fmt.Sprintf(format, args...))
}
