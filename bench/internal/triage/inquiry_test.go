package triage

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A model stands for an engine, so that hundreds of inquiries take no time.
type model func(Trial) bool

func (m model) Try(ctx context.Context, t Trial) (Outcome, error) {
	if m(t) {
		return Outcome{Finding: results.Finding{Verdict: results.Corrupt}}, ctx.Err()
	}
	return Outcome{Finding: results.Finding{Verdict: results.Pass}}, ctx.Err()
}

func (model) Time(context.Context, Trial) (map[string]float64, error)       { return nil, nil }
func (model) Present(_ context.Context, _ Trial, o Outcome) (Recipe, error) { return o.Recipe, nil }
func (model) Batches(context.Context, Trial) (_, _ []int, _ error)          { return nil, nil, nil }
func (model) Nodes(context.Context, Trial, string) (string, error)          { return "", engine.ErrNoTool }
func (model) TestOps(context.Context, string, string) (string, error)       { return "", engine.ErrNoTool }

var twoGPUs = Setup{
	Options: options{"flash_attn": "on", "cache_type_k": "q8_0", "cache_type_v": "f16", "ubatch": "512", "override_tensor": "exps=CPU"},
	GPUs:    []string{"CUDA0", "CUDA1"}, NGL: 37, Length: 2047, Longest: 2048, Model: results.Model{Layers: 37},
	Stack: results.Stack{Env: map[string]string{"GGML_CUDA_P2P": "1", "GGML_CUDA_DISABLE_GRAPHS": "1"}},
}

func inquire(ctx context.Context, m model) (*results.Fault, error) {
	q := newInquiry(m)
	return q.Fault, q.Run(ctx)
}

func newInquiry(m model) *Inquiry {
	return &Inquiry{Fault: newFault("id", results.Finding{Verdict: results.Corrupt}), Specimen: Specimen{m, twoGPUs},
		Say: func(time.Duration, string) {}, Save: func() error { return nil }}
}

func TestAWitnessStandsOnlyIfItsCureHolds(t *testing.T) {
	other := func(t Trial) bool {
		return t.Change.Options["flash_attn"] != "off" && t.Change.Options["device"] != "none"
	}
	for cure, own := range map[string]model{"GGML_CUDA_DISABLE_FUSION=1": caseE, "-fa off": other} {
		tries := 0
		q := newInquiry(func(t Trial) bool { tries++; return own(t) })
		witness := &Specimen{model(caseE), twoGPUs}
		witness.Setup.Model.Builtin = true
		q.Witness = func(context.Context) (*Specimen, error) { return witness, nil }
		f, same := q.Fault, cure != "-fa off"
		if err := q.Run(t.Context()); err != nil || !slices.Equal(f.Cures, []string{cure}) || (f.Witness != nil) != same || q.Shown.Setup.Model.Builtin != same {
			t.Errorf("%v: %+v", err, f)
		}
		if same && (!f.Witness.Confirmed || tries != 2) {
			t.Errorf("want it confirmed in two tries, not %d: %+v", tries, f)
		}
	}
}

func TestAToggleThatOnlyMovesTheFailingLengthsIsNoCure(t *testing.T) {
	f, _ := inquire(t.Context(), func(t Trial) bool {
		return t.Change.Options["device"] != "none" && (t.Length > 64 || t.Length == 0 && t.Change.Options["ubatch"] != "128")
	})
	if len(f.Cures) > 0 || toggleOf(f, "-ub 128").Verdict != results.Corrupt {
		t.Errorf("%+v", f)
	}
}

func TestTheExhibitIsTriedOnceWithItsCure(t *testing.T) {
	tries := 0
	q := newInquiry(func(t Trial) bool {
		if t.Length > 0 && !caseE(Trial{Change: t.Change}) {
			tries++
		}
		return caseE(t)
	})
	if err := q.Run(t.Context()); err != nil || tries != 1 || q.Shown.Cure != "GGML_CUDA_DISABLE_FUSION=1" {
		t.Errorf("%v, after %d tries: %+v", err, tries, q.Shown)
	}
}

func TestAWitnessDoesNotStandForAFaultThatHasGone(t *testing.T) {
	q := newInquiry(func(Trial) bool { return false })
	q.Witness = func(context.Context) (*Specimen, error) { return &Specimen{model(caseE), twoGPUs}, nil }
	if err := q.Run(t.Context()); err != nil || q.Fault.Status != results.NotReproduced || q.Shown != nil || len(q.Fault.Cures) > 0 {
		t.Errorf("%v: %+v", err, q.Fault)
	}
}

func TestReleasesAreBisectedInFewDownloads(t *testing.T) {
	const tags, mostDownloads = 64, 9
	dice := rand.New(rand.NewPCG(5, 5))
	for range 2000 {
		firstBad, broken, gaps, downloads := 1+dice.IntN(tags-1), dice.IntN(tags), dice.Perm(tags)[:3+dice.IntN(10)], 0
		of := &matrix.Releases{Repo: "a/b", Fetch: func(_ context.Context, tag string) (string, error) {
			n, _ := strconv.Atoi(tag)
			if slices.Contains(gaps, n) {
				return "", matrix.ErrNoArchive
			} else if downloads++; n == broken {
				return "", errors.New("the archive is damaged")
			}
			return tag, nil
		}}
		q := newInquiry(func(t Trial) bool { n, _ := strconv.Atoi(t.Server); return n >= firstBad })
		var good, bad string
		for n := range tags {
			if !slices.Contains(gaps[1:], n) { // The first gap is one that no list shows.
				q.Builds = append(q.Builds, Candidate{Name: strconv.Itoa(n), Of: of})
			}
			if usable := n != broken && !slices.Contains(gaps, n); usable && n < firstBad {
				good = strconv.Itoa(n)
			} else if usable && bad == "" {
				bad = strconv.Itoa(n)
			}
		}
		if good == "" || bad == "" {
			good, bad = "", ""
		}
		bisector{q}.bisectBuilds(t.Context())
		if f := q.Fault; f.LastGood != good || f.FirstBad != bad || downloads > mostDownloads || (f.Commits == "") != (bad == "") || bad == "" && f.Notes == nil {
			t.Fatalf("want %s and %s, with %d broken and gaps at %v; after %d downloads: %+v", good, bad, broken, gaps, downloads, f)
		}
	}
}

func caseE(t Trial) bool {
	return (t.Length == 0 || t.Length >= 800) && (t.NGL == nil || *t.NGL >= 9) &&
		t.Change.Env["GGML_CUDA_DISABLE_FUSION"] == "" && t.Change.Options["device"] != "none"
}

func TestAnIntermittentFaultSeldomMisleads(t *testing.T) {
	const inquiries = 1000
	dice, misled := rand.New(rand.NewPCG(3, 3)), 0
	for range inquiries {
		chance := 0.1 + 0.8*dice.Float64()
		// Each request fails by chance, so a process that gets more of them fails more often.
		f, err := inquire(t.Context(), func(t Trial) bool {
			for range max(1, t.Rounds) {
				if caseE(t) && dice.Float64() < chance {
					return true
				}
			}
			return false
		})
		if err != nil || !slices.Equal(f.Cures, []string{"GGML_CUDA_DISABLE_FUSION=1"}) || f.ShortestFailing == nil ||
			*f.ShortestFailing > 816 || *f.FewestLayers != 9 {
			misled++
		}
	}
	if t.Log(misled, "were misled"); misled > inquiries/20 {
		t.Errorf("%d of %d inquiries were misled", misled, inquiries)
	}
}

func TestAFaultThatCeasesHasNoCure(t *testing.T) {
	tries := 0
	f, _ := inquire(t.Context(), func(Trial) bool { tries++; return tries <= processes })
	if len(f.Cures) > 0 || len(f.Notes) == 0 || f.ShortestFailing != nil || f.FewestLayers != nil {
		t.Errorf("%+v", f)
	}
}

func TestFindingsSurviveAnInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f, err := inquire(ctx, func(t Trial) bool {
		if t.Length == 769 {
			cancel()
		}
		return caseE(t)
	})
	if !errors.Is(err, context.Canceled) || len(f.Cures) != 1 || *f.ShortestFailing != 1025 || f.Shape != "" || len(f.Summary) < 3 {
		t.Errorf("%v: %+v", err, f)
	}
}

func TestTogglesFitTheCell(t *testing.T) {
	likely, _, _ := twoGPUs.toggles()
	var names []string
	for _, trial := range likely {
		names = append(names, trial.Change.Name)
	}
	want := []string{"GGML_CUDA_DISABLE_FUSION=1", "unset GGML_CUDA_P2P", "-fa off", "-ctk f16 -ctv f16", "-ub 128", "-sm none", "without -ot"}
	if !slices.Equal(names, want) {
		t.Errorf("got %q", names)
	}
}

func TestGroupsAndPatterns(t *testing.T) {
	run := &results.Run{}
	for _, build := range []string{"release", "nightly"} {
		for _, quant := range []string{"F16", "Q4_K_M"} {
			for _, prompt := range []int{512, 4096, 8192, 16384} {
				c := results.Cell{ID: build + quant, Build: build, Quant: quant, Prompt: prompt, Verdict: results.Pass}
				if build == "nightly" && quant == "Q4_K_M" && prompt > 4096 {
					c.Verdict = results.Corrupt
				}
				run.Cells = append(run.Cells, c)
			}
		}
	}
	faults := Faults(run, func(string) bool { return true })
	if len(faults) != 1 || len(faults[0].Alike) != 1 || !slices.Equal(faults[0].Pattern, []string{"only nightly", "only past 4096 tokens", "only Q4_K_M"}) {
		t.Errorf("%+v", faults[0])
	}
}
