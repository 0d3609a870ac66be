//go:build real

package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func trained(t *testing.T, quants string) string {
	t.Helper()
	return fmt.Sprintf("\n[[model]]\nname = \"smollm2\"\npath = %q\nquants = [%s]\n", enginetest.TrainedModel(t), quants)
}

func TestRealModelRecitesInTwoQuants(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, "repetitions = 3\nworkloads = []\n"+build(t, "cpu", "b9222")+trained(t, `"Q8_0", "Q4_K_M"`)+lengths(256))
	t.Log(r.stdout)
	for _, quant := range []string{"Q8_0", "Q4_K_M"} {
		c := r.cell(quant)
		evidence, err := os.ReadFile(filepath.Join(r.dir, c.Evidence))
		var seen struct{ Exchanges []struct{ Symptoms []any } }
		if err != nil || json.Unmarshal(evidence, &seen) != nil {
			t.Fatal("unreadable evidence", err)
		}
		recited := slices.DeleteFunc(seen.Exchanges, func(x struct{ Symptoms []any }) bool { return len(x.Symptoms) > 0 })
		if t.Logf("%s recites %d of 4 passages", quant, len(recited)); c.Verdict != results.Pass || len(c.TG.Samples) != 3 || len(recited) < 3 {
			t.Errorf("%s: %+v", quant, c)
		}
	}
}

func TestRealModelShowsAFluentFault(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, zooPlan(t, quick, "misread from=300 model=smollm2", trained(t, `"Q8_0"`)+lengths(160, 384)))
	t.Log(r.stdout)
	r.want(results.Pass, "", "p160")
	r.want(results.Corrupt, "the reference has no such fault", "p384")
}

// A tg test knows only the first tokens of its answer, and these faults begin long after them.
func TestRealModelShowsAFaultPastTheKnownAnswer(t *testing.T) {
	for fault, cause := range map[string]string{"spam token=300 from=60": "repeats one token", "nan from=90": "finds token 59 unlikely"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			o := llamaqual(t, 1, "bench", "--build", "bad="+faultyFolder(t, fault+" path=gen model=smollm2"), "--build", "good="+enginetest.Build(t, "b9222"),
				"--reference", "good", "-m", enginetest.TrainedModel(t), "-t", "1", "-p", "0", "-r", "1")
			wantText(t, o.stderr, "bad is rejected", cause, "good is qualified")
		})
	}
}

func TestRealVisionModel(t *testing.T) {
	t.Parallel()
	model, projector := enginetest.VisionModel(t)
	plan := zooPlan(t, "repetitions = 1\nworkloads = [\"image\"]\n", "spam token=30 image",
		fmt.Sprintf("\n[[model]]\npath = %q\nmmproj = %q\nquants = [\"Q8_0\"]\n", model, oneTile(t, projector))+lengths(128))
	r := runPlan(t, 1, plan)
	t.Log(r.stdout)
	c := r.cell("nightly")
	if !slices.ContainsFunc(c.Findings, func(f results.Finding) bool {
		return f.Verdict == results.Corrupt && f.Request == "image" && !f.Unconfirmed
	}) {
		t.Errorf("the fault after the image was not confirmed: %+v", c.Findings)
	}
}

// oneTile returns a copy of the projector that does not enlarge a picture to 17 tiles, each a minute's work on a CPU.
func oneTile(t *testing.T, projector string) string {
	t.Helper()
	const key = "clip.vision.preproc_image_size"
	data, err := os.ReadFile(projector)
	at := bytes.Index(data, []byte(key))
	if err != nil || at < 0 {
		t.Fatal("no", key, err)
	}
	// The value follows the key and its four-byte type.
	binary.LittleEndian.PutUint32(data[at+len(key)+4:], 512)
	return writeFile(t, "mmproj.gguf", string(data))
}

func TestRealModelShowsGarbledTokens(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, zooPlan(t, "workloads = []\n", "garble above=42000 model=smollm2", trained(t, `"Q8_0"`)+"\n[matrix]\nprompt = 512\n"))
	t.Log(r.stdout)
	r.want(results.Corrupt, "unlikely", "nightly")
}

func TestRealModelPassesItsWorkloads(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, "repetitions = 1\n"+build(t, "cpu", "b9222")+trained(t, `"Q8_0", "Q4_0"`)+"\n[matrix]\nprompt = 512\n", "--strict")
	wantText(t, r.stdout, "2 of 2 cells passed")
}
