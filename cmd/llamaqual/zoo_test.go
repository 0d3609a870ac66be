package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// The fault zoo: each test injects a fault into the real engine from outside.

const (
	// unused49 is the probe's token <unused49>.
	unused49 = 309
	// cleanReference starts a plan whose build "clean" is trusted and has no cells of its own.
	cleanReference  = "reference = \"clean\"\n"
	onlyAsReference = "\n[[exclude]]\nbuild = \"clean\"\n"
)

// zooPlan sets a faulty build against a clean reference.
func zooPlan(t *testing.T, top, fault, rest string) string {
	t.Helper()
	return cleanReference + top + build(t, "clean", "b9222") + faulty(t, "nightly", fault) + rest + onlyAsReference
}

func TestFaultsThatStartAtALength(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault   string
		verdict results.Verdict
		text    string
	}{
		"case C, reserved tokens": {fmt.Sprint("spam token=", unused49), results.Corrupt, "reserved-tokens: 48 of 48 tokens are <unused49>"},
		"mixed reserved tokens":   {"spam token=260 to=319", results.Corrupt, "tokens are reserved ones"},
		"case E, fluent":          {"misread", results.Corrupt, "known-answer"},
		"one character":           {"spam token=74", results.Corrupt, "run: "},
		"collapse":                {"loop period=3 after=8", results.Corrupt, ""},
		"NaN":                     {"nan", results.Corrupt, "nan: "},
		"invalid bytes":           {"bytes", results.Corrupt, "invalid-bytes: "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runPlan(t, 1, zooPlan(t, quick, test.fault+" from=500", ownModel(t)+lengths(256, 640)))
			r.want(results.Pass, "", "p256")
			f := r.want(test.verdict, test.text, "p640")
			if f.Unconfirmed || f.Length < 500 || f.Reference == "" {
				t.Errorf("the finding should be confirmed, with its length and the right text: %+v", f)
			}
			wantText(t, r.stdout, "nightly is rejected", "clean is qualified")
		})
	}
}

func TestNoiseThatLeavesTheTextRight(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"prompt", "gen"} {
		r := runPlan(t, 1, zooPlan(t, quick, "noise sigma=0.15 path="+path, lengths(256)))
		r.want(results.Drift, "on the "+path, "nightly")
	}
}

func TestUsersModelsWarnBeforeTheyReject(t *testing.T) {
	t.Parallel()
	plan := zooPlan(t, quick, "noise sigma=0.1 model=mine", sliced(ownModel(t))+lengths(64))
	r := runPlan(t, 0, plan)
	wantText(t, strings.Join(r.cell("nightly").Notes, "\n"), "the slice's drift is above 0.07")
	wantText(t, r.stdout, "Warning: 1 of its cells")
	runPlan(t, 1, plan, "--max-drift", "0.1").want(results.Drift, "the limit is 0.1", "nightly")
}

func TestFaultsThatOneRequestNeverShows(t *testing.T) {
	t.Parallel()
	spam := fmt.Sprint("spam model=mine token=", unused49)
	for name, test := range map[string]struct{ fault, top, request string }{
		"later requests":  {"request=4", "repetitions = 4\nworkloads = []\n", "timed"},
		"now and then":    {"every=5", "repetitions = 5\nworkloads = []\n", "timed"},
		"concurrency":     {"concurrent", "repetitions = 1\nworkloads = [\"concurrent\"]\n", "concurrent"},
		"a warm cache":    {"cached from=440", "repetitions = 1\nworkloads = [\"later-turn\"]\n", "later-turn"},
		"long generation": {"from=1400", "repetitions = 1\nworkloads = [\"long-generation\"]\n", "long-generation"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runPlan(t, 1, zooPlan(t, test.top, spam+" "+test.fault, ownModel(t)+lengths(128)+"flash_attn = \"off\"\n"))
			if f := r.want(results.Corrupt, "reserved-tokens", "nightly"); !strings.HasPrefix(f.Request, test.request) {
				t.Errorf("the fault showed in the %s request, want %s", f.Request, test.request)
			}
		})
	}
}

func visionProbe(t *testing.T) string {
	t.Helper()
	projector := filepath.Join(t.TempDir(), "mmproj.gguf")
	llamaqual(t, 0, "probe-model", "--projector", "--out", projector)
	return ownModel(t) + fmt.Sprintf("mmproj = %q\n", projector)
}

// In case A the CPU shares the fault, so no build is convicted, and none passes.
func TestCaseAIsNeverAPass(t *testing.T) {
	t.Parallel()
	const top = "repetitions = 1\nworkloads = [\"image\"]\n"
	fault, rest := "spam token=292 image", visionProbe(t)+lengths(256)
	shared := top + faulty(t, "cuda", fault) + rest
	runPlan(t, 3, shared).want(results.Suspect, "<unused32>", "cuda")
	runPlan(t, 1, zooPlan(t, top, fault, rest)).want(results.Corrupt, "image request", "nightly")
}

func TestFaultyImageEncoderShowsAsDrift(t *testing.T) {
	t.Parallel()
	rest := "\n[[model]]\nbuiltin = \"probe\"\nmmproj = \"builtin\"\n" + lengths(256)
	r := runPlan(t, 1, zooPlan(t, "repetitions = 1\nworkloads = [\"image\"]\n", "noise sigma=0.15 image", rest))
	r.want(results.Drift, "after an image", "nightly")
}

func TestCaseBBlamesTheModelFile(t *testing.T) {
	t.Parallel()
	fault := "loop period=7 after=2 from=500 model=mine"
	plan := "reference = \"cpu\"\n" + quick + faulty(t, "cpu", fault) + faulty(t, "cuda", fault) + ownModel(t) +
		strings.Replace(lengths(256, 640), "24", "96", 1) + "\n[[exclude]]\nbuild = \"cpu\"\n"
	r := runPlan(t, 0, plan)
	r.want(results.Pass, "", "p256")
	r.want(results.Suspect, "look at the model file", "p640")
	wantText(t, r.stdout, "640")
	runPlan(t, 1, plan, "--strict")
}

func TestCaseDPasses(t *testing.T) {
	t.Parallel()
	// The probe copies this Markdown, with the two spaces that end each line.
	text := "NOTICE  \\nLift work on Tuesday  \\nUse the east stairs  \\nAsk Robin for help  \\nThank you all\\n\\nNOTICE"
	r := runPlan(t, 0, quick+build(t, "vulkan", "b9222")+lengths(64)+
		"\n[[case]]\nname = \"markdown\"\ngen = 64\nexpect = 'Tuesday  \\nUse the east stairs  \\n'\ntext = \""+text+"\"\n")
	r.want(results.Pass, "", "case=markdown")
}

func TestCaseBecomesARegressionTest(t *testing.T) {
	t.Parallel()
	document := writeFile(t, "report.txt", "\ufeffThe key is ZQXJK VWPYB FMGHD.\r\n"+strings.Repeat("Nothing more to say here.\r\n", 16))
	rest := ownModel(t) + lengths(64) + fmt.Sprintf("\n[[case]]\nname = \"key\"\nfile = %q\ntext = \"is ZQXJK\"\nexpect = \"VWPYB FMGHD\"\ngen = 14\n", document)
	r := runPlan(t, 1, zooPlan(t, quick, "misread from=400", rest))
	r.want(results.Corrupt, "does not match `VWPYB FMGHD`", "case=key")
	r.want(results.Pass, "", "p64")
}

func TestSpentBudget(t *testing.T) {
	t.Parallel()
	// The reference's own environment keeps other tests' cached answers out.
	plan := cleanReference + "reference_budget = \"0s\"\n" + quick + build(t, "clean", "b9222", map[string]string{"GGML_UNSEEN": "1"}) +
		faulty(t, "spam", fmt.Sprint("spam from=500 token=", unused49)) + faulty(t, "fluent", "misread from=500") + ownModel(t) + lengths(256, 640) + onlyAsReference
	r := runPlan(t, 1, plan)
	if f := r.want(results.Corrupt, "unconfirmed", "spam", "p640"); !f.Unconfirmed {
		t.Errorf("the finding is not marked: %+v", f)
	}
	r.want(results.Error, "budget of 0s was spent", "fluent", "p640")
	wantText(t, strings.Join(r.cell("fluent", "p256").Notes, "\n"), "no numeric check")

	// Once paid for, the reference's answers cost nothing.
	runPlan(t, 1, plan, "--reference-budget", "5m")
	r = runPlan(t, 1, plan)
	r.want(results.Corrupt, "known-answer", "fluent", "p640")
	if r.cell("fluent", "p256").Numeric == nil || strings.Contains(r.stderr, "asking the reference") {
		t.Errorf("the cached reference was not used\n%s", r.outcome)
	}
}

func TestProbeCatchesABrokenReference(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, cleanReference+quick+faulty(t, "clean", "misread")+build(t, "good", "b9222")+lengths(256)+onlyAsReference)
	r.want(results.Pass, "", "good")
	wantText(t, r.stdout, "clean is rejected", "corrupt on the probe that runs first", "good is qualified", "the reference (clean) failed the probe")
}

func TestAReferenceThatFailsOnlyAtLengthConvictsNoOtherBuild(t *testing.T) {
	t.Parallel()
	old := faulty(t, "clean", fmt.Sprint("spam from=500 token=", unused49))
	r := runPlan(t, 0, cleanReference+quick+old+build(t, "fixed", "b9222")+sliced(ownModel(t))+lengths(640)+onlyAsReference)
	wantText(t, strings.Join(r.cell("fixed").Notes, "\n"), "the reference's own output is wrong")
}

func TestNaNOnlyInTheTracedBatches(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, zooPlan(t, quick, "nan cached path=prompt model=mine", ownModel(t)+lengths(256)))
	r.want(results.Corrupt, "NaN from token 1 on (traced request", "nightly")
}

func TestAReplyCutInsideACharacterIsHealthy(t *testing.T) {
	t.Parallel()
	// The probe copies byte by byte, and each of these characters has three.
	r := runPlan(t, 0, quick+build(t, "b", "b9222")+lengths(64)+"\n[[case]]\nname = \"zh\"\ngen = 7\nexpect = '海风'\ntext = \"QWERTZ海风吹过山谷\\nQWERTZ\"\n")
	r.want(results.Pass, "", "case=zh")
}

func TestPromptsTooShortForAnAnswerAreStillCompared(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, zooPlan(t, quick, "noise sigma=3 model=mine", ownModel(t)+"\n[matrix]\nprompt = 8\ngen = 0\n"))
	if c := r.cell("nightly"); !c.Verdict.Rejects() {
		t.Error(r.outcome)
	}
}

func TestMesa26Fault(t *testing.T) {
	t.Parallel()
	mesa := enginetest.Mesa26(t)
	plan := quick + build(t, "mesa26", "b9222", mesa) + build(t, "cured", "b9222", mesa, map[string]string{"GGML_VK_DISABLE_COOPMAT": "1"}) +
		lengths(256) + "ngl = [0, 2, \"all\"]\n"
	if !showsMesaFault(t, mesa) {
		t.Log("this processor does not show the fault, so one is injected")
		plan = strings.Replace(plan, build(t, "mesa26", "b9222", mesa), build(t, "mesa26", "b9222", mesa, enginetest.Fault(t, "misread")), 1)
	}
	r := runPlan(t, 1, plan, "--allow-software")
	r.want(results.Corrupt, "", "mesa26", "ngl=all")
	if c := r.cell("mesa26", "ngl=2"); c.Verdict != results.Drift && c.Verdict != results.Corrupt {
		t.Errorf("the partial split is %s\n%s", c.Verdict, r.stdout)
	}
	wantText(t, r.stdout, "mesa26 is rejected", "cured is qualified: 3 of 3")
	if c := r.cell("cured", "ngl=all"); c.Numeric == nil || c.Engine.Placement.Offloaded != 3 || c.Engine.Placement.Buffers["Vulkan0"] == 0 {
		t.Errorf("no proof of the numbers or of the placement: %+v %+v", c.Numeric, c.Engine.Placement)
	}
}

// showsMesaFault asks the stock engine, without llamaqual, to copy one passage at a ragged length.
func showsMesaFault(t *testing.T, mesa map[string]string) bool {
	t.Helper()
	model := filepath.Join(t.TempDir(), "probe.gguf")
	llamaqual(t, 0, "probe-model", "--out", model)
	const passage = "QWERTZ UIOPAS DFGHJK LYXCVB"
	prompt := passage + strings.Repeat(" and so on", 24)[:272-len(passage)-7] + "\n" + passage[:6]
	cmd := exec.Command(filepath.Join(enginetest.Build(t, "b9222"), "bin", "llama-completion"),
		"-m", model, "-ngl", "99", "-c", "512", "-n", "21", "--top-k", "1", "-no-cnv", "--no-display-prompt", "-p", prompt)
	cmd.Env = os.Environ()
	for name, value := range mesa {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	o := finish(t, cmd)
	if o.code != 0 {
		t.Fatal(o)
	}
	return !strings.Contains(o.stdout, passage[7:])
}
