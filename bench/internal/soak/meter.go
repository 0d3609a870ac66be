package soak

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// maxSpans are more than a chart can show. A long soak's grow longer, not more.
	maxSpans = 240
	// samples of each speed go on the cell's record.
	samples = 8
	// lastBytes of the host's memory are not left for a leak to take.
	lastBytes = 512 << 20
)

// A meter keeps a lane's time and its tallies, span by span.
type meter struct {
	cell *target.Cell
	soak *results.Soak
	halt context.CancelCauseFunc
	// clock is nil until the load starts. apart is the time since then that went on idling and reloading.
	clock func() time.Duration
	apart time.Duration
	span  results.Span
	// pp and tg hold each copy's best speed in the span, since a hitch slows some requests and a worn device all.
	// The slowest copy counts, as a driver may evict just one.
	pp, tg map[*unit]float64

	audit   *devices.Audit
	gpus    []devices.GPU
	sensors Sensors
	// sensed is how far into the soak a temperature was last read.
	sensed float64
	// contained is set if the driver lists our engines under other ids, as in a container.
	contained bool
	// busy and used hold the processors' time at the last turn: the whole machine's, and that of each process of ours.
	busy float64
	used map[int]float64
	ours *sync.Map
	// joules were drawn over so many metered seconds, for so many tokens of the cell's model.
	joules, metered float64
	tokens          int
}

func newMeter(c *target.Cell, halt context.CancelCauseFunc, ours *sync.Map) *meter {
	return &meter{cell: c, soak: c.Seen.Record.Soak, halt: halt, ours: ours, pp: map[*unit]float64{}, tg: map[*unit]float64{},
		contained: !devices.SeesHostIDs(), audit: devices.StartAudit(c.Set.Machine.Devices)}
}

func (m *meter) start(clock func() time.Duration) {
	m.clock, m.span = clock, results.Span{Faults: m.span.Faults}
	m.sensors.Take()
}

func (m *meter) running() bool { return m.clock != nil }

func (m *meter) elapsed() time.Duration {
	if m.clock == nil {
		return 0
	}
	return m.clock()
}

// aside leaves out of the loaded time all until its result is called.
func (m *meter) aside() func() {
	from := m.elapsed()
	return func() { m.apart += m.elapsed() - from }
}

func (m *meter) count(r *engine.Reply) {
	s := m.soak
	if s.Requests, s.Tokens, s.PromptTokens = s.Requests+1, s.Tokens+r.Generated, s.PromptTokens+r.Read; m.running() {
		m.span.Requests++
		s.Busy += (r.ReadMS + r.GenerateMS) / 1000
	}
}

// time takes the speed of a reply from a copy of the cell's model.
func (m *meter) time(u *unit, r *engine.Reply, isPrompt bool) {
	if !m.running() {
		return
	}
	if m.tokens += r.Read + r.Generated; isPrompt && r.ReadMS > 0 {
		m.pp[u] = max(m.pp[u], 1000*float64(r.Read)/r.ReadMS)
	} else if !isPrompt && r.GenerateMS > 0 {
		m.tg[u] = max(m.tg[u], 1000*float64(r.Generated-1)/r.GenerateMS)
	}
}

// slowest returns the least of the speeds, or 0, and forgets them.
func slowest(speeds map[*unit]float64) float64 {
	defer clear(speeds)
	if len(speeds) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(speeds)))
}

// turn ends the span if it is long enough, and reports whether it was.
func (m *meter) turn(pids []int) bool {
	if m.running() && m.used == nil {
		m.otherLoad()
	}
	if m.elapsed().Seconds()-m.span.Start < min(max(m.soak.Planned/60, 0.25), 5) {
		return false
	}
	m.endSpan(pids)
	first, last := m.soak.Spans[0], m.soak.Spans[len(m.soak.Spans)-1]
	if last.HostFree > 0 && last.HostFree < min(lastBytes, last.HostBytes-first.HostBytes) {
		m.halt(Halt("the engines' growing memory was about to fill the machine's"))
	}
	return true
}

func (m *meter) endSpan(pids []int) {
	s, now := m.span, m.elapsed()
	s.Seconds, s.HostFree = now.Seconds()-s.Start, devices.AvailableBytes()
	s.PP, s.TG, s.OtherLoad = slowest(m.pp), slowest(m.tg), max(0, m.otherLoad()/s.Seconds)
	for _, pid := range pids {
		s.HostBytes += devices.ResidentBytes(pid)
	}
	m.readGPUs(&s, pids)
	m.soak.Spans, m.span = results.Thin(append(m.soak.Spans, s), maxSpans), results.Span{Start: now.Seconds()}
	m.soak.Seconds, m.soak.Loaded = now.Seconds(), (now - m.apart).Seconds()
}

// otherLoad returns the processors' time that other programs have had since the last call.
func (m *meter) otherLoad() float64 {
	busy, _ := devices.BusySeconds()
	others, used := busy-m.busy, map[int]float64{}
	m.ours.Store(os.Getpid(), true)
	for key := range m.ours.Range {
		pid, _ := key.(int)
		used[pid] = devices.ProcessSeconds(pid)
		others -= max(0, used[pid]-m.used[pid]) // One that has ended reads as 0.
	}
	if m.used == nil {
		others = 0
	}
	m.busy, m.used = busy, used
	return others
}

// sum brings the cell's speeds, energy and counters up to date.
func (m *meter) sum() {
	record := &m.cell.Seen.Record
	record.PP, record.TG = m.speeds("pp"), m.speeds("tg")
	if m.joules > 0 && m.metered >= 0.9*m.soak.Seconds {
		record.Usage = &results.Usage{TokensPerJoule: new(float64(m.tokens) / (m.joules / m.metered * m.soak.Seconds))}
	}
	for _, seen := range m.audit.Take(m.gpus) {
		if i := slices.IndexFunc(record.Health, func(h results.Health) bool { return h.PCI == seen.PCI }); i >= 0 {
			record.Health[i].Extend(results.Health(seen))
		} else {
			record.Health = append(record.Health, results.Health(seen))
		}
	}
}

func (m *meter) speeds(metric string) *results.Samples {
	var values []float64
	for _, s := range results.Thin(slices.DeleteFunc(slices.Clone(m.soak.Spans), func(s results.Span) bool { return s.Speed(metric) == 0 }), samples) {
		values = append(values, s.Speed(metric))
	}
	return results.Summarize(values)
}

// finish comes before the engines are stopped, which can itself raise an Xid.
func (m *meter) finish(pids []int) {
	if m.elapsed().Seconds() > m.span.Start {
		m.endSpan(pids)
	}
	m.sum()
	if m.audit.Close(); m.sensors != nil {
		m.sensors.Stop()
	}
}
