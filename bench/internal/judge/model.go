package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// These rules tell a model that is merely weak from a file that is broken, by the cell's own recitals taken together.

// recitals returns the cell's own recitals that have a known answer and got a reply.
func recitals(e *evidence.Cell) []*check.Exchange {
	return slices.DeleteFunc(slices.Clone(e.Exchanges), func(x *check.Exchange) bool { return x.Known == 0 || x.Reply == nil || x.Workload })
}

// Recites reports whether the build or the reference got one of the cell's own recitals right.
func Recites(e *evidence.Cell) bool {
	return slices.ContainsFunc(recitals(e), func(x *check.Exchange) bool {
		return len(x.Symptoms) == 0 || x.Opinion != nil && len(x.Opinion.Symptoms) == 0
	})
}

// wordForWord reports whether the build got every one of the cell's own recitals exactly right, which no broken kernel does by luck.
func wordForWord(e *evidence.Cell) bool {
	right := false
	for _, x := range e.Exchanges {
		if hoped := strings.TrimSpace(x.Hoped); hoped != "" && !x.Workload {
			if right = x.Reply != nil && len(x.Symptoms) == 0 && strings.HasPrefix(strings.TrimSpace(x.Reply.Text), hoped); !right {
				break
			}
		}
	}
	return right
}

// Unfit returns why a trial shows that an engine cannot run its model at all, or "". To miss the answer is not that.
func Unfit(trial *evidence.Cell) string {
	if f := trial.Last().Failure; f != nil {
		return f.Cause
	}
	for _, x := range trial.Exchanges {
		if neverHealthy(x.Symptoms) {
			return x.Symptoms[0].Detail
		}
	}
	return ""
}

// Length returns the cell's whole prompt, depth included.
func Length(r *results.Cell) int { return r.Depth + cmp.Or(r.Prompt, matrix.LeadIn) }

// stalling doubts the model file if most recitals stall, and the reference's do too.
func stalling(e *evidence.Cell) []results.Finding {
	all := recitals(e)
	stalled := slices.DeleteFunc(slices.Clone(all), func(x *check.Exchange) bool { return !check.Stalls(x.Symptoms) })
	i := slices.IndexFunc(stalled, func(x *check.Exchange) bool { return Beyond(x) && check.Stalls(x.Opinion.Symptoms) })
	if i < 0 || 2*len(stalled) <= len(all) {
		return nil
	}
	x := stalled[i]
	r := convict(x, results.Suspect, badOnBoth+"; %d of the cell's %d recitals show it", x.Opinion.Symptoms[0].Check, len(stalled), len(all))
	return []results.Finding{*r.finding}
}

// weighSilence deals with a cell whose text shows nothing either way.
func (h *hearing) weighSilence() {
	if h.rules.Alone || failed(h.result.Findings) {
		return
	}
	// A file whose every recital is visibly bad on the reference too has been judged, as suspect.
	allBad := results.Worst(h.result.Findings).Verdict == results.Suspect && !slices.ContainsFunc(recitals(h.Cell), func(x *check.Exchange) bool { return !x.Visible() })
	length := Length(&h.Record)
	shorter := slices.DeleteFunc(slices.Clone(h.peers.RecitesAt), func(n int) bool { return n >= length })
	switch {
	case h.rules.Answer == None && h.result.Numeric == nil && !wordForWord(h.Cell):
		h.find(results.Skipped, check.KnownAnswer, "on any build the model loses its answer at %s, and its drift could not be checked instead, as %s",
			h.Record.Quant, cmp.Or(whyUncompared(h.Cell), "there were no log-probabilities"))
	case Recites(h.Cell) || len(recitals(h.Cell)) == 0:
	case len(shorter) > 0 && stalling(h.Cell) == nil:
		h.find(results.Suspect, check.KnownAnswer, "the model recites at %d tokens, and at %d does so on neither this build nor the reference; "+
			"look at the model file or the engine version", slices.Max(shorter), length)
	case len(h.peers.RecitesAt) == 0 && h.result.Numeric == nil && !allBad:
		h.find(results.Error, check.KnownAnswer, "the model does not recite even on the reference, and there was no numeric check, so nothing can judge its output")
	}
}
