package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

// A healthy build qualifies however it is started, packed or split.

// withArgs adds arguments to a [[build]] table.
func withArgs(table string, args ...string) string {
	for _, arg := range args {
		table = strings.Replace(table, `"]`+"\nenv", fmt.Sprintf(`", %q]`+"\nenv", arg), 1)
	}
	return table
}

func TestAPastedCommandLineQualifies(t *testing.T) {
	t.Parallel()
	const secret = "sesame-opens-it"
	pasted := withArgs(build(t, "pasted", "b9222"), strings.Fields("-m mine-F16.gguf -ngl 99 -c 0 --parallel 1 --host 0.0.0.0 --port=8080 --api-key "+secret+
		" --rope-scaling linear --rope-scale 2 --override-kv llama.rope.freq_base=float:500 --chat-template chatml --swa-full")...)
	r := runPlan(t, 0, "reference = \"plain\"\n"+quick+build(t, "plain", "b9222")+pasted+"[[model]]\nbuiltin = \"probe\"\n"+ownModel(t)+lengths(64)+
		"[[exclude]]\nbuild = \"plain\"\n[[waive]]\nmodel = \"mine\"\nverdict = [\"suspect\", \"error\"]\nreason = \"a probe cannot bear such settings\"\n")
	r.want(results.Pass, "", "probe")
	builtin, own := strings.Join(r.cell("probe").Engine.Command, " "), strings.Join(r.cell("mine").Engine.Command, " ")
	wantText(t, own, "--rope-scale 2", "--override-kv", "--chat-template chatml", "--swa-full")
	if !strings.HasSuffix(builtin, "--host 127.0.0.1 --swa-full") || strings.Contains(own, "0.0.0.0") || strings.Contains(own, "8080 ") {
		t.Errorf("the probe got %s\nand the model %s", builtin, own)
	}
	wantText(t, r.stdout, "dropped: --host, --port, --api-key.", "The built-in models run without")
	// The reference makes another model of the file, so it judges the probe alone.
	if n := r.cell("probe").Numeric; n == nil || n.Reference != "plain" || strings.Contains(r.stderr, "(plain) about mine") || strings.Contains(r.String(), secret) {
		t.Error(r.outcome)
	}
	llamaqual(t, 0, "run", "--resume", "--out", r.dir)
}

func TestSpeculationIsHeldToTheSameBuildWithoutIt(t *testing.T) {
	t.Parallel()
	model := ownModel(t)
	path, _ := strconv.Unquote(strings.TrimSpace(strings.TrimPrefix(model, "\n[[model]]\npath = ")))
	r := runPlan(t, 0, quick+withArgs(build(t, "drafts", "b9222"), "--spec-type", "draft-simple", "-md", path, "-td", "1")+model+lengths(128))
	if n := r.cell("drafts").Numeric; n == nil || n.GenPath == nil || n.Positions < 40 {
		t.Errorf("%+v\n%s", n, r.outcome)
	}
}

func TestALoneLlamaWithQuantTypesOfItsOwn(t *testing.T) {
	t.Parallel()
	// The quantizer offers four types of its own: one is sound, one crashes its server, one loses the answer, and one it cannot make.
	bin := filepath.Join(enginetest.Build(t, "b9222"), "bin")
	lone := writeFile(t, "llama", fmt.Sprintf(`#!/bin/sh
tool=$1; shift
case "$tool $*" in
serve*ZCRASH*) exit 9;;
serve*ZLOSSY*) LD_PRELOAD='%[2]s' FAULT=misread exec '%[1]s'/llama-server "$@";;
serve*) exec '%[1]s'/llama-server "$@";;
*--help) printf '  1  or  %%s :\n' ZFINE ZCRASH ZLOSSY ZNONE;;
*ZNONE) exit 1;;
*) exec '%[1]s'/llama-quantize "$3" "$4" Q8_0;;
esac
`, bin, enginetest.Fault(t, "misread")["LD_PRELOAD"]))
	r := runPlan(t, 0, quick+"[[model]]\nbuiltin = \"probe-head64\"\nquants = [\"ZFINE\", \"ZCRASH\", \"ZLOSSY\", \"ZNONE\"]\n"+lengths(64)+"threads = 1\n", "--build", "lone="+filepath.Dir(lone))
	r.want(results.Pass, "", "ZFINE")
	r.want(results.Skipped, "even on the CPU: the engine exited", "ZCRASH")
	r.want(results.Skipped, "loses its answer", "ZLOSSY")
	r.want(results.Skipped, "cannot be made", "ZNONE")
}

func TestWhatABuildCannotTakeIsRefusedByNameBeforeTheRun(t *testing.T) {
	t.Parallel()
	plain := build(t, "b", "b9222")
	for plan, want := range map[string]string{
		withArgs(plain, "--parallel", "4"):                  "cannot have --parallel 4",
		withArgs(plain, "-m", "other.gguf"):                 "cannot have -m other.gguf",
		withArgs(plain, "-ngl", "99") + "[matrix]\nngl = 1": "cannot have -ngl 99",
		withArgs(plain, "--rope-scaling", "steep"):          "--rope-scaling",
		plain + "[matrix]\ncache_type_k = \"q9_0\"":         `plan.toml:8: build b: cache_type_k cannot be "q9_0"; this build offers f32, f16, bf16, q8_0`,
	} {
		wantText(t, llamaqual(t, 2, "run", writeFile(t, "plan.toml", plan)).stderr, want)
	}
	// A value that one build offers costs the others only their cells.
	dry := llamaqual(t, 0, "run", "--dry-run", writeFile(t, "plan.toml", plain+build(t, "old", "b5649")+"[matrix]\nsplit_mode = \"tensor\""))
	wantText(t, dry.stdout, "-sm tensor", "this build offers none, layer, row")
}

func TestAConfigFileThatTheEngineReadsIsPartOfItsStack(t *testing.T) {
	t.Parallel()
	config := writeFile(t, "config.ini", "[*]\nswa-full = true\n")
	r := runPlan(t, 0, quick+scriptedBuild(t, "b", fmt.Sprintf("echo '0.00.001 I using config file: %s'", config))+lengths(32))
	if wantText(t, r.stdout, "takes settings from "+config); len(r.Builds[0].Stack.Files["config.ini"]) != 64 {
		t.Errorf("%v", r.Builds[0].Stack.Files)
	}
}

func TestATensorSplitQualifies(t *testing.T) {
	t.Parallel()
	two := build(t, "two", "b9222", enginetest.Mesa26(t), noCoopmat, map[string]string{"GGML_VK_VISIBLE_DEVICES": "0,0"})
	r := runPlan(t, 0, quick+withArgs(two, "-sm", "tensor")+"[matrix]\nprompt = 32\ngen = 0\ntensor_split = \"1,1\"\n", "--allow-software")
	if r.want(results.Pass, "", "two"); r.cell("two").Engine.Placement.Buffers["Meta()"] == 0 || r.cell("two").Numeric == nil {
		t.Errorf("%+v", r.cell("two").Engine.Placement)
	}
}

// Build 9222's Vulkan backend has no flash attention for an iq4_nl cache.
func TestAttentionOnTheCPUIsAFootnoteUnlessTheBaselineKeptItOnTheGPU(t *testing.T) {
	t.Parallel()
	const rest = "[matrix]\nprompt = 32\ngen = 0\n"
	gpu, flags := build(t, "gpu", "b9222", enginetest.Mesa26(t), noCoopmat), []string{"--allow-software", "--reference-budget", "0s", "--slower", "99%"}
	fallen := withArgs(gpu, "-ctk", "iq4_nl", "-ctv", "iq4_nl")
	wantText(t, runPlan(t, 0, quick+fallen+rest, flags...).stdout, "flash attention ran on the CPU")
	stored := runPlan(t, 0, quick+gpu+rest, flags...)
	runPlan(t, 1, quick+fallen+rest, append(flags, "--baseline", stored.dir)...).want(results.Fallback, "the baseline ran attention on the GPU", "gpu")
}

func TestASlidingWindowIsTimedWithoutCheckpointsAndRecordsThat(t *testing.T) {
	t.Parallel()
	const rest = "[[model]]\nbuiltin = \"probe-swa256\"\n[matrix]\nprompt = 96\ngen = 0\ndepth = 128\n"
	checkpoints := func(r ran) bool {
		log, err := os.ReadFile(filepath.Join(r.dir, r.Cells[0].Engine.Log))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(log), "created context checkpoint")
	}
	plain := quick + build(t, "b", "b9222") + rest
	whole, cut := runPlan(t, 0, plain), runPlan(t, 0, quick+withArgs(build(t, "b", "b9222"), "-ctxcp", "4")+rest)
	held := runPlan(t, 0, plain, "--baseline", cut.dir, "--slower", "99%")
	if got := []bool{whole.Cells[0].WholeBatches, !checkpoints(whole), !cut.Cells[0].WholeBatches, checkpoints(cut), checkpoints(held)}; slices.Contains(got, false) {
		t.Error(got)
	}
	wantText(t, held.stdout, "timed with the server's checkpoints")
	wantText(t, llamaqual(t, 0, "compare", cut.dir, whole.dir).stdout, "another use of the server's checkpoints")
}

func TestBenchSaysWhereTheBuildsOwnFlashAttentionDiffers(t *testing.T) {
	t.Parallel()
	server := writeFile(t, "llama-server", fmt.Sprintf("#!/bin/sh\nexec '%s'/bin/llama-server \"$@\"\n", enginetest.Build(t, "b9222")))
	const note = "this build's own default is auto"
	run := func(build string, more ...string) bool {
		return strings.Contains(llamaqual(t, 0, append([]string{"bench", "--build", build, "-p", "32", "-n", "0", "-r", "1", "-t", "1"}, more...)...).stderr, note)
	}
	// Build 9222's llama-bench has it off. Without one, the server's default counts.
	if got := []bool{!run(enginetest.Build(t, "b9222")), run(server), !run(server, "-fa", "0")}; slices.Contains(got, false) {
		t.Error(got)
	}
}

// The rounding that is injected here is what the wider limit for such GPUs was set by.
func TestFourBitActivationsLieBetweenTheTwoLimits(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, cleanReference+quick+build(t, "clean", "b9222")+faulty(t, "rounds", "fp4 type=mxfp4")+
		"[[model]]\nbuiltin = \"probe-moe\"\nquants = \"MXFP4_MOE\"\n"+lengths(128)+onlyAsReference)
	if r.want(results.Drift, "the limit is 0.25", "rounds"); r.cell("rounds").Numeric.Figure() > 0.6 {
		t.Errorf("%+v", r.cell("rounds").Numeric)
	}
}

func TestASelftestWithoutAQuantizerSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	server := writeFile(t, "llama-server", fmt.Sprintf("#!/bin/sh\nexec '%s'/bin/llama-server \"$@\"\n", enginetest.Build(t, "b9222")))
	wantText(t, llamaqual(t, 0, "selftest", "--build", server, "--shard", "1/12").stdout, "only F16 weights were tested")
}
