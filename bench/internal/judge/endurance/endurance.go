// Package endurance is the part of the judge that weighs a soak: its changed answers, its speed over time and its memory.
//
// Speed is held to that of the first half minute, or the first quarter of a short soak. A decay is excused if another
// process used the GPU, or other programs took more of the CPU than before, or a quarter of it. Less other work, or another
// software device, excuses a loss of up to 40%. Work on the CPU excuses a GPU only from three quarters of the cores, and a
// process that was on the GPU from the start does not excuse throttling for heat.
package endurance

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
	{results.LastingError, "the device had answered it rightly, and a reload did not cure it, so some of its memory is bad or its driver is stuck; reset it, and soak it again"},
	{results.CorruptedMemory, "it stayed wrong until a reload cured it, which means corrupted memory"},
	{results.PassingError, "it was right when asked again at once, which means a passing error"},
	{results.ChangedAnswer, "the soak ended before more could be learnt"},
}

const (
	tellApart = "changed bits alone do not convict the card, as a racy kernel or a stray write gives them too: " +
		"a bad card also fails with another build or backend, and less at lower clocks, while a bad build also fails on another card"
	// interimSpans keep the records of a soak that is under way small, since each is kept.
	interimSpans = 32
)

// Rules are what the judge knows of a soaked cell.
type Rules struct {
	// Exact is set if the model's answer is known by construction.
	Exact bool
	// Cores is the number of the machine's, and OnGPU is set if the work is a hardware GPU's and not theirs.
	Cores int
	OnGPU bool
}

// A Ruling is what follows from a soak's record. Its Soak has the kinds of the faults, and the leaks.
type Ruling struct {
	Rules
	Soak     *results.Soak
	Findings []results.Finding
	Notes    []string
}

// Weigh judges a soak, finished or not.
func Weigh(s results.Soak, r Rules) Ruling {
	h := Ruling{Rules: r, Soak: &s}
	s.Faults = slices.Clone(s.Faults)
	for i := range s.Faults {
		s.Faults[i].Kind = kindOf(s.Faults[i])
	}
	h.weighFaults(&s)
	h.weighSpread(&s)
	h.weighDecay(&s)
	h.weighLeaks(&s)
	if !s.Done && s.Stopped == "" {
		s.Spans = results.Thin(s.Spans, interimSpans)
	}
	return h
}

func (h *Ruling) find(verdict results.Verdict, check, format string, args ...any) {
	h.Findings = append(h.Findings, results.Finding{Check: check, Verdict: verdict, Detail: fmt.Sprintf(format, args...)})
}

func (h *Ruling) note(format string, args ...any) {
	h.Notes = append(h.Notes, fmt.Sprintf(format, args...))
}

func kindOf(f results.SoakFault) string {
	switch {
	case f.Unsettled && f.Token == 0:
		return results.EngineFailure
	case f.Unsettled:
		return results.ChangedAnswer
	case !f.Again:
		return results.PassingError
	case !f.AfterReload:
		return results.CorruptedMemory
	case f.NeverRight:
		return results.ColdStart
	}
	return results.LastingError
}

func (h *Ruling) weighFaults(s *results.Soak) {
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
		h.Findings = append(h.Findings, results.Finding{Check: f.Kind, Verdict: results.Corrupt, Detail: detail, Request: f.Request, Excerpt: f.Excerpt, Reference: f.Expected})
		if f.Kind != results.ColdStart {
			h.note(tellApart)
		}
	}
	for _, f := range of(results.EngineFailure) {
		h.note("the engine failed %s", moment(f))
	}
}

// Clock words a number of seconds.
func Clock(seconds float64) string {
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
		return "after " + Clock(f.Seconds)
	}
	return fmt.Sprintf("after %s (%s)", Clock(f.Seconds), strings.Join(read, ", "))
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
		return text + fmt.Sprintf(", each time in an engine that had been up for about %s, so it may be the engine that goes wrong with age", Clock(slices.Min(ages)))
	}
	return text
}

func (h *Ruling) weighSpread(s *results.Soak) {
	switch {
	case s.OddCopies == 1 && s.Copies > 2:
		h.find(results.Corrupt, "copies", "one copy of the model gives other log-probabilities than the other %d, from the start, which means bad memory", s.Copies-1)
	case s.OddCopies > 0:
		h.find(results.Suspect, "copies", "the copies of the model each repeat themselves, and differ from each other; "+
			"a stuck bit does that, as can kernels that each process picks anew, so soak it again, and try another card")
	case s.Spread == nil || *s.Spread == 0:
	case h.Exact && *s.Spread > mostBuiltinSpread, *s.Spread > mostTrainedSpread:
		h.find(results.Drift, "spread", "the log-probabilities of one request move by %.2g nats from one time to the next, which no rounding explains", *s.Spread)
	default:
		h.note("this stack does not repeat itself exactly: log-probabilities move by %.2g nats, so only wrong text and changes above %.2g were seen, "+
			"and most single flipped bits would not be; a card that errs all the time looks the same, so try another card with this build", *s.Spread, s.Limit)
	}
}
