package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/results"
)

const (
	// NoReference is the excuse where there is none to ask.
	NoReference = "there is no reference"
	// Unnamed is the excuse where the build's CPU could be asked, and is spared all but what looks wrong.
	Unnamed   = "no --reference was named"
	notYet    = "the reference has not been asked"
	badOnBoth = "; the reference's output is bad too (%s), so look at the model file or the engine version"
)

// A ruling is what is wrong with one exchange, and who is to blame.
type ruling struct {
	// finding is nil if the build is not at fault and nothing else seems to be.
	finding *results.Finding
	// open is set if it was made without an opinion that it needs.
	open bool
	// beyond is set if the exercise is beyond the model: the reference fails it too, and could have written the build's reply.
	beyond bool
}

func rule(x *check.Exchange) ruling {
	heard := x.Opinion != nil && (!Undecided(x, x.Opinion) || !CanFollow(x, x.Reply))
	switch {
	case x.Reply == nil, len(x.Symptoms) == 0 && !x.Slipped():
		return ruling{}
	case x.Slipped() && heard:
		return weighSlip(x)
	case x.Slipped():
		return ruling{open: true}
	case x.Exact:
		return convict(x, results.Corrupt, "")
	case heard:
		return weigh(x)
	}
	unasked := cmp.Or(x.Unasked, notYet)
	r := convict(x, results.Error, "; not judged, as %s", unasked)
	if seen := x.Symptoms[0].Check; seen == results.CheckNaN || seen == results.CheckReservedTokens || unasked == NoReference && garbage(x) {
		r = convict(x, results.Corrupt, "; unconfirmed, as %s", unasked)
	}
	r.open, r.finding.Unconfirmed = true, true
	return r
}

// garbage reports whether a recital is worse than a weak model's, which goes round in phrases or gives up.
func garbage(x *check.Exchange) bool {
	return x.Answer != "" && (x.Visible() && !check.Stalls(x.Symptoms) || check.Spams(x))
}

// weigh rules on a reply with symptoms, by the reference's opinion of it.
func weigh(x *check.Exchange) ruling {
	o := x.Opinion
	bothBad := x.Visible() && check.Visible(o.Symptoms) && !neverHealthy(x.Symptoms)
	unlikely := unlikelyToken(x)
	switch {
	case neverHealthy(o.Symptoms),
		// Where both go round, the model may be so lost that no two backends agree.
		bothBad && unlikely != "" && x.Symptoms[0].Check == o.Symptoms[0].Check,
		bothBad && unlikely == "" && (x.Own || !check.Stalls(x.Symptoms) || !check.Stalls(o.Symptoms)),
		x.Own && unlikely == "" && !x.Visible() && len(o.Symptoms) > 0:
		return convict(x, results.Suspect, badOnBoth, o.Symptoms[0].Check)
	case unlikely != "":
		return convict(x, results.Corrupt, "%s", unlikely)
	case o.RightBefore && len(o.Symptoms) > 0:
		return convict(x, results.Suspect, "; the earlier run had it right, and this build fails it on the CPU too, so look at the engine version")
	case !x.Visible() && !o.Followed && o.Departure == nil && x.Request.Messages == nil:
		return convict(x, results.Error, "; the reply lacks some of its tokens, so the reference could not be led along it")
	case bothBad, !x.Visible() && len(o.Symptoms) > 0:
		return ruling{beyond: true}
	case o.Final, !o.Followed && (neverHealthy(x.Symptoms) || !parted(x)), x.Symptoms[0].Check == results.CheckNaN:
		return convict(x, results.Corrupt, "; the reference has no such fault")
	case x.Visible() && (!o.Followed || o.Departure != nil):
		return convict(x, results.Error, "; the reference has no such fault, but chose another token before it, and could not be led along the rest")
	}
	// The build parted from the reference at a near tie, and went on as the reference would have.
	return ruling{beyond: len(o.Symptoms) > 0}
}

// weighSlip rules on a recital that has most of its passage. Only a token that a sound reference finds unlikely tells against it.
func weighSlip(x *check.Exchange) ruling {
	if unlikely := unlikelyToken(x); unlikely != "" && !check.Visible(x.Opinion.Symptoms) {
		return convict(x, results.Corrupt, "%s", unlikely)
	}
	return ruling{}
}

// unlikelyToken tells of a token on which the build and the reference differ by more than rounding, or returns "".
// Where the build's token is known to be the right one, it is the reference that is in doubt.
func unlikelyToken(x *check.Exchange) string {
	o := x.Opinion
	d := cmp.Or(o.Departure, o.Disowned)
	switch {
	case d == nil || d.Index < x.RightTokens():
		return ""
	case d == o.Disowned:
		return fmt.Sprintf("; the earlier run wrote otherwise, and this build, even on the CPU, finds its token %d unlikely by %.1f nats or more", d.Index+1, d.Gap)
	case len(o.Symptoms) > 0:
		return fmt.Sprintf("; the reference is not right either, but finds token %d unlikely by %.1f nats or more", d.Index+1, d.Gap)
	}
	return fmt.Sprintf("; the reference has no such fault, and finds token %d unlikely by %.1f nats or more", d.Index+1, d.Gap)
}

// parted reports whether the two replies are seen to choose different tokens at one place.
func parted(x *check.Exchange) bool {
	ours, theirs := x.Reply.Tokens, x.Opinion.Reply.Tokens
	n := min(len(ours), len(theirs))
	return !slices.Equal(ours[:n], theirs[:n])
}

// convict returns a ruling on the gravest thing that is wrong with the reply. The format ends its sentence.
func convict(x *check.Exchange, verdict results.Verdict, format string, args ...any) ruling {
	var seen check.Symptom
	if len(x.Symptoms) > 0 {
		seen = x.Symptoms[0]
	} else if seen = check.Slip(x, *x.Reply); seen.Expected == "" && x.Derailed() {
		seen.Expected = check.Ending(x.Opinion.Reply.Text)
	}
	f := during(results.Finding{Check: seen.Check, Verdict: verdict, Detail: seen.Detail, Excerpt: seen.Excerpt,
		Reference: cmp.Or(seen.Expected, check.Clip(x.Answer))}, x.Name, x.Length)
	if f.Detail += fmt.Sprintf(format, args...); f.Reference == "" && x.Opinion != nil {
		f.Reference = check.Clip(x.Opinion.Reply.Text)
	}
	return ruling{finding: &f}
}
