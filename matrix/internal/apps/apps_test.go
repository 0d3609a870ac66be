package apps

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

// lay makes files below dir. Each is given as PATH or PATH=TEXT.
func lay(t *testing.T, dir string, files ...string) {
	t.Helper()
	for _, file := range files {
		name, text, _ := strings.Cut(file, "=")
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o755) != nil {
			t.Fatal("cannot write", path)
		}
	}
}

var (
	pascal = flavour.GPU{Vendor: "NVIDIA", Arch: "6.1", Runtime: "CUDA 13.0"}
	ada    = flavour.GPU{Vendor: "NVIDIA", Arch: "8.9", Runtime: "CUDA 13.0"}
	navi   = flavour.GPU{Vendor: "AMD", Arch: "gfx1100"}
	vega   = flavour.GPU{Vendor: "AMD", Arch: "gfx900"}
)

// wantEngine takes the flavour, the libraries and the backend, with paths from dir.
func wantEngine(t *testing.T, dir, app, asked, want string, gpus ...flavour.GPU) {
	t.Helper()
	e, _, err := Find(app, asked, gpus)
	got := strings.TrimSpace(fmt.Sprintln(e.Flavour, strings.Join(e.Libraries, " "), e.Backend))
	if err != nil {
		got = err.Error()
	}
	if got = strings.ReplaceAll(got, dir+"/", ""); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOllamasBackends(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	lay(t, dir, "bin/ollama")
	lib := filepath.Join(dir, "lib")
	lay(t, filepath.Join(lib, "ollama"), "llama-server", "libggml-base.so", "cuda_v12/libcublas.so.12", "cuda_v12/libggml-base.so", "cuda_v12/libggml-cuda.so",
		"cuda_v13/libggml-cuda.so", "vulkan/libggml-vulkan.so", "mlx_cuda_v13/libmlx.so",
		"rocm_v7_2/libggml-hip.so", "rocm_v7_2/rocblas/library/TensileLibrary_lazy_gfx1100.dat")
	t.Setenv("PATH", t.TempDir())
	if err := os.Symlink(filepath.Join(dir, "bin/ollama"), filepath.Join(os.Getenv("PATH"), "ollama")); err != nil {
		t.Fatal(err)
	}
	wantEngine(t, lib, "ollama", "", "cpu ollama")
	wantEngine(t, lib, "ollama", "", "cuda-13 ollama ollama/cuda_v13 ollama/cuda_v13/libggml-cuda.so", ada)
	wantEngine(t, lib, "ollama", "", "cuda-12 ollama ollama/cuda_v12 ollama/cuda_v12/libggml-cuda.so", pascal)
	wantEngine(t, lib, "ollama", "cuda_v12", "cuda-12 ollama ollama/cuda_v12 ollama/cuda_v12/libggml-cuda.so", ada)
	wantEngine(t, lib, "ollama", "", "rocm-7.2 ollama ollama/rocm_v7_2 ollama/rocm_v7_2/libggml-hip.so", navi)
	wantEngine(t, lib, "ollama", "", "vulkan ollama ollama/vulkan ollama/vulkan/libggml-vulkan.so", vega)
	wantEngine(t, lib, "ollama", "mlx", `Ollama has no flavour "mlx"; name one of cpu, cuda-12, cuda-13, rocm-7.2, vulkan`)
	if _, err := ollamaEngines([]string{lib}); !strings.Contains(fmt.Sprint(err), "Ollama 0.30") {
		t.Errorf("an Ollama without a server gives %v", err)
	}
}

func TestLMStudiosRuntimes(t *testing.T) {
	home, moved := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	wantEngine(t, home, "lmstudio", "", ".lmstudio/extensions/backends has no llama.cpp runtime with a llama-server; install LM Studio, or update its runtimes")
	lay(t, home, ".lmstudio-home-pointer="+moved+"\n")
	const p = "llama.cpp-linux-x86_64-"
	dir := filepath.Join(moved, "extensions", "backends")
	lay(t, dir, p+"avx2-2.9.0/llama-server", p+"avx2-2.10.0/llama-server", p+"avx2-2.11.0/llm_engine.node", p+"vulkan-avx2-2.10.0/llama-server",
		p+"nvidia-cuda-avx2-2.12.0/llama-server", p+"nvidia-cuda12-avx2-2.10.0/llama-server", "vendor/cuda/bin/x",
		p+`nvidia-cuda12-avx2-2.10.0/backend-manifest.json={"vendor_lib_package_names": ["cuda", "absent", "../.."]}`,
		p+"amd-rocm-avx2-2.10.0/llama-server", p+`amd-rocm-avx2-2.10.0/backend-manifest.json={"gpu": {"targets": ["gfx1100"]}}`)
	wantEngine(t, dir, "lmstudio", "", "cpu "+p+"avx2-2.10.0")
	wantEngine(t, dir, "lmstudio", "", "cuda-12 "+p+"nvidia-cuda12-avx2-2.10.0 vendor/cuda vendor/cuda/bin", ada)
	wantEngine(t, dir, "lmstudio", "", "rocm "+p+"amd-rocm-avx2-2.10.0", navi)
	wantEngine(t, dir, "lmstudio", "", "vulkan "+p+"vulkan-avx2-2.10.0", vega)
}

func manifest(layers ...string) string {
	var all []string
	for pair := range slices.Chunk(layers, 2) {
		all = append(all, fmt.Sprintf(`{"mediaType": "application/vnd.ollama.image.%s", "digest": %q}`, pair[0], pair[1]))
	}
	return `={"layers": [` + strings.Join(all, ",") + "]}"
}

func TestEveryModelIsFoundByEachSpelling(t *testing.T) {
	store, random := t.TempDir(), rand.New(rand.NewPCG(14, 4))
	t.Setenv("OLLAMA_MODELS", store)
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for i := range 30 {
		host, space, tag := pick("registry.ollama.ai", "hf.co"), pick("library", "Someone"), pick("latest", "4b-q8_0")
		name, hash := fmt.Sprint("Gemma", i), fmt.Sprintf("%064x", i)
		lay(t, store, "blobs/sha256-"+hash, filepath.Join("manifests", host, space, name, tag)+manifest("template", "sha256:absent", "model", "sha256:"+hash))
		spellings := []string{host + "/" + space + "/" + name}
		if host != "hf.co" {
			if spellings = append(spellings, space+"/"+name); space == "library" {
				spellings = append(spellings, strings.ToLower(name))
			}
		}
		for _, spelling := range spellings {
			if tag != "latest" || random.IntN(2) == 0 {
				spelling += ":" + tag
			}
			if m, err := OllamaModel(spelling); err != nil || m.File != filepath.Join(store, "blobs", "sha256-"+hash) {
				t.Fatalf("%s gives %+v, %v", spelling, m, err)
			}
		}
	}
}

func TestOllamaModelRefusals(t *testing.T) {
	store := t.TempDir()
	t.Setenv("OLLAMA_MODELS", store)
	if _, err := OllamaModel("a"); !strings.Contains(fmt.Sprint(err), "set OLLAMA_MODELS") {
		t.Errorf("an empty store gives %v", err)
	}
	lay(t, filepath.Join(store, "manifests/registry.ollama.ai/library"), "a/cloud"+manifest(), "a/cut={",
		"a/out"+manifest("model", "sha256:../../x"), "a/latest"+manifest("model", fmt.Sprintf("sha256:%064d", 0)))
	for name, want := range map[string]string{
		"a:cloud": "no GGUF file", "a:cut": "not a manifest", "a:out": "malformed digest", "a": "blob that is missing", "../library/a": "use one of a, a:cloud, a:cut, a:out",
	} {
		if _, err := OllamaModel(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
