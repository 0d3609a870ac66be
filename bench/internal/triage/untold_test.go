package triage

import (
	"context"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/triage/kernel"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// A judged is a model whose tries may also tell nothing.
type judged struct {
	model
	verdict func(Trial) results.Verdict
}

func (j judged) Try(_ context.Context, t Trial) (Outcome, error) {
	return Outcome{Finding: results.Finding{Verdict: j.verdict(t)}}, nil
}

// reproduced returns an inquiry into a fault that has shown every time.
func reproduced(verdict func(Trial) results.Verdict) *Inquiry {
	q := newInquiry(nil)
	q.Subject, q.Setup.File, q.needed = judged{verdict: verdict}, &gguf.Model{}, 1
	q.Fault.Status, q.Fault.Failed, q.Fault.Tried = results.Reproduced, processes, processes
	q.show(Trial{}, Outcome{})
	return q
}

func TestValuesAreBlamedOnlyIfF16Passes(t *testing.T) {
	const seen = "it shows with only attention and its cache on the device"
	for verdict, want := range map[results.Verdict]string{
		results.Pass:    seen + ", and needs values of type q8_0, so it lies in writing those or in flash attention's reading them",
		results.Corrupt: seen + ", and flash attention is not the cause",
		results.Error:   seen,
	} {
		q := reproduced(func(Trial) results.Verdict { return verdict })
		q.Setup.Options = options{"flash_attn": "on", "cache_type_v": "q8_0"}
		if c, why := (locator{q}).blameAttention(t.Context()); c != nil || why != want {
			t.Errorf("after %s: got %+v and %q, want %q", verdict, c, why, want)
		}
	}
}

func TestKindsAreNotSaidToNeedEachOtherIfOneWasNotJudgedAlone(t *testing.T) {
	q := reproduced(nil)
	parts := []kernel.Part{{Op: "MUL_MAT", Kind: "attn_q", Tensors: []string{"q"}}, {Op: "MUL_MAT", Kind: "attn_k", Tensors: []string{"k"}}}
	q.kernel = kernel.Search(parts, func(_ string, kept []kernel.Part) (fails, known bool) { return len(kept) == 2, len(kept) != 1 })
	if c, _ := (locator{q}).blame(t.Context()); c == nil || len(c.Tensors) != 2 || c.Together || c.Least != nil || len(q.Fault.Notes) != 1 {
		t.Errorf("%+v, with notes %q", c, q.Fault.Notes)
	}
}

func TestAFaultHasCeasedOnlyIfItsRequestPasses(t *testing.T) {
	for verdict, want := range map[results.Verdict]string{results.Pass: "ceased to show", results.Error: "could not be judged"} {
		q := reproduced(func(t Trial) results.Verdict {
			if t.Change.Name != "" {
				return results.Pass
			}
			return verdict
		})
		if (curer{q}).findCure(t.Context()); len(q.Fault.Cures) > 0 || len(q.Fault.Notes) == 0 || !strings.Contains(q.Fault.Notes[len(q.Fault.Notes)-1], want) {
			t.Errorf("after %s: %+v", verdict, q.Fault)
		}
	}
}

func TestContentMattersOnlyIfAnotherPromptPasses(t *testing.T) {
	for verdict, want := range map[results.Verdict]string{results.Pass: "content or kind matters", results.Error: "could be judged"} {
		q := reproduced(func(Trial) results.Verdict { return verdict })
		if (narrower{q}).narrowLength(t.Context()); len(q.Fault.Notes) != 1 || !strings.Contains(q.Fault.Notes[0], want) {
			t.Errorf("after %s: %q", verdict, q.Fault.Notes)
		}
	}
}

func TestAThresholdClaimsOnlyTheLengthsThatWereJudged(t *testing.T) {
	all := []results.Experiment{{Name: "99", Verdict: results.Pass}, {Name: "101", Verdict: results.Corrupt}, {Name: "128", Verdict: results.Error}}
	for i := range all {
		all[i].Kind = "length"
	}
	for want, experiments := range map[string][]results.Experiment{
		"(99 passes; no prompt over 101 was tried, and those may fail too)": all[:2],
		"(99 passes, and every longer one tried fails)":                     append(all[:2:2], results.Experiment{Kind: "length", Name: "200", Verdict: results.Corrupt}),
		"(99 passes, and every longer one that could be judged fails)":      all,
	} {
		if got := Lengths(&results.Fault{ShortestFailing: new(101), Shape: threshold, Experiments: experiments}); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
