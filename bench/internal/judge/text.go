package judge

import (
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/results"
)

// weighText gathers the rulings on the cell's exchanges, one finding for each check and verdict.
func (h *hearing) weighText() {
	settled, open := rulings(h.Cell)
	settled = append(settled, stalling(h.Cell)...)
	h.add(settled...)
	for _, f := range open {
		if f.Verdict == results.Error && mostlyRecitesUnaided(h.Cell) {
			h.note("a reply missed its answer, as a weak model's may, and with no reference that could not be judged")
			continue
		}
		// One answer from the reference serves for the same symptom in the cell's other requests.
		if !results.Worst(settled).Verdict.Rejects() && !slices.ContainsFunc(settled, func(s results.Finding) bool { return s.Check == f.Check }) {
			h.add(f)
		}
	}
	if failed(h.result.Findings) {
		return
	}
	if slices.ContainsFunc(h.Exchanges, Beyond) {
		h.note("the reference too misses a known answer here, so that miss is not held against the build")
	}
	if i := slices.IndexFunc(h.Exchanges, unweighedSlip); i >= 0 {
		h.note("a slip in a recital was not weighed, as %s", h.Exchanges[i].Unasked)
	}
	if i := slices.IndexFunc(h.Exchanges, unweighedDerailment); i >= 0 && h.Exempt != "" {
		x := h.Exchanges[i]
		h.note("%s, as a healthy model's may; only another build, given as --reference, can tell", check.Slip(x, *x.Reply).Detail)
	}
	if i := slices.IndexFunc(h.Exchanges, unweighedThinking); i >= 0 {
		h.note("the model spent its %s reply on thinking, so that was checked only for garbage", h.Exchanges[i].Name)
	}
}

// mostlyRecitesUnaided reports whether there is no reference, and most of the cell's own recitals are right.
func mostlyRecitesUnaided(e *evidence.Cell) bool {
	own := recitals(e)
	return e.Exempt == NoReference && 2*len(slices.DeleteFunc(slices.Clone(own), func(x *check.Exchange) bool { return len(x.Symptoms) > 0 })) > len(own)
}

func unweighedSlip(x *check.Exchange) bool {
	return x.Slipped() && x.Unasked != "" && !x.RanOutThinking(*x.Reply)
}

func unweighedDerailment(x *check.Exchange) bool {
	return x.Slipped() && x.Derailed() && x.Opinion == nil && x.Unasked == ""
}

func unweighedThinking(x *check.Exchange) bool {
	return x.Reply != nil && x.RanOutThinking(*x.Reply) && x.Opinion == nil && (x.Slipped() || x.Expect != nil && !x.Expect.MatchString(x.Reply.Text))
}

// rulings returns the findings on a cell's output: those that stand, and those that await the reference.
func rulings(e *evidence.Cell) (settled, open []results.Finding) {
	more := map[results.Finding]int{}
	for _, x := range e.Exchanges {
		r := rule(x)
		if r.finding == nil {
			continue
		}
		list := &settled
		if r.open {
			list = &open
		}
		same := func(f results.Finding) bool { return f.Check == r.finding.Check && f.Verdict == r.finding.Verdict }
		if i := slices.IndexFunc(*list, same); i >= 0 {
			more[(*list)[i]]++
		} else {
			*list = append(*list, *r.finding)
		}
	}
	for i, f := range settled {
		if n := more[f]; n > 0 {
			settled[i].Detail += fmt.Sprintf("; %d of the cell's %d requests show it", n+1, len(e.Exchanges))
		}
	}
	return settled, open
}

// Beyond reports whether the exchange was beyond the model, on the reference as on the build.
func Beyond(x *check.Exchange) bool { return rule(x).beyond }

// convicted reports whether the cell's output has been found corrupt for good.
func convicted(e *evidence.Cell) bool {
	settled, _ := rulings(e)
	return results.Worst(settled).Verdict == results.Corrupt
}

// Doubts returns the exchanges on which the reference is still to be asked, the most telling first.
func Doubts(e *evidence.Cell) []*check.Exchange {
	if convicted(e) {
		return nil
	}
	doubts := slices.DeleteFunc(slices.Clone(e.Exchanges), func(x *check.Exchange) bool {
		wanted := rule(x).open || (comparesImage(e, x) || hasVectors(x)) && x.Opinion == nil
		spared := len(x.Symptoms) == 0 && e.Exempt != "" && (e.Exempt != Unnamed || !x.Derailed())
		return !wanted || x.Unasked != "" || spared
	})
	weight := func(x *check.Exchange) int {
		if x.Visible() {
			return 2
		}
		return min(1, len(x.Symptoms))
	}
	slices.SortStableFunc(doubts, func(a, b *check.Exchange) int { return weight(b) - weight(a) })
	return doubts
}

// LooksFailed reports whether the exchanges of one process suggest that it is in a bad state.
// One missed recital is too common in small models to say so.
func LooksFailed(exchanges []*check.Exchange) bool {
	missed := 0
	for _, x := range exchanges {
		if x.Visible() || x.Exact && len(x.Symptoms) > 0 {
			return true
		} else if len(x.Symptoms) > 0 {
			missed++
		}
	}
	return missed > 1 && missed == len(exchanges)
}
