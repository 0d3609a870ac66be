package matrix

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/enginetest"
)

// published returns a release whose servers hold their tag and flavour as text.
func published(t *testing.T, tag string, flavours ...string) enginetest.Release {
	r := enginetest.Release{Tag: tag, Files: map[string][]byte{}}
	for _, flavour := range flavours {
		name := enginetest.AssetName(tag, flavour)
		if r.Files[name] = enginetest.Archive(t, map[string]string{"top/llama-server": tag + flavour}); strings.HasPrefix(flavour, "cuda") {
			r.Files["cudart-"+name] = enginetest.Archive(t, map[string]string{"other/libcudart.so": ""})
		}
	}
	return r
}

func newGitHub(t *testing.T, releases ...enginetest.Release) *enginetest.GitHub {
	workspace(t)
	g := enginetest.NewGitHub(t, releases...)
	t.Setenv("GITHUB_API_URL", g.URL)
	t.Setenv("GITHUB_TOKEN", "")
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	return g
}

func planOf(t *testing.T, text string, flags ...string) *Plan {
	p, err := parse("plan.toml", []byte(text))
	must(t, err)
	for _, flag := range flags {
		p.AddBuild(flag)
	}
	return p
}

// wantServers takes NAME=TEXT for each build, where TEXT is what its server holds.
func wantServers(t *testing.T, p *Plan, want string) *Matrix {
	t.Helper()
	must(t, p.Fetch(t.Context(), nil))
	m, err := p.Expand()
	must(t, err)
	var got []string
	for _, b := range m.Builds {
		text, _ := os.ReadFile(b.Server)
		got = append(got, fmt.Sprintf("%s=%.20s", b.Name, text))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
	return m
}

func TestBuildsByName(t *testing.T) {
	fork := published(t, "b1000", "rocm-gfx110X", "rocm-gfx1151")
	fork.Repo = "some/fork"
	newGitHub(t, published(t, "b1", "", "vulkan"), published(t, "b2", "", "cuda-12.8"), fork)
	wantRoundTrip(t, wantServers(t, planOf(t, "", "latest", "B1", "latest:vulkan", "nightly=b1:Vulkan"), "latest=b2 b1=b1 latest-vulkan=b1vulkan nightly=b1vulkan"))

	t.Setenv("TAG", "latest")
	p := planOf(t, "[[build]]\nrelease = '${TAG}'\n[[build]]\nname = 'amd'\nrelease = 'b7'\nrepo = 'some/fork'", "amd=latest")
	var said []string
	p.RunOn(Host{Say: func(s string) { said = append(said, s) }, GPUs: func() []GPU {
		return []GPU{{Name: "RTX", Vendor: "NVIDIA", Runtime: "CUDA 13.0"}, {Vendor: "AMD", Arch: "gfx1100"}}
	}})
	m := wantServers(t, p, "latest=b2cuda-12.8 amd=b1000rocm-gfx110X")
	if len(said) != 2 || said[0] != "latest: "+m.Builds[0].Notes[0] || !strings.Contains(said[0], "flavour cuda-12.8, for the RTX") ||
		!isFetched(filepath.Join(filepath.Dir(m.Builds[0].Server), "libcudart.so")) {
		t.Errorf("it said %q of %s", said, m.Builds[0].Server)
	}
	var printed bytes.Buffer
	must(t, p.WriteTOML(&printed))
	wantServers(t, planOf(t, printed.String(), "amd=b1000:gfx1151"), "latest=b2 amd=b1000rocm-gfx1151")
}

func TestAPathNeverFetches(t *testing.T) {
	g := newGitHub(t, published(t, "b1", ""))
	refused := func(p *Plan, start, fix string) {
		t.Helper()
		_, err := p.Preview(t.Context())
		wantError(t, err, start, fix)
	}
	refused(planOf(t, "[[build]]\npath = 'latest'"), "plan.toml:2: ", `write release = "latest"`)
	refused(planOf(t, "", "./latest"), "--build: ", "does not exist")
	refused(planOf(t, "", "lastest"), "--build: ", "or a name: latest")
	must(t, os.Symlink("gone", "latest"))
	refused(planOf(t, "", "latest"), "--build: ", "does not exist")
	for _, name := range []string{"b1", "ollama"} {
		write(t, name+"/llama-server", []byte("mine"))
		must(t, os.Chmod(name+"/llama-server", 0o755))
	}
	wantServers(t, planOf(t, "[[build]]\nname = 'x'\nrelease = 'latest'\nflavour = 'vulkan'", "x=b1", "ollama"), "x=mine ollama=mine")
	t.Setenv("PATH", "")
	refused(planOf(t, ""), "plan.toml: there is no llama-server", "--build latest")
	if asked := g.Requests(); asked != "" {
		t.Errorf("it asked\n%s", asked)
	}
}

func TestALoneLlamaOnPath(t *testing.T) {
	t.Setenv("PATH", filepath.Join(workspace(t), "mine"))
	write(t, "mine/llama", []byte("lone"))
	must(t, os.Chmod("mine/llama", 0o755))
	wantServers(t, planOf(t, ""), "mine=lone")
}

func TestNamedBuildRefusalsCostNoDownload(t *testing.T) {
	g := newGitHub(t, published(t, "b1", ""))
	hash := fmt.Sprintf("\nsha256 = '%064d'", 0)
	for keys, fix := range map[string]string{
		"release = 'b1'\npath = 'b'": "keep one", "release = 'b1'\napp = 'ollama'": "keep one", "repo = 'a/b'": `add release`, "flavour = 'cuda'\npath = 'b'": `add release`,
		"app = 'olama'": `did you mean "ollama"`, "release = '${UNSET_TAG}'": "is not set", "release = '${UNSET_TAG:-}'": "comes to nothing",
		"release = 'b1'\nrepo = 'a'": "owner/repo", "release = 'b1'\nrepo = 'a/b'": "no repository a/b", "release = 'b2'": "the newest is b1",
		"release = 'b1'\nflavour = 'cuda'": "name one of cpu", "release = 'b1'" + hash: "correct sha256", hash[1:] + "\nrelease = 'latest'": "cannot hold for latest",
		"args = ['-ngl', '1']\nrelease = 'b1'": "ngl",
	} {
		_, err := load(t, "[[build]]\n"+keys)
		wantError(t, err, "plan.toml:2: ", fix)
	}
	if asked := g.Requests(); strings.Contains(asked, "store") {
		t.Errorf("it asked\n%s", asked)
	}
}

func TestAStoredPlanKeepsItsRelease(t *testing.T) {
	old := published(t, "b1", "")
	old.Digests = map[string]string{enginetest.AssetName("b1", ""): ""}
	g := newGitHub(t, old)
	m := wantServers(t, planOf(t, "", "latest"), "latest=b1")
	if notes := fmt.Sprint(m.Builds[0].Notes); !strings.Contains(notes, "no digest") || !strings.Contains(notes, fmt.Sprintf("%x", sha256.Sum256(old.Files[enginetest.AssetName("b1", "")]))) {
		t.Errorf("its notes are %s", notes)
	}
	text, earlier := stored(t, m.Plan)
	g.Publish(published(t, "b2", ""))
	for _, pruned := range []bool{false, true} {
		g.Requests()
		p := planOf(t, "", "latest")
		p.Pin(earlier)
		again, _ := stored(t, wantServers(t, p, "latest=b1").Plan)
		if asked := g.Requests(); again != text || (asked != "") != pruned {
			t.Errorf("stored as\n%s\nand then as\n%s\nafter\n%s", text, again, asked)
		}
		_, err := cache.Prune(time.Nanosecond, 0)
		must(t, err)
	}
	wantRoundTrip(t, m)
	other := planOf(t, "", "latest=b2")
	other.Pin(earlier)
	wantServers(t, other, "latest=b2")
}

func TestOfflineTakesWhatTheCacheHas(t *testing.T) {
	g := newGitHub(t, published(t, "b9", "", "vulkan"), published(t, "b10", "", "cuda-12.8"), published(t, "b11", "", "vulkan"))
	offline := func(flags ...string) *Plan { p := planOf(t, "", flags...); p.Offline(); return p }
	wantError(t, offline("latest").Fetch(t.Context(), nil), "--build: ", "without --offline")
	wantServers(t, planOf(t, "", "b10", "b10:cuda", "b9", "b9:vulkan"), "b10=b10 b10-cuda=b10cuda-12.8 b9=b9 b9-vulkan=b9vulkan")
	m, err := planOf(t, "", "latest", "b10").Preview(t.Context())
	if must(t, err); m.Builds[0].Server != "release b11 of ggml-org/llama.cpp" || !isFetched(m.Builds[1].Server) {
		t.Errorf("a dry run has %s and %s", m.Builds[0].Server, m.Builds[1].Server)
	}
	g.Requests()
	wantServers(t, offline("latest", "b9", "latest:vulkan", "latest:cuda"), "latest=b10 b9=b9 latest-vulkan=b9vulkan latest-cuda=b10cuda-12.8")
	wantError(t, offline("b11").Fetch(t.Context(), nil), "--build: ", "not in the cache, where the newest is b10")
	wantError(t, offline("b10:vulkan").Fetch(t.Context(), nil), "--build: ", "cpu, cuda-12.8, or run once without --offline")
	if asked := g.Requests(); asked != "" {
		t.Errorf("it asked\n%s", asked)
	}
}

func TestAnAppsLibrariesAreItsOwn(t *testing.T) {
	dir, err := filepath.EvalSymlinks(workspace(t))
	must(t, err)
	for _, name := range []string{"bin/ollama", "lib/ollama/llama-server", "lib/ollama/vulkan/libggml-vulkan.so"} {
		write(t, name, nil)
		must(t, os.Chmod(name, 0o755))
	}
	t.Setenv("PATH", dir+"/bin")
	t.Setenv("LD_LIBRARY_PATH", "/inherited")
	m := expand(t, "[[build]]\napp = 'Ollama'\nflavour = 'vulkan'\n[[build]]\napp = 'ollama'\nenv = { LD_LIBRARY_PATH = '/own' }")
	for _, m := range []*Matrix{m, wantRoundTrip(t, m)} {
		got := fmt.Sprintln(buildNames(m.Builds), m.Builds[0].Env, m.Builds[1].Env, m.Builds[0].WithServer("x").Env, m.Builds[1].WithServer("x").Env)
		const want = "[ollama-vulkan ollama] map[GGML_BACKEND_PATH:O/vulkan/libggml-vulkan.so LD_LIBRARY_PATH:O:O/vulkan:/inherited] map[LD_LIBRARY_PATH:O:/own] map[] map[LD_LIBRARY_PATH:/own]\n"
		if got = strings.ReplaceAll(got, dir+"/lib/ollama", "O"); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestModelsFromOllama(t *testing.T) {
	t.Setenv("OLLAMA_MODELS", workspace(t))
	model, projector := probeFiles(t)
	var layers []string
	for kind, data := range map[string][]byte{"model": model, "projector": projector} {
		write(t, fmt.Sprintf("blobs/sha256-%x", sha256.Sum256(data)), data)
		layers = append(layers, fmt.Sprintf(`{"mediaType": "application/vnd.ollama.image.%s", "digest": "sha256:%x"}`, kind, sha256.Sum256(data)))
	}
	for _, tag := range []string{"latest", "1b-it-q8_0"} {
		write(t, "manifests/registry.ollama.ai/library/tiny/"+tag, []byte(`{"layers": [`+strings.Join(layers, ",")+"]}"))
	}
	m, _, err := bench(t, "-n 0 -m ollama:Tiny:latest -m ollama:tiny:1b-it-q8_0")
	must(t, err)
	wantIDs(t, wantRoundTrip(t, m).Cells, "b9222/tiny/F16/d0/p512/g0 b9222/tiny-1b-it/Q8_0/d0/p512/g0")
	plain := expand(t, "[[model]]\nollama = 'tiny'\nmmproj = 'none'\nquants = 'Q4_0'").Files[0]
	if m.Files[0].MMProj == "" || plain.MMProj != "" || !plain.ToMake {
		t.Errorf("got %+v and %+v", m.Files[0], plain)
	}
	write(t, "ollama:tiny:gone", model)
	_, _, err = bench(t, "-m ollama:tiny:gone")
	must(t, err)
	_, err = load(t, "[[model]]\nollama = 'tiny:gone'")
	wantError(t, err, "plan.toml:2: ", "use one of tiny, tiny:1b-it-q8_0")
}
