package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/engine/enginetest"
)

// A user runs commands in one folder, with variables of their own.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func (u user) runs(code int, line string) outcome {
	u.t.Helper()
	cmd := program(u.t, strings.Fields(line)...)
	cmd.Dir, cmd.Env = u.dir, append(cmd.Env, u.env...)
	o := finish(u.t, cmd)
	if o.code != code {
		u.t.Fatalf("llamaqual %s: want exit %d, got %s", line, code, o)
	}
	return o
}

func (u user) writes(name, text string) {
	u.t.Helper()
	path := filepath.Join(u.dir, name)
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o755) != nil {
		u.t.Fatal("cannot write", path)
	}
}

func (u user) reads(name string) string {
	text, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(text)
}

const oneCell = " --prompt 32 --gen 8 --threads 1 -r 1 --workloads none"

func TestAReleaseQualifiesAndResumes(t *testing.T) {
	t.Parallel()
	const token = "ghp_sesame"
	release := func(tag, server string) enginetest.Release {
		return enginetest.Release{Tag: tag, Files: map[string][]byte{enginetest.AssetName(tag, ""): enginetest.Archive(t, map[string]string{"llama-" + tag + "/llama-server": server})}}
	}
	g := enginetest.NewGitHub(t, release("b9222", enginetest.Launcher(t, "b9222", "llama-server", `echo "$GITHUB_TOKEN" >&2`)), enginetest.Release{Tag: "v1.0.0"})
	u := user{t, t.TempDir(), []string{"GITHUB_API_URL=" + g.URL, "GITHUB_TOKEN=" + token}}
	u.env = append(u.env, "LLAMAQUAL_CACHE="+u.dir+"/cache")
	const choice, run = "latest: It is release b9222 of ggml-org/llama.cpp, in the flavour cpu", "run --build latest --out run" + oneCell

	dry := u.runs(0, run+" --dry-run")
	wantText(t, dry.stderr+dry.stdout, choice, "not fetched yet")
	first := u.runs(0, run)
	wantText(t, first.stderr, choice)
	wantText(t, first.stdout, "latest is qualified", "It is release b9222")
	u.runs(0, "init --build latest:cpu -m probe")
	wantText(t, u.reads("plan.toml"), "name = 'latest-cpu'\nrelease = 'latest'\nflavour = 'cpu'\n")
	for line := range strings.Lines(g.Requests()) {
		if strings.Contains(line, token) != strings.HasPrefix(line, "api /repos/") {
			t.Errorf("it asked %s", line)
		}
	}

	// Tomorrow's release is broken, and the run goes on with its own.
	g.Publish(release("b9300", "#!/bin/sh\nexit 1\n"))
	for _, line := range []string{run + " --resume", "run --out run --resume"} {
		pending, _, _ := strings.Cut(u.reads("run/cells.jsonl"), "\n")
		wantText(t, pending, `"pending":true`)
		u.writes("run/cells.jsonl", pending+"\n")
		wantText(t, u.runs(0, line).stdout, "latest is qualified: 1 of 1", "It is release b9222")
	}
	wantText(t, u.runs(0, "devices --build latest --offline --format json").stderr, choice)
	wantText(t, u.runs(0, "selftest --build latest --offline --print-plan").stdout, "release = 'latest'")
	if asked := g.Requests(); asked != "" {
		t.Errorf("it asked\n%s", asked)
	}
	wantText(t, u.runs(2, "bench --build latest:cuda").stderr, "name one of cpu")
	if err := fs.WalkDir(os.DirFS(u.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if text := u.reads(path); strings.Contains(text, token) || strings.Contains(text, "hunter2") {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}); err != nil {
		t.Error(err)
	}
}

func TestOllamaAndLMStudioQualify(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	u := user{t, dir, []string{"HOME=" + dir, "PATH=" + dir + "/bin:" + os.Getenv("PATH"), "OLLAMA_MODELS=", "LD_LIBRARY_PATH="}}
	// Like the real ones, these servers do not start without their variables.
	needing := func(condition string) string {
		return enginetest.Launcher(t, "b9222", "llama-server", condition+" || exit 127")
	}
	u.writes("bin/ollama", "")
	u.writes("lib/ollama/vulkan/libggml-vulkan.so", "")
	u.writes("lib/ollama/llama-server", needing(`[ "$LD_LIBRARY_PATH $GGML_BACKEND_PATH" = "${0%/*}:${0%/*}/vulkan ${0%/*}/vulkan/libggml-vulkan.so" ] && unset GGML_BACKEND_PATH LD_LIBRARY_PATH`))
	const backends, runtime = ".lmstudio/extensions/backends/", "llama.cpp-linux-x86_64-avx2-2.25.2/"
	u.writes(backends+"vendor/libs/libextra.so", "")
	u.writes(backends+runtime+"backend-manifest.json", `{"vendor_lib_package_names": ["libs"]}`)
	u.writes(backends+runtime+"llama-server", needing(`[ "$LD_LIBRARY_PATH" = "${0%/*}:$HOME/`+backends+`vendor/libs" ]`))
	blob := fmt.Sprintf("sha256-%064d", 0)
	u.writes(".ollama/models/manifests/registry.ollama.ai/library/tiny/1b", `{"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "`+blob+`"}]}`)
	u.writes(".ollama/models/blobs/other", "")
	u.runs(0, "probe-model --out .ollama/models/blobs/"+blob)

	o := u.runs(0, "run --build mine=ollama:vulkan --build lmstudio -m ollama:tiny:1b --device none --out run"+oneCell)
	wantText(t, o.stderr, "mine: It is Ollama's llama-server in "+dir+"/lib/ollama, with the flavour vulkan", "lmstudio: It is LM Studio's")
	wantText(t, o.stdout, "mine is qualified", "lmstudio is qualified", "tiny-1b")
	u.runs(0, "devices --build ollama:vulkan")
	u.runs(0, "init --build lmstudio -m ollama:tiny:1b")
	wantText(t, u.reads("plan.toml"), "app = 'lmstudio'\n", "ollama = 'tiny:1b'\n")
}

func TestSoftwareDevicesChooseNoFlavour(t *testing.T) {
	t.Parallel()
	gpus := hardware(devices.Inventory{Devices: []devices.GPU{{Name: "llvmpipe", Software: true}, {Name: "RTX", Runtime: "CUDA 13.0"}}})
	if len(gpus) != 1 || gpus[0].Runtime != "CUDA 13.0" {
		t.Errorf("got %+v", gpus)
	}
}
