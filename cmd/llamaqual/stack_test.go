package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

var noCoopmat = map[string]string{"GGML_VK_DISABLE_COOPMAT": "1"}

func TestFallback(t *testing.T) {
	t.Parallel()
	mesa := enginetest.Mesa26(t)
	r := runPlan(t, 1, quick+build(t, "no-device", "b9222")+build(t, "software", "b9222", mesa)+
		build(t, "misnamed", "b9222", mesa)+"device = \"CUDA0\"\n"+lengths(64)+"ngl = [\"all\"]\n")
	r.want(results.Fallback, "the build lists none", "no-device")
	r.want(results.Fallback, "a software device", "software")
	r.want(results.Fallback, "no device CUDA0", "misnamed")
}

// The wrappers here change the engine's arguments behind llamaqual's back, so only reading back can tell.
func TestPlacementIsReadBack(t *testing.T) {
	t.Parallel()
	meddling := func(name, args string) string {
		script := writeFile(t, "wrapper", "#!/bin/sh\ncase \"$*\" in *-ngl*) exec \"$@\" "+args+";; esac\nexec \"$@\"\n")
		return build(t, name, "b9222", enginetest.Mesa26(t), noCoopmat) + "wrapper = [\"" + script + "\"]\n"
	}
	r := runPlan(t, 1, quick+meddling("fewer", "-ngl 1")+meddling("claimed", "-ot blk=CPU")+meddling("silent", "--log-disable")+
		"\n[matrix]\nprompt = 32\ngen = 2\nngl = 99\n", "--allow-software", "--reference-budget", "0s")
	r.want(results.Fallback, "3 layers were asked for on the GPU, and 1 went there", "fewer")
	r.want(results.Fallback, "MiB is on the GPU", "claimed")
	r.want(results.Error, "does not say where", "silent")
}

func TestTheCPUReferenceDropsTheGPUsSettings(t *testing.T) {
	t.Parallel()
	gpu := strings.Replace(build(t, "gpu", "b9222", enginetest.Mesa26(t), noCoopmat), `"-t", "1"`, `"-t", "1", "-sm", "none", "-mg", "0"`, 1)
	if c := runPlan(t, 0, quick+gpu+lengths(256), "--allow-software").cell("gpu"); c.Numeric == nil {
		t.Errorf("there was no numeric check: %q", c.Notes)
	}
}

func TestQuantThatTheBackendLacksIsNotCovered(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 3, quick+build(t, "vulkan", "b9222", enginetest.Mesa26(t), noCoopmat)+
		"\n[[model]]\nbuiltin = \"probe-head64\"\nquants = [\"TQ2_0\"]\n"+lengths(32), "--allow-software")
	r.want(results.Skipped, "does not take this quant", "vulkan")
}

func TestStacksShowExactlyTheMesaVersion(t *testing.T) {
	t.Parallel()
	var stacks []results.Stack
	for _, mesa := range []map[string]string{enginetest.SystemMesa(t), enginetest.Mesa26(t)} {
		// The stack is read while the probe runs, and with no layers offloaded that needs few shaders.
		r := runPlan(t, 0, quick+build(t, "vulkan", "b9222", mesa, noCoopmat)+lengths(32)+"ngl = 0\n", "--reference-budget", "0s")
		stacks = append(stacks, r.Builds[0].Stack)
	}
	ofMesa := regexp.MustCompile(`^(env VK_DRIVER_FILES|Vulkan0|library lib(vulkan_lvp|LLVM|drm|SPIRV)\S*)$`)
	var facts []string
	for _, d := range results.DiffStacks(stacks...) {
		if facts = append(facts, d.Fact); !ofMesa.MatchString(d.Fact) {
			t.Errorf("%s differs too: %v", d.Fact, d.Values)
		}
	}
	wantText(t, strings.Join(facts, "\n"), "library libvulkan_lvp.so", "Vulkan0")
}

func TestSecretsAndStrayVariablesStayOut(t *testing.T) {
	t.Parallel()
	plan := quick + strings.Replace(build(t, "cpu", "b9222", map[string]string{"HF_TOKEN": "hunter2-env", "PROXY": "http://me:hunter2-url@localhost"}),
		`"-t"`, `"--api-key", "hunter2-arg", "-t"`, 1) +
		"wrapper = [\"" + writeFile(t, "talker", "#!/bin/sh\necho \"$HF_TOKEN $*\" >&2\nexec \"$@\"\n") + "\", \"env\", \"MY_PASSWORD=hunter2-wrap\"]\n" + lengths(64)
	dir, path := filepath.Join(t.TempDir(), "run"), writeFile(t, "plan.toml", plan)
	cmd := program(t, "run", path, "--out", dir)
	// The engine would refuse to start with this one.
	cmd.Env = append(cmd.Env, "LLAMA_ARG_CACHE_REUSE=nonsense", "GGML_SECRET_KEY=hunter2-inherited")
	o := finish(t, cmd)
	openRun(t, dir, o).want(results.Pass, "", "cpu")
	all := o.String() + llamaqual(t, 0, "run", path, "--dry-run").String()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all += string(data)
		return err
	})
	if i := strings.Index(all, "hunter2"); err != nil || i >= 0 {
		t.Errorf("a secret got out (%v): %s", err, all[max(0, i-80):i+30])
	}
	wantText(t, all, `"HF_TOKEN": "[hidden]"`, "MY_PASSWORD=[hidden]")
}

func TestDevices(t *testing.T) {
	t.Parallel()
	cmd := program(t, "devices", "--format", "json", "--build", enginetest.Build(t, "b9222"))
	for name, value := range enginetest.Mesa26(t) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var machine struct {
		Devices []struct {
			Name     string
			Software bool
		}
		Probes []struct{ Name, Status string }
		Named  []results.Device `json:"build_devices"`
	}
	o := finish(t, cmd)
	if err := json.Unmarshal([]byte(o.stdout), &machine); err != nil || o.code != 0 || len(machine.Probes) < 4 || len(machine.Named) != 1 {
		t.Fatal(err, o)
	}
	last := machine.Devices[len(machine.Devices)-1]
	if d := machine.Named[0]; d.Name != "Vulkan0" || !d.Software || !last.Software || last.Name != d.Description {
		t.Errorf("the build's device should be the software one: %s", o)
	}
	wantText(t, llamaqual(t, 0, "devices").stdout, "cores", "vulkaninfo")
}
