package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// narrowFaults each pass a cell's own requests. Token 71 is a letter, so that the text stays text.
var narrowFaults = map[string]string{
	"spam token=71 batch=19":                       "after a batch of 19",
	"spam token=71 path=prompt from=70 until=90":   "first after a batch of 13 that ends at token 72",
	"garble above=65536":                           "the next token is wrong",
	"spam token=71 request=8":                      "from the process's request 15 on",
	"crash batch=5 say=CUDA_error:_illegal_access": "with probe-vocab, ",
}

func TestNarrowFaultsShowOnTheProbeWithNoReference(t *testing.T) {
	t.Parallel()
	for fault, text := range narrowFaults {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			r := runPlan(t, 1, quick+faulty(t, "nightly", fault)+"\n[[model]]\nbuiltin = \"probe\"\nsweep = true\n\n[matrix]\nprompt = 96\ngen = 2\n")
			if f := results.Worst(r.cell().Findings); f.Request != "sweep" || !strings.Contains(f.Detail, text) {
				t.Errorf("want %q from the sweep, got %+v", text, f)
			}
		})
	}
}

// deepModel returns the path of a user's model with eight layers.
func deepModel(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "deep-F16.gguf")
	llamaqual(t, 0, "probe-model", "--name", "probe-deep", "--out", path)
	return path
}

func TestASliceShowsWhatTheWholeModelsCellsMiss(t *testing.T) {
	t.Parallel()
	plan := cleanReference + quick + build(t, "clean", "b9222") + faulty(t, "nightly", "noise sigma=2 model=deep path=prompt from=100 until=120") +
		"\n[[model]]\npath = \"" + deepModel(t) + "\"\n\n[matrix]\ngen = 4\nprompt = [64, 160]\n" + onlyAsReference
	r := runPlan(t, 1, plan)
	r.want(results.Drift, "in each of three rounds", "p160")
	r.want(results.Pass, "", "p64")
	if c := r.cell("p64"); c.Sweep.Layers != 2 || c.Sweep.Numeric.Noise == nil || c.Numeric.Noise == nil || c.Numeric.Limit != 0.5 {
		t.Errorf("the limits do not follow from the noise: %+v %+v", c.Sweep, c.Numeric)
	}
	wantText(t, r.stdout, "Swept with the first 2 layers of deep: batch sizes 1-33, 63-65, and lengths up to 66", "/0.25 ~0.0")
}

func TestAStoredRunIsTheReferenceForASlice(t *testing.T) {
	t.Parallel()
	rest := sliced(ownModel(t)) + "\n[matrix]\ngen = 2\nprompt = 48\n"
	first := runPlan(t, 0, quick+build(t, "nightly", "b9222")+rest)
	r := runPlan(t, 1, quick+faulty(t, "nightly", "spam token=71 batch=7")+rest, "--reference", first.dir)
	if r.want(results.Drift, "differ from those of run run", "nightly"); r.cell().Sweep.Numeric.Noise == nil {
		t.Error("the noise was not measured, though the stored run has none")
	}
}

func TestTriageFindsTheCureForWhatASweepFound(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, quick+faulty(t, "nightly", "spam token=71 batch=7 unless=CURE")+
		"\n[[model]]\nbuiltin = \"probe-head64\"\nsweep = true\n\n[[toggle]]\nenv = { CURE = \"1\" }\n\n[matrix]\ngen = 2\nprompt = 48\n")
	wantText(t, llamaqual(t, 0, "triage", r.dir).stdout, "reproduced", "after a batch of 7", "It is cured by CURE=1")
}

func TestSelftestOfAModelChecksItsSliceAlone(t *testing.T) {
	t.Parallel()
	args := []string{"selftest", "--build", enginetest.Build(t, "b9222"), "-m", deepModel(t)}
	wantText(t, llamaqual(t, 0, append(args, "--dry-run")...).stdout, "deep-slice/F16/d0/p2048/g8", "flash_attn=off", "3 cells")
	plan := strings.ReplaceAll(llamaqual(t, 0, append(args, "--print-plan")...).stdout, "2048", "60")
	r := runPlan(t, 0, plan, "--threads", "1")
	for _, c := range r.Cells {
		if c.Verdict != results.Pass || c.PP != nil || c.Sweep.Numeric == nil {
			t.Errorf("%+v", c)
		}
	}
	wantText(t, r.stdout, "held only to itself")
}

func TestEachSpecialistShowsAFaultInItsOwnKernels(t *testing.T) {
	t.Parallel()
	for model, fault := range map[string]string{
		"probe-delta": "scale factor=20 decay", "probe-sinks": "unsunk", "probe-latent": "scale factor=1.05 tensor=attn_v_b", "probe-norm": "blunt width=1024",
	} {
		r := runPlan(t, 1, cleanReference+quick+build(t, "clean", "b9222")+faulty(t, "nightly", fault)+
			"\n[[model]]\nbuiltin = \""+model+"\"\n\n[matrix]\nprompt = 66\ngen = 2\n")
		if r.want(results.Pass, "", "clean"); !r.cell("nightly").Verdict.Rejects() || r.Builds[1].Findings != nil {
			t.Errorf("%s alone should show %q:\n%s", model, fault, r.stdout)
		}
	}
}
