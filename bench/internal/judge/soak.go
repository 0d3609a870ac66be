package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// meanings say what each kind of fault points to, the gravest first.
var meanings = []struct{ kind, text string }{
	{results.ColdStart, "it was wrong from a cold start, so look at the build or the driver, with selftest and triage"},
	{results.LastingError, "it had been right, and stayed wrong after a reload, so the device or its driver is stuck; reset it, and soak it again"},
	{results.CorruptedMemory, "it stayed wrong until a reload cured it, which means corrupted memory"},
	{results.PassingError, "it was right when asked again at once, which means a passing error"},
}

const (
	tellApart = "changed bits alone do not convict the card, as a racy kernel or a stray write gives them too: " +
		"a bad card also fails with another build or backend, and less at lower clocks, while a bad build also fails on another card"
	// interimSpans keep the records of a soak that is under way small, since each is kept.
	interimSpans = 32
)

func (h *hearing) weighSoak() {
	if h.Record.Soak == nil {
		return
	}
	s := *h.Record.Soak
	s.Faults = slices.Clone(s.Faults)
	for i := range s.Faults {
		s.Faults[i].Kind = kindOf(s.Faults[i])
	}
	h.weighFaults(&s)
	h.weighSpread(&s)
	h.weighDecay(&s)
	h.weighLeaks(&s)
	if s.Stopped != "" && !failed(h.result.Findings) {
		h.find(results.Error, "stopped", "the load was stopped after %s, as %s", clock(s.Seconds), s.Stopped)
	}
	if h.result.Soak = &s; !s.Done && s.Stopped == "" {
		s.Spans = results.Thin(s.Spans, interimSpans)
	}
}

func kindOf(f results.SoakFault) string {
	switch {
	case f.Failed:
		return results.EngineFailure
	case !f.Again:
		return results.PassingError
	case !f.AfterReload:
		return results.CorruptedMemory
	case f.NeverRight:
		return results.ColdStart
	}
	return results.LastingError
}

func (h *hearing) weighFaults(s *results.Soak) {
	of := func(kind string) []results.SoakFault {
		return slices.DeleteFunc(slices.Clone(s.Faults), func(f results.SoakFault) bool { return f.Kind != kind })
	}
	for _, meaning := range meanings {
		faults := of(meaning.kind)
		if len(faults) == 0 {
			continue
		}
		f := faults[0]
		detail := fmt.Sprintf("%s, %s; %s%s", moment(f), whatChanged(f), meaning.text, recurrence(faults, s.Requests))
		h.add(results.Finding{Check: f.Kind, Verdict: results.Corrupt, Detail: detail, Request: f.Request, Excerpt: f.Excerpt, Reference: f.Expected})
		if f.Kind != results.ColdStart {
			h.note(tellApart)
		}
	}
	for _, f := range of(results.EngineFailure) {
		if f.Token > 0 {
			h.find(results.Corrupt, "changed-answer", "%s, %s, and the engine ended before more could be learnt", moment(f), whatChanged(f))
		} else {
			h.note("the engine failed %s", moment(f))
		}
	}
}

func clock(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

// moment gives a fault's time, with what the sensors read.
func moment(f results.SoakFault) string {
	var read []string
	for _, r := range []struct {
		value *float64
		unit  string
	}{{f.TempC, "°C"}, {f.PowerW, "W"}, {f.CoreMHz, "MHz"}, {f.MemoryMHz, "MHz for memory"}} {
		if r.value != nil {
			read = append(read, fmt.Sprintf("%.0f %s", *r.value, r.unit))
		}
	}
	if read == nil {
		return "after " + clock(f.Seconds)
	}
	return fmt.Sprintf("after %s (%s)", clock(f.Seconds), strings.Join(read, ", "))
}

func whatChanged(f results.SoakFault) string {
	if f.InText {
		return fmt.Sprintf("the %s request to %s got wrong text", f.Request, f.Model)
	}
	return fmt.Sprintf("the %s request to %s got the same text with other log-probabilities, by up to %.2g nats", f.Request, f.Model, f.Distance)
}

// recurrence says how many faults of one kind there were, and what they had in common.
func recurrence(faults []results.SoakFault, requests int) string {
	if len(faults) < 2 {
		return ""
	}
	text := fmt.Sprintf("; it happened %d times in %d requests", len(faults), requests)
	var ages []float64
	for _, f := range faults {
		ages = append(ages, f.Age)
	}
	switch {
	case !slices.ContainsFunc(faults, func(f results.SoakFault) bool { return !f.AfterIdle }):
		return text + ", each time right after an idle spell, so look at power saving"
	case faults[0].Kind == results.CorruptedMemory && slices.Min(ages) >= 0.7*slices.Max(ages):
		return text + fmt.Sprintf(", each time in an engine that had been up for about %s, so it may be the engine that goes wrong with age", clock(slices.Min(ages)))
	}
	return text
}

func (h *hearing) weighSpread(s *results.Soak) {
	switch {
	case s.Disagree:
		h.note("the copies of the model each repeat themselves, and differ from each other; a stuck bit does that, as can kernels that each process picks anew")
	case s.Spread == nil || *s.Spread == 0:
	case h.rules.Answer == Exact && *s.Spread > probeWeightsLimit:
		h.find(results.Drift, "spread", "the log-probabilities of one request move by %.2g nats from one time to the next, which no rounding explains", *s.Spread)
	default:
		h.note("this stack does not repeat itself exactly: log-probabilities move by %.2g nats, so only wrong text and changes above %.2g were seen, "+
			"and most single flipped bits would not be; a card that errs all the time looks the same, so try another card with this build", *s.Spread, s.Limit)
	}
}
