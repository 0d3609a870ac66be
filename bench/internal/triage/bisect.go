package triage

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A Candidate is a build for bisection: one of the plan's, the given program, or a release that is fetched if it is tried.
type Candidate struct {
	Name, Server string
	Of           *matrix.Releases
}

var statedNumber = regexp.MustCompile(`(?:^|\(build )(\d+)(?:[ ,]|$)`)

// StatedNumber returns the number in a version such as "9222 (3c585b3)" or "1.1.0-dev (build 10470, commit 3c585b3)", or 0.
func StatedNumber(version string) (n int) {
	if m := statedNumber.FindStringSubmatch(version); m != nil {
		n, _ = strconv.Atoi(m[1])
	}
	return n
}

// A bisector looks for the first bad build.
type bisector struct{ *Inquiry }

// bisectBuilds makes sure of the oldest, and tries the newest only if all before it pass.
func (q bisector) bisectBuilds(ctx context.Context) {
	if len(q.Builds) == 0 {
		return
	}
	s, oldest := newSurvey(func(i int) answer { return q.tryBuild(ctx, q.Builds[i]) }), 0
	for s.ask(oldest) != passes && s.ask(oldest) != fails && oldest+1 < len(q.Builds) && s.isPatient() {
		oldest++
	}
	good, bad := oldest, oldest
	if s.ask(oldest) == passes {
		good, bad = s.bisect(oldest, len(q.Builds), between)
	}
	switch {
	case q.err != nil && (good == bad || bad == len(q.Builds)):
	case s.ask(oldest) == fails:
		q.note("the builds were not bisected, as the oldest, %s, fails too; start further back, or look at the driver", q.Builds[oldest].Name)
	case good == bad:
		q.note("the builds were not bisected, as none of the oldest could be judged")
	case bad == len(q.Builds):
		q.note("no build that was tried fails, up to %s; the fault may lie in how this one was built", q.Builds[good].Name)
	default:
		q.settle(q.Builds[good], q.Builds[bad])
		if slices.ContainsFunc(between(good, bad), func(i int) bool { return s.seen[i] != absent }) {
			q.note("builds between %s and %s were not judged, and the first bad one may be among them", q.Fault.LastGood, q.Fault.FirstBad)
		}
	}
}

func (q bisector) settle(good, bad Candidate) {
	if q.Fault.LastGood, q.Fault.FirstBad = good.Name, bad.Name; good.Of != nil && bad.Of != nil {
		q.Fault.Commits = good.Of.Commits(good.Name, bad.Name)
	}
	q.say("%s", firstBad(q.Fault))
}

func (q bisector) tryBuild(ctx context.Context, c Candidate) answer {
	t := Trial{Server: c.Server, Alike: true}
	if c.Of != nil && q.err == nil {
		q.say("fetching release %s", c.Name)
		var err error
		if t.Server, err = c.Of.Fetch(ctx, c.Name); errors.Is(err, matrix.ErrNoArchive) {
			return absent
		} else if err != nil {
			if q.err = ctx.Err(); q.err == nil {
				q.record(results.Experiment{Kind: "bisect", Name: c.Name, Verdict: results.Error, Detail: err.Error()})
			}
			return unknown
		}
	} else if t.Server == "" {
		t.Build = c.Name
	}
	a, _ := q.experiment(ctx, "bisect", c.Name, t, q.sure(1))
	return a
}
