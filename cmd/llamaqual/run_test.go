package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func TestOnePlanRunsOnOldAndNewBuilds(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 0, "reference = \"b9222\"\nrepetitions = 2\nworkloads = [\"chat\", \"later-turn\", \"repeat\", \"concurrent\"]\n"+
		build(t, "b5649", "b5649")+build(t, "b7327", "b7327")+build(t, "b9222", "b9222")+
		"\n[[model]]\nbuiltin = \"probe\"\nquants = [\"q4_k_m\"]\n"+lengths(128)+"depth = [0, 200]\n")
	if len(r.Cells) != 6 {
		t.Fatalf("want 6 cells: %s", r.outcome)
	}
	for _, c := range r.Cells {
		if c.Verdict != results.Pass || len(c.PP.Samples) != 2 || len(c.TG.Samples) != 2 || c.PP.Spread == nil ||
			c.TTFT.Median <= 0 || c.Engine.LoadMS <= 0 || c.Engine.Ctx < 200+128+24 || *c.Usage.PeakRAMBytes < 1<<20 {
			t.Errorf("%s lacks a measurement: %+v", c.ID, c)
		}
		if (c.Numeric == nil) != (c.Build == "b9222") {
			t.Errorf("%s: only the reference's own cells go without a numeric check", c.ID)
		}
	}
	if r.cell("b5649", "d0").Engine.Log != r.cell("b5649", "d200").Engine.Log {
		t.Error("cells that share their settings had a load each")
	}
	if a, b := r.Builds[0].Stack, r.Builds[2].Stack; a.Models["probe/Q4_K_M"] != b.Models["probe/Q4_K_M"] || a.Files["llama-server"] == b.Files["llama-server"] {
		t.Errorf("the builds should share the model and differ in their programs: %+v %+v", a, b)
	}
	checkEvidence(t, r)
	checkReports(t, r)
}

// checkEvidence holds the stored requests to their exact lengths.
func checkEvidence(t *testing.T, r ran) {
	t.Helper()
	var prompts [][][]int
	for _, name := range []string{"b5649", "b9222"} {
		var evidence struct {
			Exchanges []struct {
				Name    string
				Request engine.Request
				Reply   engine.Reply
			}
		}
		data, err := os.ReadFile(filepath.Join(r.dir, r.cell(name, "d200").Evidence))
		if err != nil || json.Unmarshal(data, &evidence) != nil {
			t.Fatal("unreadable evidence", err)
		}
		var seen []string
		var tokens [][]int
		for _, x := range evidence.Exchanges {
			seen, tokens = append(seen, fmt.Sprint(x.Name, ":", x.Reply.Read)), append(tokens, x.Request.Tokens)
		}
		wantText(t, strings.Join(seen, " "), "ragged:127 timed 1:128 timed 2:128 chat:", "first turn:383 later-turn:34 repeat:1 concurrent:")
		if slices.Equal(tokens[1], tokens[2]) || !slices.Equal(tokens[1][:200], tokens[2][:200]) {
			t.Error("repetitions must share their depth prefix and nothing else")
		}
		prompts = append(prompts, tokens)
	}
	if !slices.EqualFunc(prompts[0], prompts[1], slices.Equal) {
		t.Error("the builds got different prompts")
	}
}

func checkReports(t *testing.T, r ran) {
	t.Helper()
	if again := llamaqual(t, 0, "report", r.dir); again.stdout != r.stdout {
		t.Errorf("report differs from the closing table:\n%s\n%s", again.stdout, r.stdout)
	}
	var report struct {
		Format  int
		Verdict string
		Cells   []struct {
			ID, Verdict string
			PP          struct{ Median float64 }
		}
	}
	if err := json.Unmarshal([]byte(llamaqual(t, 0, "report", r.dir, "--format", "json").stdout), &report); err != nil ||
		report.Format != 1 || report.Verdict != "qualified" || report.Cells[0].ID != "b5649/probe/Q4_K_M/d0/p128/g24" || report.Cells[0].PP.Median <= 0 {
		t.Errorf("JSON report: %+v, %v", report, err)
	}
	if rows, err := csv.NewReader(strings.NewReader(llamaqual(t, 0, "report", r.dir, "--format", "CSV").stdout)).ReadAll(); err != nil || len(rows) != 7 {
		t.Errorf("CSV report: %d rows, %v", len(rows), err)
	}
	wantText(t, llamaqual(t, 0, "report", r.dir, "--format", "md").stdout, "| b7327 | probe | Q4_K_M |")
	wantText(t, llamaqual(t, 2, "run", "--build", enginetest.Build(t, "b9222"), "--out", r.dir).stderr, "never overwritten")
}

func TestCrashAndHangCostOneCellEach(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, "timeout = \"4s\"\n"+quick+
		faulty(t, "crashes", "crash from=500 say=CUDA_error:_an_illegal_memory_access_was_encountered")+faulty(t, "hangs", "hang from=500")+
		lengths(128, 640)+"flash_attn = [\"on\", \"off\"]\n\n[[exclude]]\nflash_attn = \"off\"\nprompt = \">128\"\n")
	f := r.want(results.Crash, "GPU memory fault", "crashes", "p640")
	wantText(t, f.LogTail, "illegal memory access")
	r.want(results.Hang, "silent for 4s", "hangs", "p640")
	for _, name := range []string{"crashes", "hangs"} {
		r.want(results.Pass, "", name, "flash_attn=on", "p128")
		r.want(results.Pass, "", name, "flash_attn=off", "p128")
	}
}

func TestSlowButSteadyIsNoHang(t *testing.T) {
	t.Parallel()
	// The ragged request is not streamed, and takes twice the timeout.
	runPlan(t, 0, "timeout = \"2s\"\n"+quick+faulty(t, "slow", "slow ms=90 from=300")+"\n[matrix]\nprompt = 320\ngen = 2\n").want(results.Pass, "", "slow")
}

func TestOutOfMemorySkipsOnlyTheLongestCell(t *testing.T) {
	t.Parallel()
	small := faulty(t, "small", "oom ctx=600") + lengths(128, 640)
	r := runPlan(t, 0, quick+small)
	r.want(results.Pass, "", "p128")
	r.want(results.Skipped, "out of memory", "p640")
	wantText(t, runPlan(t, 1, "baseline = \"big\"\nslower = \"90%\"\n"+quick+build(t, "big", "b9222")+small).stdout, "the baseline ran it")
}

// scriptedBuild returns a [[build]] table for build 9222 behind a shell script, which sees the engine's arguments.
func scriptedBuild(t *testing.T, name, script string, envs ...map[string]string) string {
	t.Helper()
	return build(t, name, "b9222", envs...) + fmt.Sprintf("wrapper = [%q]\n", writeFile(t, "wrapper", "#!/bin/sh\n"+script+"\nexec \"$@\"\n"))
}

func TestMemoryThatRunsOutLaterCostsOnlyTheLongestCell(t *testing.T) {
	t.Parallel()
	// With the larger context, the engine runs out at its first request, or is killed as it loads.
	for _, fault := range []string{"crash say=CUDA_error:_out_of_memory", "crash signal=KILL at=load"} {
		small := scriptedBuild(t, "small", `case "$*" in *"-c 1024"*) ;; *) unset LD_PRELOAD;; esac`, enginetest.Fault(t, fault))
		r := runPlan(t, 0, quick+small+lengths(128, 640))
		r.want(results.Pass, "", "p128")
		r.want(results.Skipped, "out-of-memory", "p640")
	}
}

func TestASettingThatTheProbeDeclinesCostsOnlyItsCells(t *testing.T) {
	t.Parallel()
	picky := scriptedBuild(t, "picky", `case "$*" in *"-sm row"*) echo "row is not implemented for architecture llama"; exit 1;; esac`)
	r := runPlan(t, 0, quick+picky+lengths(64)+"split_mode = [\"row\", \"layer\"]\n")
	r.want(results.Skipped, "declines", "split_mode=row")
}

func TestABadQuantizerSpoilsNoLaterRun(t *testing.T) {
	t.Parallel()
	tools := filepath.Join(enginetest.Build(t, "b9222"), "bin")
	bad := filepath.Dir(writeFile(t, "llama-server", "#!/bin/sh\nexec '"+tools+"/llama-server' \"$@\"\n"))
	// It zeroes half a megabyte of the file that it has made.
	script := "#!/bin/sh\n'" + tools + "/llama-quantize' \"$@\" || exit\nfor a; do [ \"$a\" = Q5_1 ] && made=$last; last=$a; done\n" +
		"[ -z \"$made\" ] || dd if=/dev/zero of=\"$made\" bs=64k seek=2 count=8 conv=notrunc\n"
	if err := os.WriteFile(filepath.Join(bad, "llama-quantize"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	cache := "LLAMAQUAL_CACHE=" + t.TempDir()
	for i, folder := range []string{bad, tools} {
		cmd := program(t, "run", "--build", folder, "--quants", "Q5_1", "--prompt", "128", "--gen", "8", "-r", "1", "--workloads", "none", "--threads", "1")
		cmd.Env = append(cmd.Env, cache)
		if o := finish(t, cmd); o.code != 1-i {
			t.Errorf("with %s: %s", folder, o)
		}
	}
}

func TestDeclinedSettingsAreSkipped(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 3, quick+build(t, "new", "b9222")+build(t, "old", "b5649")+lengths(64)+
		"flash_attn = [\"on\", \"off\"]\ncache_type_v = \"q8_0\"\nn_cpu_moe = 1\n")
	r.want(results.Pass, "", "new", "flash_attn=on")
	r.want(results.Skipped, "requires flash_attn", "new", "flash_attn=off")
	r.want(results.Skipped, "no -ncmoe flag", "old", "flash_attn=on")
	wantText(t, r.stdout, "new is qualified", "old is inconclusive", "no cell of this model was judged")
}

func TestStuckDeviceEndsItsCells(t *testing.T) {
	t.Parallel()
	stuck := filepath.Join(t.TempDir(), "stuck")
	fault := "crash from=500 say=vk::Queue::submit:_ErrorDeviceLost sticky=" + stuck
	r := runPlan(t, 1, quick+faulty(t, "gpu", fault)+lengths(128, 640, 768))
	r.want(results.Pass, "", "p128")
	r.want(results.Crash, "device lost", "p640")
	r.want(results.Error, "so did the probe", "p768")
	if err := os.Remove(stuck); err != nil {
		t.Fatal(err)
	}
	openRun(t, r.dir, llamaqual(t, 1, "run", "--resume", "--out", r.dir)).want(results.Crash, "device lost", "p768")
}

func TestEngineThatCannotStartIsACrash(t *testing.T) {
	t.Parallel()
	server := writeFile(t, "llama-server", "#!/bin/sh\necho 'llama-server: error while loading shared libraries: libamdhip64.so.7' >&2\nexit 127\n")
	r := runPlan(t, 1, quick+faulty(t, "loads", "crash at=load signal=ILL")+lengths(64), "--build", "links="+filepath.Dir(server))
	r.want(results.Crash, "libamdhip64.so.7", "links")
	r.want(results.Crash, "illegal instruction", "loads")
}

func TestSplitModelByGlob(t *testing.T) {
	t.Parallel()
	whole, dir := filepath.Join(t.TempDir(), "whole.gguf"), t.TempDir()
	llamaqual(t, 0, "probe-model", "--out", whole)
	split := exec.Command(filepath.Join(enginetest.Build(t, "b9222"), "bin", "llama-gguf-split"), "--split-max-tensors", "12", whole, filepath.Join(dir, "big model-F16"))
	if o := finish(t, split); o.code != 0 {
		t.Fatal(o)
	}
	r := runPlan(t, 0, quick+build(t, "cpu", "b9222")+lengths(64), "-m", filepath.Join(dir, "*.gguf"), "--quants", "F16,Q8_0")
	r.want(results.Pass, "", "big model", "F16")
	r.want(results.Pass, "", "big model", "Q8_0")
}

func TestDryRunPinsWhatWouldBeAutomatic(t *testing.T) {
	t.Parallel()
	cmd := program(t, "run", "--dry-run", "--build", enginetest.Build(t, "b9222"), "--build", enginetest.Build(t, "b5649"),
		"--prompt", "512,1k", "--cache-type-k", "q8_0", "--n-cpu-moe", "0", "--cpu-strict", "1", "--threads", "1")
	o := finish(t, cmd)
	wantText(t, o.stdout, "-ngl 0 -np 1 -c 1280 -fa on -ctk q8_0 -ctv f16 -b 2048 -ub 512 -t 1 --cpu-strict 1 -lv 4 --ctx-checkpoints 0 --fit off --cache-ram 0",
		"-c 1280 -fa -ctk q8_0", "--host 127.0.0.1", "b5649/probe/F16/cache_type_k=q8_0/cpu_strict=on/n_cpu_moe=0/threads=1/d0/p1024/g128", "4 cells")
	if left, _ := os.ReadDir(cmd.Dir); o.code != 0 || len(left) > 0 {
		t.Errorf("a dry run left %v: %s", left, o)
	}
}

func TestEachMatrixKeyIsAFlag(t *testing.T) {
	t.Parallel()
	help := llamaqual(t, 0, "run", "--help").stdout
	for _, key := range append(engine.OptionKeys(), "ngl", "prompt", "gen", "depth") {
		flag := "--" + strings.ReplaceAll(key, "_", "-")
		wantText(t, help, flag+"=")
		wantText(t, llamaqual(t, 2, "run", "--build", enginetest.Build(t, "b9222"), flag+"=-,-").stderr, flag+": "+key)
	}
}

func TestWrongInputIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	good := enginetest.Build(t, "b9222")
	for want, args := range map[string][]string{
		`plan.toml:2: unknown key "repititions"; did you mean "repetitions"?`: {writeFile(t, "plan.toml", "\nrepititions = 3\n")},
		"has no llama-server":        {"--build", t.TempDir()},
		"not a GGUF":                 {"--build", good, "-m", writeFile(t, "model.gguf", "This is some text, and no model at all.")},
		"does not exist":             {"--build", good, "-m", "absent.gguf"},
		"trained on 131072":          {"--build", good, "--prompt", "200k"},
		`has no type "Q9_K"`:         {"--build", good, "--quants", "q9_k"},
		"invalid argument: --nosuch": {writeFile(t, "plan.toml", fmt.Sprintf("[[build]]\npath = %q\nargs = [\"--nosuch\"]\n", good))},
	} {
		cmd := program(t, append([]string{"run"}, args...)...)
		o := finish(t, cmd)
		wantText(t, o.stderr, want)
		if left, _ := os.ReadDir(cmd.Dir); o.code != 2 || len(left) > 0 {
			t.Errorf("%v left %v: %s", args, left, o)
		}
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	lines := writeFile(t, "outputs.jsonl", `{"id":"a","prompt":"Hi","text":"Hello there."}`+"\n"+`{"id":"b\u001b[2J","prompt":"Hi","text":"`+strings.Repeat("G", 200)+`"}`)
	wantText(t, llamaqual(t, 1, "check", lines, "--format", "jsonl").stdout, `{"id":"a","verdict":"pass","findings":[]}`, `"verdict":"corrupt"`)
	wantText(t, llamaqual(t, 1, "check", lines).stdout, `b\x1b[2J: corrupt`, "run, from character 1")
	wantText(t, llamaqual(t, 2, "check", "absent.txt", lines).stdout, "a: pass")
	cmd := program(t, "check")
	cmd.Stdin = strings.NewReader("Two spaces end this line.  \nAnd this one.  \n")
	if o := finish(t, cmd); o.code != 0 || o.stdout != "stdin: pass\n" {
		t.Error(o)
	}
}

// goBuild compiles one of this module's programs.
func goBuild(t *testing.T, out, pkg string, env ...string) {
	t.Helper()
	cmd := exec.Command("go", "build", "-o", out, pkg)
	cmd.Env = append(os.Environ(), env...)
	if o := finish(t, cmd); o.code != 0 {
		t.Fatal(o)
	}
}

func TestMisreportedAndVeryLongPrompts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	goBuild(t, filepath.Join(dir, "llama-server"), "./internal/standin")
	r := runPlan(t, 3, quick+fmt.Sprintf("[[build]]\npath = %q\nenv = { STANDIN = \"reread\" }\n", dir)+lengths(128, 512))
	r.want(results.Pass, "", "p128")
	if r.want(results.Error, "read 519 prompt tokens where 512 were due", "p512"); r.cell("p512").PP != nil {
		t.Error("the sample was reported")
	}
	// The real engine would take many minutes over this prompt.
	runPlan(t, 0, quick+fmt.Sprintf("[[build]]\npath = %q\n", dir)+lengths(131000)).want(results.Pass, "", "p131000")
}
