package triage

import (
	"maps"
	"math"
	"slices"
)

// An answer is what an experiment said.
type answer int

const (
	unknown answer = iota
	passes
	fails
	// absent is for a number that stands for nothing, as most of a range of releases may.
	absent
)

// A survey remembers the answers for numbered things, such as lengths, and asks about each only once.
type survey struct {
	try  func(int) answer
	seen map[int]answer
}

func newSurvey(try func(int) answer) *survey { return &survey{try, map[int]answer{}} }

func (s *survey) ask(n int) answer {
	if _, asked := s.seen[n]; !asked {
		s.seen[n] = s.try(n)
	}
	return s.seen[n]
}

// with returns the numbers that gave an answer, in order.
func (s *survey) with(a answer) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.seen)), func(n int) bool { return s.seen[n] != a })
}

// A bisection steps around so many experiments that tell nothing, and so many gaps. Each gap costs a request to GitHub.
const maxUnknown, maxAbsent = 6, 30

func (s *survey) isPatient() bool {
	return len(s.with(unknown)) < maxUnknown && len(s.with(absent)) < maxAbsent
}

// bisect narrows a passing number and a higher failing one by halves, among the candidates between them.
func (s *survey) bisect(good, bad int, candidates func(good, bad int) []int) (int, int) {
	for s.isPatient() {
		open := slices.DeleteFunc(candidates(good, bad), func(n int) bool { _, asked := s.seen[n]; return asked })
		if len(open) == 0 {
			break
		}
		switch n := open[len(open)/2]; s.ask(n) {
		case passes:
			good = n
		case fails:
			bad = n
		}
	}
	return good, bad
}

func between(low, high int) (all []int) {
	for n := low + 1; n < high; n++ {
		all = append(all, n)
	}
	return all
}

const (
	// shortestRecital has room for a passage.
	shortestRecital = 33
	// roundStep divides the lengths that fill a backend's tiles exactly.
	roundStep = 64
	// precision is the share of a length to which an onset is narrowed.
	precision = 0.005
)

// oddBetween leaves out even lengths, which can hide a fault, and has none once the ends are close enough.
func oddBetween(low, high int) []int {
	if float64(high-low) <= precision*float64(high) {
		return nil
	}
	return slices.DeleteFunc(between(low, high), func(n int) bool { return n%2 == 0 })
}

// narrowLength looks for the shortest failing length, given one that fails. Since failure
// need not grow with length it climbs from below, and then samples what lies above, up to longest.
func (s *survey) narrowLength(least, failing, longest int) {
	s.seen[failing] = fails
	good, bad := 0, failing
	for n := shortestRecital; n < bad; n = 2*n - 1 {
		if n < least {
			continue
		}
		switch s.ask(n) {
		case passes:
			good = n
		case fails:
			bad = n
		}
	}
	if good > 0 {
		_, bad = s.bisect(good, bad, oddBetween)
	}
	first, last := (bad/roundStep+1)*roundStep, longest/roundStep*roundStep
	for _, n := range []int{first, last, (first + last) / 2 / roundStep * roundStep, (2*bad+failing)/3 | 1, (bad+2*failing)/3 | 1} {
		if n > bad && n <= longest {
			s.ask(n)
		}
	}
}

// The shapes that failure takes over lengths.
const (
	threshold   = "threshold"
	someLengths = "some-lengths"
	everyLength = "every-length"
)

// shape describes a survey of lengths in which at least one failed.
func (s *survey) shape() (shortest int, shape string, roundPass bool) {
	bad, good := s.with(fails), s.with(passes)
	switch shortest = bad[0]; {
	case len(good) == 0:
		return shortest, everyLength, false
	case slices.Max(good) < shortest:
		return shortest, threshold, false
	}
	round := func(n int) bool { return n > shortest && n%roundStep == 0 }
	return shortest, someLengths, slices.ContainsFunc(good, round) && !slices.ContainsFunc(bad, round)
}

const (
	// missChance is the chance allowed of taking a fault for gone when it only hid.
	missChance = 0.01
	maxPasses  = 24
)

// passesNeeded returns how many passes in a row show that a fault is gone, given how often it showed.
func passesNeeded(failed, tried int) int {
	if failed == tried {
		return 1
	}
	// So few tries may well have flattered the rate.
	rate := float64(failed) / float64(tried+3)
	return min(maxPasses, int(math.Ceil(math.Log(missChance)/math.Log(1-rate))))
}
