package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

const drift = "drift"

// WantsNumbers reports whether the reference is still to be asked for its trace.
func WantsNumbers(e *evidence.Cell) bool {
	return e.Trace != nil && e.Script != nil && e.Reference == nil && e.Record.Numeric == nil && e.Uncompared+e.Exempt == "" && !convicted(e)
}

// WantsNoise reports whether the reference is still to be asked how far it moves from itself.
func WantsNoise(e *evidence.Cell, r Rules) bool {
	return r.Limits.Noisy && e.Reference != nil && e.Script != nil && e.Noise == nil && e.Unvaried == "" && !convicted(e)
}

func (h *hearing) weighNumbers() {
	if h.Reference == nil || convicted(h.Cell) {
		return
	}
	x := h.Scripted()
	if x == nil || !whole(h.Cell, h.Trace) || !whole(h.Cell, h.Reference.Trace) {
		h.find(results.Error, drift, "the log-probabilities are not all on record")
		return
	}
	ours, theirs := h.Trace, h.Reference.Trace
	y := yardstick{noise: h.Noise, fourBits: ours.FourBits || theirs.FourBits}
	if b := h.peers.Baseline; b != nil && b.SameDevice {
		y.baseline = b.Result.Numeric
	}
	limits := h.rules.Limits.by(y)
	if limits.FourBits > 0 && y.fourBits {
		h.note("the drift limit is %g here, as the GPU may round activations to four bits for these weights", limits.Reject)
	}
	d := check.Compare(*ours, *theirs, !limits.Tight)
	if d == nil {
		if h.rules.Answer != None && !hasOdds(ours) && hasOdds(theirs) {
			h.find(results.Error, drift, "the build gave no log-probabilities, and %s did", h.Reference.Name)
		}
		return
	}
	n := &results.Numeric{Reference: h.Reference.Name, PromptPath: d.Prompt, GenPath: d.Gen, Limit: limits.Reject, Warn: limits.Warn, Noise: h.Noise, Positions: d.Places}
	// A weak model misses an answer at a near tie, which is no reason to doubt a reference that lies close.
	if n.Figure() > max(limits.Warn, h.rules.Limits.Warn) && referenceErrs(h.Cell) {
		return
	}
	if h.result.Numeric = n; n.Figure() > limits.Reject {
		path := "prompt"
		if n.Figure() > d.Prompt {
			path = "generation"
		}
		first := h.Script.TokenAt(check.FirstBeyond(ours.InOrder(), theirs.InOrder(), limits.Reject))
		h.drifted(x, "log-probabilities differ from those of %s by %.3f nats on the %s path, from token %d; the limit is %g%s",
			n.Reference, n.Figure(), path, first, limits.Reject, ownNoise(n))
	} else if n.Figure() > limits.Warn {
		h.note("the drift is above %g, which is high for a healthy backend; max_drift makes such a figure reject", limits.Warn)
	}
	h.weighImage()
}

func whole(e *evidence.Cell, t *check.Trace) bool {
	return t != nil && len(t.Prompt)+len(t.Gen) == e.Script.Places()
}

func hasOdds(t *check.Trace) bool {
	return slices.ContainsFunc(t.InOrder(), func(s engine.Step) bool { return len(s.Top) > 0 })
}

// referenceErrs reports whether the reference's own text is wrong where the build's is right.
func referenceErrs(e *evidence.Cell) bool {
	return e.Reference.Trace.Wrong && len(e.Scripted().Symptoms) == 0
}

func (h *hearing) drifted(x *check.Exchange, format string, args ...any) {
	h.add(during(results.Finding{Check: drift, Verdict: results.Drift, Detail: fmt.Sprintf(format, args...),
		Excerpt: fmt.Sprintf("%.64s", x.Reply.Text)}, x.Name, x.Length))
}

// comparesImage reports whether the exchange is the probe's after a picture, whose odds show a faulty image encoder.
func comparesImage(e *evidence.Cell, x *check.Exchange) bool {
	return x.Exact && x.Reply != nil && len(x.Symptoms) == 0 && e.Reference != nil && x.HasImage()
}

func (h *hearing) weighImage() {
	for _, x := range h.Exchanges {
		switch limit := h.rules.Limits.Reject; {
		case !comparesImage(h.Cell, x) || failed(h.result.Findings):
		case x.Opinion == nil || len(x.Opinion.Symptoms) > 0:
			h.note("the image's log-probabilities were not compared")
		default:
			if d := check.Compare(check.Trace{Prompt: x.Reply.Steps}, check.Trace{Prompt: x.Opinion.Reply.Steps}, false); d != nil && d.Prompt > limit {
				h.drifted(x, "after an image, log-probabilities differ from those of %s by %.3f nats; the limit is %g", h.Reference.Name, d.Prompt, limit)
			}
		}
	}
}

// whyUncompared says why a cell has no figure for drift, or returns "" if none was due.
func whyUncompared(e *evidence.Cell) string {
	switch {
	case e.Trace == nil || e.Reference == nil:
		return cmp.Or(e.Untraced, e.Exempt, e.Uncompared)
	case e.Scripted() != nil && referenceErrs(e):
		return "the reference's own output is wrong there, and this build's is not"
	}
	return "too few log-probabilities could be compared"
}

func (h *hearing) noteUncompared() {
	if !failed(h.result.Findings) && h.result.Numeric == nil && h.rules.WarmUp {
		h.note("no numeric check: %s", whyUncompared(h.Cell))
	}
}

// vectorLimit is the distance that rejects. It is a cosine of 0.98, and docs/serving.md has what healthy builds give.
const vectorLimit = 0.2

func hasVectors(x *check.Exchange) bool {
	return x.Reply != nil && x.Reply.Vectors != nil && len(x.Symptoms) == 0
}

// vectors is the hearing of an embedder's or a reranker's results, against the reference's and against themselves in a batch.
type vectors struct{ *hearing }

func (h vectors) weigh() {
	all := slices.DeleteFunc(slices.Clone(h.Exchanges), func(x *check.Exchange) bool { return !hasVectors(x) })
	if len(all) == 0 || failed(h.result.Findings) {
		return
	}
	h.weighBatch(all)
	n, why := &results.Numeric{Reference: "the reference", Limit: cmp.Or(h.rules.Limits.MaxDrift, vectorLimit)}, h.Exempt
	var worst *check.Exchange
	for _, x := range all {
		if why = cmp.Or(why, x.Unasked); x.Opinion == nil || len(x.Opinion.Symptoms) > 0 || len(x.Opinion.Reply.Vectors) != len(x.Reply.Vectors) {
			continue
		}
		for i, ours := range x.Reply.Vectors {
			n.Positions++
			if d := check.Apart(ours, x.Opinion.Reply.Vectors[i], scoreSpan(all)); d >= n.PromptPath {
				n.PromptPath, worst = d, x
			}
		}
	}
	if worst == nil {
		h.note("no numeric check: %s", cmp.Or(why, "the reference gave no vectors"))
	} else if h.result.Numeric = n; n.PromptPath > n.Limit {
		h.drifted(worst, "a vector or a score lies %.3f from the reference's; the limit is %g", n.PromptPath, n.Limit)
	}
}

// scoreSpan is the yardstick for scores, which some models give as odds and some as logits. The reference's count where it gave any.
func scoreSpan(all []*check.Exchange) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, x := range all {
		vectors := x.Reply.Vectors
		if x.Opinion != nil {
			vectors = x.Opinion.Reply.Vectors
		}
		for _, v := range vectors {
			low, high = min(low, v[0]), max(high, v[0])
		}
	}
	return high - low
}

func (h vectors) weighBatch(all []*check.Exchange) {
	named := func(name string) int {
		return slices.IndexFunc(all, func(x *check.Exchange) bool { return x.Name == name })
	}
	batch, limit := named(check.InBatch), cmp.Or(h.rules.Limits.MaxDrift, vectorLimit)
	for i := 0; batch >= 0 && i < len(all[batch].Reply.Vectors); i++ {
		if alone := named(fmt.Sprint(check.Alone, i+1)); alone >= 0 {
			if d := check.Apart(all[batch].Reply.Vectors[i], all[alone].Reply.Vectors[0], scoreSpan(all)); d > limit {
				h.drifted(all[batch], "input %d gives another result in a batch than alone, by %.3f; the limit is %g", i+1, d, limit)
				return
			}
		}
	}
}
