package writeup

import (
	"math"
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A sign is how a script, which has only a shell's tools, tells that the fault showed. At most one field is set.
type sign struct {
	// Dies is set for a crash or a hang, and Slow for a speed, which only its own machine could judge.
	Dies, Slow bool
	// A sound reply has Right in it, or a faulty one has Wrong.
	Right, Wrong string
	Gap          *gap
}

// A gap is how far one token's log-probability lies above another's, at the last token of the last reply.
// A sound one is within Slack of Sound. If Other is negative, it is enough that Token is the likeliest.
type gap struct {
	Token, Other         int
	Sound, Faulty, Slack float64
}

func signOf(e *triage.Exhibit) sign {
	r := e.Recipe
	switch verdict := e.Finding.Verdict; {
	case verdict == results.Crash || verdict == results.Hang:
		return sign{Dies: true}
	case verdict == results.Slower:
		return sign{Slow: true}
	case len(r.Odds) > 0:
		return sign{Gap: widestGap(r.Odds, r.Ours)}
	}
	// A weak model may miss a part of the answer on any stack.
	sound := func(piece string) bool { return r.Reference == "" || strings.Contains(r.Reference, piece) }
	if right := telling(r.Answer, r.Got, sound); right != "" {
		return sign{Right: right}
	}
	// With no known answer, a healthy engine may word its reply in many ways.
	if wrong := telling(r.Got, r.Reference, nil); wrong != "" {
		return sign{Wrong: wrong}
	}
	return sign{Right: telling(r.Reference, r.Got, nil)}
}

// widestGap picks the pair of tokens that the fault moves most, and draws the line halfway.
func widestGap(sound, faulty []engine.Odds) *gap {
	g := &gap{Token: sound[0].Token, Other: -1}
	if len(faulty) == 0 {
		return g // They were not numbers.
	}
	// The scripts too take a token that is not listed for as likely as the last that is.
	logProb := func(token int) float64 { return max(engine.Underflow, engine.Step{Top: faulty}.LogProbOf(token)) }
	for _, o := range sound[1:] {
		right, wrong := sound[0].LogProb-o.LogProb, logProb(g.Token)-logProb(o.Token)
		if slack := math.Abs(right-wrong) / 2; slack > g.Slack && o.LogProb > engine.Underflow {
			g.Other, g.Sound, g.Faulty, g.Slack = o.Token, right, wrong, slack
		}
	}
	return g
}

// verbatim matches text that JSON leaves as it is, and that no shell or console recodes.
var verbatim = regexp.MustCompile(`[ !#-\[\]-~]{4,}`)

// telling returns a piece of text that other lacks, and that fits if that is not nil; or else "".
func telling(text, other string, fits func(string) bool) string {
	const size = 24
	for _, run := range verbatim.FindAllString(text, -1) {
		for i := 0; i == 0 || i+size <= len(run); i++ {
			piece := strings.TrimSpace(run[i:min(len(run), i+size)])
			if len(piece) >= 4 && !strings.Contains(other, piece) && (fits == nil || fits(piece)) {
				return piece
			}
		}
	}
	return ""
}
